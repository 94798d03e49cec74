"""A person as a run sees them, from the directory and from what they told the bot."""

from datetime import UTC, date, datetime

from pydantic import BaseModel
from sqlalchemy import Engine, bindparam
from sqlmodel import Field, Session, SQLModel, col, delete, select

from deskmate_tools.countries import country_name
from deskmate_tools.people.directory import Directory, EmployeeRow
from deskmate_tools.people.employee import Employee
from deskmate_tools.people.sample import EMPLOYEE
from deskmate_tools.sql import upsert
from deskmate_tools.text import count


class PersonRow(SQLModel, table=True):
    __tablename__ = "person"

    user_id: str = Field(primary_key=True)
    email: str | None = None
    """As Slack last gave it, so that `erase` finds what is kept under it."""
    country: str | None = None
    region: str | None = None
    week: str | None = None
    weekly_hours: str | None = None


class Person(BaseModel):
    country: str | None = None
    """The ISO code of the country that they work in."""
    region: str | None = None
    """As they gave it, such as GB-SCT. Like their week and hours, it fills a gap in the directory: see `Calendars`."""
    week: str | None = None
    weekly_hours: str | None = None
    manager_email: str | None = None
    facts: list[str] = []
    """Private sentences about their employment. Only a run in a DM or the terminal is given them."""

    @property
    def known(self) -> list[str]:
        """All that an agent or a judge is told of them."""
        return [*([f"The asker works in {country_name(self.country)}."] if self.country else []), *self.facts]


_OF_THE_CALENDAR = ("region", "week", "weekly_hours")
_STORED = select(PersonRow).where(PersonRow.user_id == bindparam("id"))


class People:
    def __init__(self, engine: Engine, *, sample: bool = False) -> None:
        self._engine = engine
        self._sample = sample

    def find(self, user_id: str, email: str | None = None, today: date | None = None) -> Person:
        """The directory's country comes before one that they gave."""
        with self._engine.connect() as connection:
            row = connection.execute(_STORED, {"id": user_id}).first() or PersonRow(user_id=user_id)
        country, told = row.country, {name: getattr(row, name) for name in _OF_THE_CALENDAR}
        if email and email != row.email:
            # The terminal is one user under many addresses, and one's working week is not another's.
            told = dict.fromkeys(told) if row.email and row.email.lower() != email.lower() else told
            self.remember(user_id, email=email, **told)
        entry = self.entry(email)
        if not entry:
            return Person(country=country, **told)
        private = entry.model_copy(update={"country": None})
        facts = [f"{fact}." for fact in private.facts(today or datetime.now(UTC).date())]
        return Person(country=entry.country or country, manager_email=entry.manager_email, facts=facts, **told)

    def entry(self, email: str | None) -> Employee | None:
        """In the sample company, everyone whom the directory lacks is its one employee."""
        return (Directory(self._engine).find(email) if email else None) or (EMPLOYEE if self._sample else None)

    def by_email(self) -> dict[str, Person]:
        """What each person told the bot, by their address."""
        with Session(self._engine) as session:
            return {
                row.email.lower(): Person(**row.model_dump()) for row in session.exec(select(PersonRow)) if row.email
            }

    def email_of(self, user_id: str) -> str | None:
        with Session(self._engine) as session:
            return known_email(session, user_id)

    def remember(self, user_id: str, **values: str | None) -> None:
        row = upsert(self._engine, PersonRow).values(user_id=user_id, **values)
        with self._engine.begin() as connection:
            connection.execute(row.on_conflict_do_update(index_elements=["user_id"], set_=values))


def known_email(session: Session, user_id: str) -> str | None:
    return session.exec(select(PersonRow.email).where(PersonRow.user_id == user_id)).first()


def erase(session: Session, user_id: str, email: str | None) -> list[str]:
    """Removes what is held of one person, and says what that was."""
    gone = session.exec(delete(PersonRow).where(col(PersonRow.user_id) == user_id)).rowcount
    gone += session.exec(delete(EmployeeRow).where(col(EmployeeRow.email) == (email or "").lower())).rowcount
    return [count(gone, "personal record")]
