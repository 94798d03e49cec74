"""The asker's colleagues: who is out, who is who, and a manager's own reports. The directory says who those are."""

import asyncio
from collections.abc import Sequence
from datetime import date, timedelta

from deskmate_domains.contract import Resources, Run, ToolError, ToolResult, tool
from deskmate_domains.hr import wording
from deskmate_domains.hr.attempts import Attempts
from deskmate_domains.hr.records import (
    OwnRecords,
    has_balances,
    has_hr_system,
    hr_system,
    is_sample,
    own_entry,
    own_records,
    work_email,
)
from deskmate_domains.hr.tools import SOURCE, balance_lines, standing_requests
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.people import sample
from deskmate_tools.people.directory import Directory
from deskmate_tools.people.employee import Employee, name_key, name_words, spell_day
from deskmate_tools.people.leave import Absence, HrSystem, LeaveRequest
from deskmate_tools.text import content_words, shorten

_MOST_ABSENCES, _MOST_REPORTS, _MOST_NAMESAKES = 60, 30, 8
_REPORTS_AT_ONCE = 5
_LONGEST_PERIOD = timedelta(92)


async def everyone(resources: Resources) -> Sequence[Employee]:
    return sample.STAFF if is_sample(resources) else await asyncio.to_thread(Directory(resources.database).everyone)


async def reports_of(resources: Resources, email: str) -> list[Employee]:
    if is_sample(resources):
        return [one for one in sample.STAFF if one.manager_email == email]
    return await asyncio.to_thread(Directory(resources.database).reports_of, email)


async def absences_of(system: HrSystem, team: Sequence[Employee], absences: Sequence[Absence]) -> list[Absence]:
    """By name only where the HR system gives no IDs."""
    ids = {await system.employee_id(one.email) for one in team}
    names = {name_key(one.name) for one in team if one.name}
    away = (one for one in absences if not one.is_holiday)
    return [one for one in away if (one.employee_id in ids if one.employee_id else name_key(one.name) in names)]


def absences_between(resources: Resources, listed: Sequence[Absence], start: date, end: date) -> list[Absence]:
    """An HR system lists separate days as one period. Of a request that was sent from here, the days are known."""
    attempts, found = Attempts(resources.database), []
    for one in listed:
        rows = attempts.of(one.employee_id) if one.employee_id and one.start < one.end else []
        sent = (LeaveRequest.model_validate(row.found) for row in rows if row.found)
        days = next((request.days for request in sent if (request.start, request.end) == (one.start, one.end)), [])
        parts = (part for part in wording.spells(one.start, one.end, days) if part[0] <= end and start <= part[1])
        found += [one.model_copy(update={"start": first, "end": last}) for first, last in parts]
    return found


def absence_line(absence: Absence) -> str:
    name = _("Company holiday, {name}").format(name=absence.name) if absence.is_holiday else absence.name
    return f"{shorten(name, 80)}: {wording.period(absence.start, absence.end)}"


@tool("read", personal=True, available=has_hr_system)
async def who_is_out(
    run: Run, start_date: date | None = None, end_date: date | None = None, team_only: bool = False
) -> ToolResult:
    """Use it for who is away, in the company or the asker's team. Do not use it for why."""
    start = start_date or min(run.today, end_date or run.today)
    end = end_date or (start if start_date else start + timedelta(13))
    if not timedelta(0) <= end - start <= _LONGEST_PERIOD:
        raise BadInputError(_("I can show up to three months at a time. Which dates do you mean?"))
    own = await own_records(run.resources, run.asker)  # Only staff may see it.
    listed, heading = await own.system.absences(start, end), _("Who is out, {period}:")
    absences = await asyncio.to_thread(absences_between, run.resources, listed, start, end)
    if team_only:
        heading, team = await _team(run)
        absences = await absences_of(own.system, team, absences)
    asked = set(content_words(run.goal))
    # In a long list, someone whom the asker named must not be among those left out.
    ordered = sorted(absences, key=lambda one: (asked.isdisjoint(content_words(one.name)), one.start, one.name))
    lines = wording.at_most(_MOST_ABSENCES, [absence_line(one) for one in ordered]) or [_("Nobody")]
    return ToolResult(
        text=wording.listing(heading.format(period=wording.period(start, end)), lines),
        data={SOURCE: _("From {system}.").format(system=own.system.name)},
    )


