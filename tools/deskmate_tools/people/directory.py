"""The stored directory of employees."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import JSON, Engine, bindparam
from sqlmodel import Field, Session, SQLModel, col, func, select

from deskmate_tools.people.employee import Employee, name_key, name_words, number_key
from deskmate_tools.text import fold


class EmployeeRow(SQLModel, table=True):
    __tablename__ = "employee"

    email: str = Field(primary_key=True)
    synced: bool = False
    """Whether the HR system listed it, and so may remove it."""
    record: dict[str, Any] = Field(sa_type=JSON)


_RECORD = select(EmployeeRow.record).where(EmployeeRow.email == bindparam("email"))


@dataclass(frozen=True)
class Changes:
    added: int
    changed: int
    removed: int
    absent: int
    """People who stay in the directory although they were not given."""
    taken_over: Sequence[str] = ()
    """The addresses that have passed to someone else."""

    def removes_many(self, of: int) -> bool:
        """So many that a mistake is likelier than a round of leavers."""
        return self.removed > max(5, of / 10)

    def __str__(self) -> str:
        return f"{self.added:,} new, {self.changed:,} changed, {self.removed:,} removed"


class Directory:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def find(self, email: str) -> Employee | None:
        with self._engine.connect() as connection:
            record = connection.execute(_RECORD, {"email": email.strip().lower()}).scalar()
        return Employee.model_validate(record) if record else None

    def everyone(self) -> list[Employee]:
        with Session(self._engine) as session:
            rows = session.exec(select(EmployeeRow).order_by(EmployeeRow.email))
            return [Employee.model_validate(row.record) for row in rows]

    def places(self) -> list[tuple[str | None, str | None, str | None]]:
        """Each country, region and location that anyone has."""
        country, region, location = (
            col(EmployeeRow.record)[key].as_string() for key in ("country", "region", "location")
        )
        with Session(self._engine) as session:
            return list(session.exec(select(country, region, location).distinct()))

    def size(self) -> int:
        with Session(self._engine) as session:
            return session.exec(select(func.count()).select_from(EmployeeRow)).one()

    def is_empty(self) -> bool:
        with Session(self._engine) as session:
            return session.exec(select(EmployeeRow.email).limit(1)).first() is None

    def reports_of(self, email: str) -> list[Employee]:
        theirs = col(EmployeeRow.record)["manager_email"].as_string() == email
        with Session(self._engine) as session:
            rows = session.exec(
                select(EmployeeRow).where(theirs, EmployeeRow.email != email).order_by(EmployeeRow.email)
            )
            return [Employee.model_validate(row.record) for row in rows]

    def update(
        self,
        employees: Sequence[Employee],
        leavers: Collection[str] = (),
        *,
        replace: bool = False,
        kinds: Collection[str] = (),
        trial: bool = False,
    ) -> Changes:
        """Store a file's rows. With `replace`, everyone else is removed; otherwise only the leavers are.

        Their balances of these `kinds` go, even where they have no new one. A `trial` stores nothing.
        """
        with Session(self._engine, autoflush=False) as session:
            rows = {row.email: row for row in session.exec(select(EmployeeRow))}
            changes = _store(session, rows, employees, {*leavers, *(rows if replace else ())}, kinds, synced=False)
            if not trial:
                session.commit()
            return changes

    def sync(self, employees: Sequence[Employee], *, trial: bool = False) -> Changes:
        """Store an HR system's staff, and remove those whom it listed before and no longer does."""
        with Session(self._engine, autoflush=False) as session:
            rows = {row.email: row for row in session.exec(select(EmployeeRow))}
            changes = _store(session, rows, employees, {row.email for row in rows.values() if row.synced}, synced=True)
            if not trial:
                session.commit()
            return changes

    def remove(self, email: str) -> bool:
        return bool(self.update([], [email.strip().lower()]).removed)


def _store(
    session: Session,
    rows: dict[str, EmployeeRow],
    employees: Sequence[Employee],
    removable: set[str],
    kinds: Collection[str] = (),
    *,
    synced: bool,
) -> Changes:
    """Only the fields that were set are written, so a file of balances keeps everyone's country."""
    given = {one.email: one.model_dump(mode="json", include=one.model_fields_set) for one in employees}
    gone = removable - given.keys()
    taken_over = [
        email
        for email, row in rows.items()
        if email in given and _is_someone_else(row.record, given[email], one_source=row.synced == synced)
    ]
    ended, changed = gone | set(taken_over), 0
    for email, fields in given.items():
        if email not in rows:
            session.add(EmployeeRow(email=email, synced=synced, record=_without_manager(fields, gone)))
    for email, row in rows.items():
        if email in gone:
            session.delete(row)
            continue
        # Whoever gets a leaver's address must not get their team.
        record = {} if email in taken_over else _without_manager(row.record, ended)
        if email in given:
            row.synced |= synced
            record = _merged(record, _without_manager(given[email], gone), kinds)
            changed += record != row.record and email not in taken_over
        row.record = record
    added, removed = len(given.keys() - rows.keys()) + len(taken_over), len(gone & rows.keys())
    return Changes(added, changed, removed, len(rows.keys() - given.keys() - gone), taken_over)


def _without_manager(record: dict[str, Any], gone: Collection[str]) -> dict[str, Any]:
    return record | {"manager_email": None, "manager_name": None} if record.get("manager_email") in gone else record


def _merged(old: dict[str, Any], new: dict[str, Any], kinds: Collection[str]) -> dict[str, Any]:
    if "balances" not in new:
        return old | new
    renewed = {fold(name) for name in (*kinds, *(one["name"] for one in new["balances"]))}
    kept = [one for one in old.get("balances", []) if fold(one["name"]) not in renewed]
    return old | new | {"balances": sorted([*kept, *new["balances"]], key=_order(old))}


def _order(old: dict[str, Any]) -> Callable[[dict[str, Any]], int]:
    """Balances keep their places, and new kinds come last."""
    places = {fold(one["name"]): at for at, one in enumerate(old.get("balances", []))}
    return lambda one: places.get(fold(one["name"]), len(places))


def _is_someone_else(old: dict[str, Any], new: dict[str, Any], *, one_source: bool) -> bool:
    """People change their names, and a file and an HR system spell names and numbers in their own ways."""

    def agrees(name: str, key: Callable[[str], str]) -> bool | None:
        return key(old[name]) == key(new[name]) if old.get(name) and new.get(name) else None

    number, start = agrees("employee_number", number_key), agrees("start_date", str)
    name = agrees("name", name_key)
    if number or (name and not one_source):
        return False
    if (differences := [number, start, name].count(False)) != 1:
        return differences > 1
    if name is False:
        before, now = (name_words(" ".join(reversed(one["name"].split(",")))) for one in (old, new))
        name = before[:1] == now[:1] or set(before) <= set(now) or set(now) <= set(before)
    return one_source and start is None and not name
