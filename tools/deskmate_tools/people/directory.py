"""The stored directory of employees."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import JSON, Engine, bindparam
from sqlmodel import Field, Session, SQLModel, col, delete, func, select

from deskmate_tools.people.employee import Employee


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

    def update(self, employees: Sequence[Employee], leavers: Collection[str] = (), *, replace: bool = False) -> Changes:
        """Store a file's rows. With `replace`, everyone else is removed; otherwise only the leavers are."""
        with Session(self._engine) as session, session.begin():
            rows = {row.email: row for row in session.exec(select(EmployeeRow))}
            return _store(session, rows, employees, rows.keys() if replace else leavers, synced=False)

    def sync(self, employees: Sequence[Employee]) -> Changes:
        """Store an HR system's staff, and remove those whom it listed before and no longer does."""
        with Session(self._engine) as session, session.begin():
            rows = {row.email: row for row in session.exec(select(EmployeeRow))}
            return _store(session, rows, employees, [row.email for row in rows.values() if row.synced], synced=True)

    def remove(self, email: str) -> bool:
        with Session(self._engine) as session, session.begin():
            return bool(session.exec(delete(EmployeeRow).where(col(EmployeeRow.email) == email.lower())).rowcount)


def _store(
    session: Session,
    rows: dict[str, EmployeeRow],
    employees: Sequence[Employee],
    removable: Collection[str],
    *,
    synced: bool,
) -> Changes:
    """Only the fields that were set are written, so a file of balances keeps everyone's country."""
    added = changed = 0
    for employee in employees:
        given = employee.model_dump(mode="json", include=employee.model_fields_set)
        if not (row := rows.get(employee.email)):
            session.add(EmployeeRow(email=employee.email, synced=synced, record=given))
            added += 1
            continue
        row.synced |= synced
        if (record := row.record | given) != row.record:
            row.record = record
            changed += 1
    absent = rows.keys() - {employee.email for employee in employees}
    removed = absent & set(removable)
    for email in removed:
        session.delete(rows[email])
    return Changes(added, changed, len(removed), len(absent - removed))
