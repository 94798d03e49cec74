"""How the errands put leave into words."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from deskmate_tools.language import N_, _
from deskmate_tools.people.employee import spell_amount, spell_day
from deskmate_tools.people.leave import LeaveRequest, NewRequest, Status

_STATUSES: dict[Status, str] = {
    "pending": N_("waiting for approval"),
    "approved": N_("approved"),
    "denied": N_("denied"),
    "withdrawn": N_("withdrawn"),
    "replaced": N_("replaced by a later request"),
}


def period(start: date, end: date) -> str:
    first, last = spell_day(start, weekday=True), spell_day(end, weekday=True)
    return first if start == end else _("{first} to {last}").format(first=first, last=last)


def leave(request: LeaveRequest) -> str:
    return f"{request.type_name}, {period(request.start, request.end)} ({spell_amount(request.amount, request.unit)})"


def new_leave(request: NewRequest) -> str:
    return (
        f"{request.type.name}, {period(request.start, request.end)} ({spell_amount(request.amount, request.type.unit)})"
    )


def now_shown(system: str, request: LeaveRequest) -> str:
    return _("{system} now shows: {request}.").format(system=system, request=with_status(request))


def at_most(most: int, lines: list[str]) -> list[str]:
    return [*lines[:most], _("{number} more, not shown").format(number=len(lines) - most)] if lines[most:] else lines


def with_status(request: LeaveRequest) -> str:
    return f"{leave(request)}: {_(_STATUSES[request.status])}"


def overlap(other: LeaveRequest) -> str:
    return _("I sent nothing, because you already have leave then. {request}.").format(request=with_status(other))


def total(requests: Iterable[LeaveRequest]) -> Decimal:
    return sum((request.amount for request in requests), Decimal(0))


def listing(heading: str, lines: Iterable[str]) -> str:
    return "\n".join([heading, *(f"- {line}" for line in lines)])
