"""Leave as any HR system knows it, and the interface that a package implements to add one."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from importlib.metadata import entry_points
from typing import Literal, Protocol, cast, runtime_checkable

import httpx
from pydantic import BaseModel

from deskmate_tools.errors import ToolError
from deskmate_tools.people.employee import Balance, Employee, Unit
from deskmate_tools.text import keywords

ENTRY_POINTS = "deskmate.hr_systems"
Status = Literal["pending", "approved", "denied", "withdrawn", "replaced"]
_ANNUAL_LEAVE = ("annual leave", "holiday", "vacation", "PTO", "paid time off")


class LeaveType(BaseModel):
    id: str
    name: str
    unit: Unit = "days"
    per_day: tuple[Decimal, ...] = (Decimal(1),) * 7
    """What a whole day off costs, in the unit, from Monday to Sunday."""
    needs_approval: bool | None = None
    """None when the system does not say."""


class NewRequest(BaseModel):
    type: LeaveType
    start: date
    end: date
    days: dict[date, Decimal]
    """The working days, each with its cost."""
    note: str = ""
    replaces: str | None = None
    """The ID of the request that it takes the place of. If the system leaves that standing, it is withdrawn."""

    @property
    def amount(self) -> Decimal:
        return sum(self.days.values(), Decimal(0))


class LeaveRequest(BaseModel):
    id: str
    type_id: str
    type_name: str
    start: date
    end: date
    amount: Decimal
    unit: Unit
    status: Status
    days: list[date] = []
    """Those that it takes off, if the system says. Otherwise it holds its whole period."""
    can_cancel: bool = False
    """Whether the system lets it be cancelled once it is approved."""

    def clashes_with(self, new: NewRequest) -> bool:
        held = (day for day in new.days if self.start <= day <= self.end and (day in self.days or not self.days))
        return self.stands and self.id != new.replaces and any(held)

    @property
    def stands(self) -> bool:
        return self.status in ("pending", "approved")


class Absence(BaseModel):
    """Someone who is out, or a company holiday. It has no place for the kind of leave."""

    name: str
    start: date
    end: date
    is_holiday: bool = False
    employee_id: str | None = None


class InDoubtError(ToolError):
    """A change was sent and no clear answer came back, so it may or may not have happened."""


class HrSystem(Protocol):
    """An HR system. Failures are `ToolError`s. Deskmate decides whose records are asked for."""

    name: str
    """As staff know it."""

    async def employees(self) -> Sequence[Employee]:
        """All current staff. A field that is left unset keeps what an imported file said."""

    async def employee_id(self, email: str) -> str | None:
        """None unless exactly one current employee has this work address, which is in lower case."""

    async def leave_types(self) -> Sequence[LeaveType]: ...

    async def balances(self, employee_id: str, on: date) -> Sequence[Balance]:
        """At the end of that day: approved leave up to then is deducted, and pending requests are not."""

    async def requests(self, employee_id: str, start: date, end: date) -> Sequence[LeaveRequest]:
        """This employee's requests that touch the period, whatever their status."""

    async def absences(self, start: date, end: date) -> Sequence[Absence]: ...

    async def submit(self, employee_id: str, request: NewRequest) -> None:
        """Send it once, as a request for approval. Raise `InDoubtError` unless it surely did or did not arrive."""

    async def withdraw(self, request_id: str) -> None: ...


@runtime_checkable
class DecidesLeave(Protocol):
    """An HR system in which managers can decide from Slack."""

    async def decide(self, request_id: str, approved: bool, note: str) -> None:
        """As the key's own user. The note names who really decided."""


class HrSystemFactory(Protocol):
    """What an entry point names, usually the class itself. `http` reaches only the host of `url`."""

    def __call__(self, http: httpx.AsyncClient, url: str, key: str) -> HrSystem: ...


def installed_hr_systems() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINTS).names)


def load_hr_system(name: str) -> HrSystemFactory:
    return cast(HrSystemFactory, entry_points(group=ENTRY_POINTS)[name].load())


def leave_words(name: str) -> set[str]:
    """The words that tell one kind of leave from another."""
    return set(keywords(name)) - set(keywords("leave day hour"))


def other_names(leave_type: str) -> list[str]:
    """The name itself and, for annual leave, what other companies and handbooks call it."""
    is_annual = any(leave_words(name) == leave_words(leave_type) for name in _ANNUAL_LEAVE)
    return [leave_type, *_ANNUAL_LEAVE] if is_annual else [leave_type]
