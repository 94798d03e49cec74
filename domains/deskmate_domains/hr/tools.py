"""The errands that only read: the asker's balances and requests, and who is out."""

import asyncio
from collections.abc import Sequence
from datetime import date, timedelta

from deskmate_domains.contract import Run, ToolError, ToolResult, tool
from deskmate_domains.hr import wording
from deskmate_domains.hr.records import has_balances, has_hr_system, own_entry, own_records, work_email
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.people.employee import Balance, spell_amount, spell_day
from deskmate_tools.people.leave import LeaveRequest
from deskmate_tools.text import content_words, shorten

SOURCE = "source"
"""In a result's data: where and when its figures are from, which code says under the answer."""
TYPES, PENDING, NEAREST = "types", "pending", "nearest"
YEAR = timedelta(366)
_MOST_REQUESTS = 15
_MOST_ABSENCES = 60
_LONGEST_PERIOD = timedelta(92)


@tool("read", personal=True, available=has_balances)
async def leave_balance(run: Run) -> ToolResult:
    """Use it for the asker's own leave left. Do not use it for policy."""
    if not has_hr_system(run.resources):
        return await _imported_balances(run)
    own = await own_records(run)
    types, balances, requests = await asyncio.gather(
        own.system.leave_types(),
        own.system.balances(own.employee_id, run.today),
        own.system.requests(own.employee_id, run.today - YEAR, run.today + YEAR),
    )
    lines = [_with_plans(balance, requests, run.today) for balance in balances]
    source = _("From {system}, as of {day}.").format(system=own.system.name, day=spell_day(run.today))
    return ToolResult(
        text=wording.listing(_("Your leave balances:"), lines) if lines else _("I see no leave balance for you."),
        data={SOURCE: source, TYPES: [kind.name for kind in types]},
    )


async def _imported_balances(run: Run) -> ToolResult:
    if not (entry := await own_entry(run)):
        raise ToolError(_("The staff directory has nobody with your address, {email}.").format(email=work_email(run)))
    if not entry.balances:
        raise ToolError(_("The staff directory holds no leave balance for you."))
    days = ", ".join(map(spell_day, sorted({balance.as_of for balance in entry.balances})))
    return ToolResult(
        text=wording.listing(_("Your leave balances:"), map(str, entry.balances)),
        data={SOURCE: _("From the staff directory, as of {day}. Later changes are not counted.").format(day=days)},
    )


def _with_plans(balance: Balance, requests: Sequence[LeaveRequest], today: date) -> str:
    """Today's balance alone would promise days that are spoken for."""
    same = [one for one in requests if one.type_name == balance.name]
    booked = wording.total(one for one in same if one.status == "approved" and one.start > today)
    pending = wording.total(one for one in same if one.status == "pending")
    if balance.amount is None or not (booked or pending):
        return str(balance)
    plans = [(booked, _("{amount} approved for later")), (pending, _("{amount} waiting for approval"))]
    return _("{balance}. With {plans}, that leaves {amount}").format(
        balance=balance,
        plans=", ".join(what.format(amount=spell_amount(amount, balance.unit)) for amount, what in plans if amount),
        amount=spell_amount(balance.amount - booked - pending, balance.unit),
    )


@tool("read", personal=True, available=has_hr_system)
async def my_leave_requests(run: Run) -> ToolResult:
    """Use it for the asker's requests and their status. Do not use it for others'."""
    own = await own_records(run)
    requests = await own.system.requests(own.employee_id, run.today - YEAR, run.today + 2 * YEAR)
    current = [one for one in requests if one.status != "replaced"]
    nearest = sorted(current, key=lambda one: (one.end < run.today, abs(one.start - run.today)))
    lines = _at_most(_MOST_REQUESTS, [wording.with_status(one) for one in nearest])
    nothing = _("You have no leave requests from the past year or for the future.")
    pending = [str(one.start) for one in nearest if one.status == "pending"]
    return ToolResult(
        text=wording.listing(_("Your leave requests:"), lines) if lines else nothing,
        data={SOURCE: _("From {system}.").format(system=own.system.name), PENDING: pending, NEAREST: lines[:3]},
    )


@tool("read", personal=True, available=has_hr_system)
async def who_is_out(run: Run, start_date: date | None = None, end_date: date | None = None) -> ToolResult:
    """Use it for who is away. Do not use it for why."""
    start = start_date or min(run.today, end_date or run.today)
    end = end_date or (start if start_date else start + timedelta(13))
    if not timedelta(0) <= end - start <= _LONGEST_PERIOD:
        raise BadInputError(_("I can show up to three months at a time. Which dates do you mean?"))
    own = await own_records(run)  # Only staff may see it.
    asked = set(content_words(run.goal))
    # In a long list, someone whom the asker named must not be among those left out.
    absences = sorted(
        await own.system.absences(start, end),
        key=lambda one: (asked.isdisjoint(content_words(one.name)), one.start, one.name),
    )
    names = (_("Company holiday, {name}").format(name=one.name) if one.is_holiday else one.name for one in absences)
    lines = [f"{shorten(name, 80)}: {wording.period(a.start, a.end)}" for name, a in zip(names, absences, strict=True)]
    heading = _("Who is out, {period}:").format(period=wording.period(start, end))
    return ToolResult(
        text=wording.listing(heading, _at_most(_MOST_ABSENCES, lines) or [_("Nobody")]),
        data={SOURCE: _("From {system}.").format(system=own.system.name)},
    )


def _at_most(most: int, lines: list[str]) -> list[str]:
    return [*lines[:most], _("{number} more, not shown").format(number=len(lines) - most)] if lines[most:] else lines
