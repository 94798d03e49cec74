"""The asker's own balances and requests."""

import asyncio
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from deskmate_domains.contract import Run, ToolError, ToolResult, tool
from deskmate_domains.hr import wording
from deskmate_domains.hr.records import OwnRecords, has_balances, has_hr_system, own_entry, own_records, work_email
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.people.employee import Balance, spell_amount, spell_day
from deskmate_tools.people.leave import LeaveRequest

SOURCE = "source"
"""In a result's data: where and when its figures are from, which code says under the answer."""
TYPES, PENDING, CHANGEABLE, NEAREST = "types", "pending", "changeable", "nearest"
YEAR = timedelta(366)
_MOST_REQUESTS = 15


@tool("read", personal=True, available=has_balances)
async def leave_balance(run: Run, on: Annotated[date | None, Field(description="A later date")] = None) -> ToolResult:
    """Use it for the asker's own leave left. Do not use it for policy."""
    if not has_hr_system(run.resources):
        return await _imported_balances(run)
    if on and on > run.today + 2 * YEAR:
        raise BadInputError(_("I can show up to two years at a time. Which dates do you mean?"))
    own = await own_records(run.resources, run.asker)
    types, requests = await asyncio.gather(own.system.leave_types(), standing_requests(own, run.today))
    lines = await balance_lines(own, requests, max(on or run.today, run.today))
    source = _("From {system}, as of {day}.").format(system=own.system.name, day=spell_day(run.today))
    return ToolResult(
        text=wording.listing(_("Your leave balances:"), lines) if lines else _("I see no leave balance for you."),
        data={SOURCE: source, TYPES: [kind.name for kind in types]},
    )


async def standing_requests(own: OwnRecords, today: date) -> list[LeaveRequest]:
    """Earliest first."""
    requests = await own.system.requests(own.employee_id, today - YEAR, today + 2 * YEAR)
    return sorted((one for one in requests if one.stands), key=lambda one: one.start)


async def balance_lines(own: OwnRecords, standing: Sequence[LeaveRequest], on: date) -> list[str]:
    """A day's balance alone would promise leave that is spoken for. The HR system knows what is earned meanwhile."""
    plans = [one for one in standing if one.status == "pending" or one.end > on]
    ends = {one.type_name: max(one.end, on) for one in sorted(plans, key=lambda one: one.end)}
    days = list({on, *ends.values()})
    found = dict(zip(days, await asyncio.gather(*(own.system.balances(own.employee_id, d) for d in days)), strict=True))
    later = {one.name: one for day in days for one in found[day] if ends.get(one.name) == day}
    return [_with_plans(one, later.get(one.name), [r for r in plans if r.type_name == one.name]) for one in found[on]]


def is_changeable(request: LeaveRequest, today: date) -> bool:
    """The bot's key may be allowed more than its asker, so leave that has begun stays as it is."""
    return request.status == "pending" or (
        request.status == "approved" and request.can_cancel and request.start > today
    )


async def request_to_change(own: OwnRecords, day: date | None, today: date) -> LeaveRequest:
    """The one on that day, or else the only one that can be changed."""
    standing = await standing_requests(own, today)
    meant = [one for one in standing if not day or one.start <= day <= one.end]
    meant = [one for one in meant if one.start == day] or meant
    possible = [one for one in meant if is_changeable(one, today)]
    if len(possible) > 1:
        question = _("Which request do you mean? {requests}.")
        raise BadInputError(question.format(requests="; ".join(map(wording.leave, possible))))
    if not possible and meant and day:
        advice = _("{request}. I can't change that one, so do it in {system} or ask the People team.")
        raise ToolError(advice.format(request=wording.with_status(meant[0]), system=own.system.name))
    if not possible:
        raise ToolError(_("I found no such request of yours that can be changed."))
    return possible[0]


async def _imported_balances(run: Run) -> ToolResult:
    if not (entry := await own_entry(run.resources, run.asker)):
        raise ToolError(
            _("The staff directory has nobody with your address, {email}.").format(email=work_email(run.asker))
        )
    if not entry.balances:
        raise ToolError(_("The staff directory holds no leave balance for you."))
    days = ", ".join(map(spell_day, sorted({balance.as_of for balance in entry.balances})))
    return ToolResult(
        text=wording.listing(_("Your leave balances:"), map(str, entry.balances)),
        data={SOURCE: _("From the staff directory, as of {day}. Later changes are not counted.").format(day=days)},
    )


def _with_plans(balance: Balance, later: Balance | None, plans: Sequence[LeaveRequest]) -> str:
    booked = wording.total(one for one in plans if one.status == "approved" and one.start > balance.as_of)
    pending = wording.total(one for one in plans if one.status == "pending")
    if not later or later.amount is None or not (booked or pending):
        return str(balance)
    parts = [(booked, _("{amount} approved for later")), (pending, _("{amount} waiting for approval"))]
    return _("{balance}. With {plans}, that leaves {amount} on {day}, counting what is earned by then").format(
        balance=balance,
        plans=", ".join(what.format(amount=spell_amount(amount, balance.unit)) for amount, what in parts if amount),
        amount=spell_amount(later.amount - pending, balance.unit),
        day=spell_day(later.as_of),
    )


@tool("read", personal=True, available=has_hr_system)
async def my_leave_requests(run: Run) -> ToolResult:
    """Use it for the asker's requests and their status. Do not use it for others'."""
    own = await own_records(run.resources, run.asker)
    requests = await own.system.requests(own.employee_id, run.today - YEAR, run.today + 2 * YEAR)
    current = [one for one in requests if one.status != "replaced"]
    nearest = sorted(current, key=lambda one: (one.end < run.today, abs(one.start - run.today)))
    lines = wording.at_most(_MOST_REQUESTS, [wording.with_status(one) for one in nearest])
    nothing = _("You have no leave requests from the past year or for the future.")
    open_ones = [one for one in nearest if is_changeable(one, run.today)]
    return ToolResult(
        text=wording.listing(_("Your leave requests:"), lines) if lines else nothing,
        data={
            SOURCE: _("From {system}.").format(system=own.system.name),
            PENDING: [str(one.start) for one in open_ones if one.status == "pending"],
            CHANGEABLE: {str(one.start): one.type_name for one in open_ones if one.status == "approved"},
            NEAREST: lines[:3],
        },
    )
