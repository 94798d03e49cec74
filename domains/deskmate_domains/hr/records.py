"""The way to the asker's own records, real or made up. One key reads everyone's, so this is the access check."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import httpx
from sqlalchemy import Engine
from sqlmodel import Session, select

from deskmate_domains.contract import TERMINAL, Asker, Resources, ToolError
from deskmate_domains.hr.options import HrOptions
from deskmate_domains.hr.storage import SampleLeaveRow
from deskmate_tools.language import _
from deskmate_tools.people.directory import Directory
from deskmate_tools.people.employee import Balance, Employee
from deskmate_tools.people.leave import Absence, HrSystem, LeaveRequest, LeaveType, NewRequest, Status, load_hr_system
from deskmate_tools.people.sample import EMPLOYEE, STAFF

_TYPES = [
    (LeaveType(id="annual", name="Annual leave", needs_approval=True), Decimal("9.5")),
    (LeaveType(id="childcare", name="Childcare leave", needs_approval=True), Decimal(6)),
    (LeaveType(id="sick", name="Sick leave", needs_approval=False), Decimal(8)),
]
# Who, from how many days after this week's Monday, and until.
_AWAY = [("Sam Rivera", 3, 4), ("Priya Nair", 7, 11), ("Morgan Sample", 16, 18)]


class SampleSystem:
    """An employee's ID here is their Slack ID, so that each person who tries it has requests of their own."""

    name = "the sample HR system"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def employees(self) -> list[Employee]:
        return STAFF

    async def employee_id(self, email: str) -> str | None:
        return next((one.email for one in STAFF if one.email == email), None)

    async def leave_types(self) -> list[LeaveType]:
        return [kind for kind, _ in _TYPES]

    async def balances(self, employee_id: str, on: date) -> list[Balance]:
        taken = [one for one in await self.requests(employee_id, date.min, on) if one.status == "approved"]
        return [
            Balance(name=kind.name, amount=left - sum(r.amount for r in taken if r.type_id == kind.id), as_of=on)
            for kind, left in _TYPES
        ]

    async def requests(self, employee_id: str, start: date, end: date) -> list[LeaveRequest]:
        def read() -> list[LeaveRequest]:
            with Session(self._engine) as session:
                rows = session.exec(select(SampleLeaveRow).where(SampleLeaveRow.user_id == employee_id))
                return [LeaveRequest(id=str(row.id), can_cancel=True, **row.request) for row in rows]

        return [one for one in await asyncio.to_thread(read) if one.start <= end and one.end >= start]

    async def absences(self, start: date, end: date) -> list[Absence]:
        today = datetime.now(UTC).date()
        monday = today - timedelta(today.weekday())
        away = [Absence(name=name, start=monday + timedelta(a), end=monday + timedelta(b)) for name, a, b in _AWAY]
        return [one for one in away if one.start <= end and one.end >= start]

    async def submit(self, employee_id: str, request: NewRequest) -> None:
        stored = request.model_dump(mode="json", include={"start", "end"}) | {
            "type_id": request.type.id,
            "type_name": request.type.name,
            "amount": str(request.amount),
            "unit": request.type.unit,
            "days": [str(day) for day in request.days],
            "status": "pending" if request.type.needs_approval else "approved",
        }

        def write() -> None:
            with Session(self._engine) as session, session.begin():
                session.add(SampleLeaveRow(user_id=employee_id, request=stored))

        await asyncio.to_thread(write)

    async def withdraw(self, request_id: str) -> None:
        await self._set(request_id, "withdrawn")

    async def decide(self, request_id: str, approved: bool, note: str) -> None:
        await self._set(request_id, "approved" if approved else "denied")

    async def _set(self, request_id: str, status: Status) -> None:
        def write() -> None:
            with Session(self._engine) as session, session.begin():
                row = session.get_one(SampleLeaveRow, int(request_id))
                row.request = row.request | {"status": status}

        await asyncio.to_thread(write)


@dataclass(frozen=True)
class OwnRecords:
    system: HrSystem
    employee_id: str

    async def read_back(self, request: LeaveRequest) -> LeaveRequest:
        """As it is now."""
        found = await self.system.requests(self.employee_id, request.start, request.end)
        gone = request.model_copy(update={"status": "withdrawn"})  # Some systems delete it.
        return next((one for one in found if one.id == request.id), gone)


def hr_system(resources: Resources) -> HrSystem | None:
    return resources.shared(_connect)


def has_hr_system(resources: Resources) -> bool:
    return bool(resources.options.hr_system or resources.sample)


def has_balances(resources: Resources) -> bool:
    return has_hr_system(resources) or not Directory(resources.database).is_empty()


async def own_records(resources: Resources, asker: Asker) -> OwnRecords:
    """The employee is the sender. Nothing that a model wrote has a say in it."""
    if not (system := hr_system(resources)):
        raise ToolError(_("No HR system is connected."))
    if isinstance(system, SampleSystem):
        return OwnRecords(system, asker.id)
    email = work_email(asker)
    if not (employee_id := await system.employee_id(email)):
        unknown = _("I can't match your address, {email}, to one current employee in {system}.")
        raise ToolError(unknown.format(email=email, system=system.name))
    return OwnRecords(system, employee_id)


def is_sample(resources: Resources) -> bool:
    return isinstance(hr_system(resources), SampleSystem)


async def own_entry(resources: Resources, asker: Asker) -> Employee | None:
    if is_sample(resources):
        return EMPLOYEE
    return await asyncio.to_thread(Directory(resources.database).find, work_email(asker))


def work_email(asker: Asker) -> str:
    if asker.email:
        return asker.email.strip().lower()
    if asker.id == TERMINAL:
        raise ToolError("I don't know who you are in the terminal. Add --email with your work address.")
    raise ToolError(_("Slack did not give me your work address, so I can't find your records."))


def _connect(resources: Resources) -> HrSystem | None:
    sample = SampleSystem(resources.database) if resources.sample else None
    return configured_system(resources.options, resources.http) or sample


def configured_system(options: HrOptions, http: httpx.AsyncClient) -> HrSystem | None:
    if not options.hr_system:
        return None
    key = options.hr_system_key.get_secret_value() if options.hr_system_key else ""
    return load_hr_system(options.hr_system)(http, str(options.hr_system_url), key)
