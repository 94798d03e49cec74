"""How the errands put leave into words."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date
from decimal import Decimal

from deskmate_tools.language import N_, _
from deskmate_tools.people.employee import spell_amount, spell_day
from deskmate_tools.people.leave import LeaveRequest, NewRequest, Status
from deskmate_tools.working_days import days_from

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
    amount = spell_amount(request.amount, request.unit)
    return f"{request.type_name}, {_when(request.start, request.end, request.days)} ({amount})"


def new_leave(request: NewRequest) -> str:
    amount = spell_amount(request.amount, request.type.unit)
    return f"{request.type.name}, {_when(request.start, request.end, request.days)} ({amount})"


def _when(start: date, end: date, days: Collection[date]) -> str:
    return "; ".join(period(*one) for one in spells(start, end, days))


def spells(start: date, end: date, days: Collection[date]) -> list[tuple[date, date]]:
    """The period, or its parts if it has weekdays in between that are not taken off."""
    found: list[tuple[date, date]] = []
    for day in sorted(days):
        goes_on = found and all(one.weekday() > 4 for one in days_from(found[-1][1], day)[1:-1])
        found[len(found) - bool(goes_on) :] = [(found[-1][0] if goes_on else day, day)]
    return found if len(found) > 1 else [(start, end)]


def now_shown(system: str, request: LeaveRequest) -> str:
    return _("{system} now shows: {request}.").format(system=system, request=with_status(request))


def decided(system: str, request: LeaveRequest, sent: Mapping[str, object] | None) -> str:
    is_left_with_none = request.status == "denied" and sent and sent.get("replaces")
    reminder = _("The leave that it replaced was given up, so ask me again if you want those days.")
    return " ".join([now_shown(system, request), *([reminder] if is_left_with_none else [])])


def at_most(most: int, lines: list[str]) -> list[str]:
    return [*lines[:most], _("{number} more, not shown").format(number=len(lines) - most)] if lines[most:] else lines


def with_status(request: LeaveRequest) -> str:
    return f"{leave(request)}: {_(_STATUSES[request.status])}"


def overlap(other: LeaveRequest) -> str:
    text = _("I sent nothing, because you already have leave then. {request}.").format(request=with_status(other))
    return f"{text} {_('I can change or cancel that request first, if you ask me to.')}"


def total(requests: Iterable[LeaveRequest]) -> Decimal:
    return sum((request.amount for request in requests), Decimal(0))


def listing(heading: str, lines: Iterable[str]) -> str:
    return "\n".join([heading, *(f"- {line}" for line in lines)])