async def _team(run: Run) -> tuple[str, list[Employee]]:
    """A heading that says which team it is, and its members."""
    entry, staff = await own_entry(run.resources, run.asker), await everyone(run.resources)
    if reports := await reports_of(run.resources, entry.email if entry else work_email(run.asker)):
        return _("Who is out among your direct reports, {period}:"), reports
    if entry and (manager := entry.manager_email):
        team = [one for one in staff if manager in (one.email, one.manager_email)]
        return _("Who is out among your manager and their direct reports, {period}:"), team
    if entry and entry.department:
        team = [one for one in staff if one.department == entry.department]
        return _("Who is out in your department, {period}:"), team
    raise ToolError(_("The staff directory does not say who is in your team. You can ask who is out in the company."))


@tool("read", personal=True, available=has_balances, timeout=60)
async def my_team(run: Run) -> ToolResult:
    """Use it for direct reports' balances, start dates and waiting requests. Do not use it for who is out."""
    system = hr_system(run.resources)
    if system:
        await own_records(run.resources, run.asker)
    email = sample.EMPLOYEE.email if is_sample(run.resources) else work_email(run.asker)
    if not (reports := await reports_of(run.resources, email)):
        return ToolResult(
            text=_("The staff directory names nobody who reports to you, and I can't show others' records.")
        )
    asked, at_once = set(name_words(run.goal)), asyncio.Semaphore(_REPORTS_AT_ONCE)
    reports.sort(key=lambda one: asked.isdisjoint(name_words(one.name or "")))

    async def line(report: Employee) -> str:
        async with at_once:
            facts = await _leave_of(system, report, run.today) if system else list(map(str, report.balances))
        started = [f"{_('Start date')}: {spell_day(report.start_date)}"] if report.start_date else []
        return ". ".join([report.name or report.email, *started, *facts])

    lines = await asyncio.gather(*map(line, reports[:_MOST_REPORTS]))
    shown = wording.at_most(_MOST_REPORTS, [*lines, *(one.email for one in reports[_MOST_REPORTS:])])
    source = _("From {system}.").format(system=system.name) if system else _("From the staff directory.")
    return ToolResult(text=wording.listing(_("Your direct reports:"), shown), data={SOURCE: source})


async def _leave_of(system: HrSystem, report: Employee, today: date) -> list[str]:
    if not (employee_id := await system.employee_id(report.email)):
        return [_("Not found in {system}").format(system=system.name)]
    standing = await standing_requests(records := OwnRecords(system, employee_id), today)
    waiting = [wording.with_status(one) for one in standing if one.status == "pending"]
    return [*await balance_lines(records, standing, today), *(waiting or [_("No request is waiting")])]


@tool("read", available=has_balances)
async def find_colleague(run: Run, name: str) -> ToolResult:
    """Use it for a colleague's manager, title, department and office. Do not use it for their leave."""
    staff, wanted = await everyone(run.resources), name_words(name)
    found = [
        one for one in staff if one.email == name.lower() or (wanted and name_key(one.name or "") == name_key(name))
    ]
    found = found or [one for one in staff if wanted and set(wanted) <= set(name_words(one.name or ""))]
    if not found:
        return ToolResult(text=_("The staff directory has nobody of that name."))
    lines = wording.at_most(_MOST_NAMESAKES, [_entry(one) for one in found])
    return ToolResult(text=wording.listing(_("In the staff directory:"), lines))


def _entry(colleague: Employee) -> str:
    facts = {
        _("Job title"): colleague.job_title,
        _("Department"): colleague.department,
        _("Location"): colleague.location,
        _("Manager"): colleague.manager_name or colleague.manager_email,
    }
    known = (f"{label}: {value or _('not recorded')}" for label, value in facts.items())
    return ". ".join([colleague.name or colleague.email, *known])


async def name_in(resources: Resources, text: str) -> str:
    """As much of one colleague's name as the text has."""
    words = set(name_words(text))
    held = ([word for word in name_words(one.name or "") if word in words] for one in await everyone(resources))
    longest: list[str] = max(held, key=len, default=[])
    return " ".join(longest)
