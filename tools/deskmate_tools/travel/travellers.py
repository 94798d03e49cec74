"""Travellers' profiles."""

from collections.abc import Callable, Mapping
from typing import Literal

from babel.numbers import get_territory_currencies
from pydantic import BaseModel
from sqlalchemy import Engine
from sqlmodel import Session, col, func, select

from deskmate_tools.countries import country_code, country_name
from deskmate_tools.errors import ToolError
from deskmate_tools.language import _
from deskmate_tools.people.person import People, PersonRow, known_email
from deskmate_tools.travel import places
from deskmate_tools.travel.money import Money, read_money
from deskmate_tools.travel.tables import TravellerRow

Units = Literal["metric", "imperial"]
LONGEST_FIELD = 200
_UNITS: dict[str, Units] = dict.fromkeys(("metric", "c", "°c", "celsius", "si"), "metric")
_UNITS |= dict.fromkeys(("imperial", "f", "°f", "fahrenheit", "us"), "imperial")


class Traveller(BaseModel):
    name: str
    home_city: str | None = None
    country: str | None = None
    interests: str | None = None
    budget: Money | None = None
    """Private: it may be used only where nobody but the traveller can read."""
    units: Units = "metric"

    @property
    def currency(self) -> str | None:
        """Their budget's, or else their country's."""
        return self.budget.currency if self.budget else currency_of(self.country)

    def as_text(self) -> dict[str, str]:
        """The fields as a person would type them."""
        fields = {name: str(value or "") for name, value in self}
        return fields | {"country": country_name(self.country) if self.country else ""}


def currency_of(country: str | None) -> str | None:
    return next(reversed(get_territory_currencies(country[:2])), None) if country else None


class ProfileError(ToolError):
    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__("; ".join(f"{name.replace('_', ' ')}: {problem}" for name, problem in problems.items()))
        self.problems = problems


def read_profile(fields: Mapping[str, str]) -> Traveller:
    """From a form, a spreadsheet's row or a command's flags."""
    typed = {name: " ".join(fields.get(name, "").split()) for name in [*Traveller.model_fields, "currency"]}
    values: dict[str, object] = {}
    problems = {} if typed["name"] else {"name": _("it is empty")}
    readers: dict[str, Callable[[str], object]] = {
        "name": str,
        "country": read_country,
        "home_city": lambda text: places.resolve_in(text, str(values.get("country") or "") or None).label,
        "interests": str,
        "budget": lambda text: read_money(text, typed["currency"]),
        "units": _units,
    }
    for name, read in readers.items():
        try:
            if len(typed[name]) > LONGEST_FIELD:
                raise ToolError(_("it is longer than {limit} characters").format(limit=LONGEST_FIELD))
            values |= {name: read(typed[name])} if typed[name] else {}
        except ToolError as error:
            problems[name] = str(error)
    if problems:
        raise ProfileError(problems)
    if "country" not in values and "home_city" in values:
        values["country"] = places.resolve(str(values["home_city"])).country
    return Traveller.model_validate(values)


def read_country(text: str) -> str:
    if not (code := country_code(text)):
        raise ToolError(_("use the country's name or its code"))
    return code


def _units(text: str) -> Units:
    if text.lower() not in _UNITS:
        raise ToolError(_("write metric or imperial"))
    return _UNITS[text.lower()]


class Travellers:
    """The stored profiles. A profile's country is the person's own, which every domain shares.

    A profile imported by work email is kept under that address until its owner's Slack account is first seen.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._people = People(engine)

    def find(self, user_id: str, email: str | None = None) -> Traveller | None:
        with Session(self._engine) as session:
            row, address = session.get(TravellerRow, user_id), email or known_email(session, user_id)
            unclaimed = session.get(TravellerRow, address.lower()) if address else None
        own = self._profile(row) if row else None
        if unclaimed:
            imported = {name: value for name, value in unclaimed.profile.items() if value}
            own = Traveller.model_validate((own or self._new(user_id, "")).model_dump() | imported)
            self.save({user_id: own}, replacing=unclaimed.user_id)
        return own

    def find_or_new(self, user_id: str, name: str, email: str | None = None) -> Traveller:
        return self.find(user_id, email) or self._new(user_id, name)

    def key_for(self, email: str) -> str:
        """The member ID of whoever has this address, if they are known, or else the address."""
        with Session(self._engine) as session:
            known = select(PersonRow.user_id).where(func.lower(PersonRow.email) == email.lower())
            return session.exec(known).first() or email.lower()

    def listed(self) -> dict[str, Traveller]:
        with Session(self._engine) as session:
            rows = session.exec(select(TravellerRow).order_by(col(TravellerRow.user_id))).all()
        return {row.user_id: self._profile(row) for row in rows}

    def save(self, profiles: Mapping[str, Traveller], replacing: str | None = None) -> None:
        with Session(self._engine) as session, session.begin():
            for key, profile in profiles.items():
                stored = profile.model_dump(
                    mode="json", exclude_defaults=True, exclude=None if "@" in key else {"country"}
                )
                session.merge(TravellerRow(user_id=key, profile=stored))
            if replacing and (old := session.get(TravellerRow, replacing)):
                session.delete(old)
        for key, profile in profiles.items():
            if "@" not in key:
                self._people.remember(key, country=profile.country)

    def _new(self, user_id: str, name: str) -> Traveller:
        return Traveller(name=name, country=self._people.find(user_id).country)

    def _profile(self, row: TravellerRow) -> Traveller:
        shared = {} if "@" in row.user_id else {"country": self._people.find(row.user_id).country}
        return Traveller.model_validate(row.profile | shared)

    def any_but(self, user_id: str) -> bool:
        with Session(self._engine) as session:
            return session.exec(select(TravellerRow.user_id).where(TravellerRow.user_id != user_id)).first() is not None
