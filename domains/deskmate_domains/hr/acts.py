"""Requesting and withdrawing leave: what the asker sees first, the acts themselves, and the form."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from deskmate_domains.common.tools import reader_of
from deskmate_domains.contract import (
    Asker,
    Form,
    FormField,
    Proposal,
    Resources,
    Run,
    Submission,
    ToolError,
    ToolResult,
    tool,
)
from deskmate_domains.hr import wording
from deskmate_domains.hr.records import OwnRecords, has_hr_system, own_entry, own_records
from deskmate_domains.hr.sending import Sending
from deskmate_domains.hr.tools import YEAR
from deskmate_tools.countries import country_name
from deskmate_tools.dates import read_day
from deskmate_tools.errors import BadInputError
from deskmate_tools.handbook import Passage, Reader
from deskmate_tools.language import N_, _, ngettext
from deskmate_tools.people import sample
from deskmate_tools.people.employee import Balance, Employee, spell_amount, spell_day
from deskmate_tools.people.leave import InDoubtError, LeaveRequest, LeaveType, NewRequest, leave_words, other_names
from deskmate_tools.text import fold, keywords, sentences, shorten
from deskmate_tools.web import ServiceError
from deskmate_tools.working_days import Calendar, holiday_region

_RULES = (
    "Submit your request at least two weeks in advance.",
    "Give as much notice as possible.",
    "Notify your team at least one month before you take it.",
    "Ask your manager ten days before your first day off.",
    "Tell your manager as early as possible on the first day.",
)
_SAME_MEANING = 0.45
_PASSAGES = 6
_LONGEST = 400


def notice_rule(resources: Resources, reader: Reader, leave_type: str) -> tuple[str, Passage] | None:
    """A sentence, word for word, and its passage. Another kind of leave's rule would mislead, so the passage's
    heading or the sentence itself must name this kind."""
    names = other_names(leave_type)
    wanted = [words for name in names if (words := leave_words(name))]
    found = [
        (sentence, hit.passage)
        for hit in resources.handbook.index().search(", ".join(names), _PASSAGES, reader)
        for sentence in sentences(hit.passage.text)
        if any(words <= set(keywords(f"{hit.passage.section} {sentence}")) for words in wanted)
    ]
    scores = _likeness(resources, [sentence for sentence, _ in found]) if found else [0.0]
    if max(scores) < _SAME_MEANING:
        return None
    sentence, passage = found[scores.index(max(scores))]
    return shorten(sentence, _LONGEST), passage


def _likeness(resources: Resources, texts: Sequence[str]) -> list[float]:
    """How much each text reads like a rule about notice, from 0 to 1."""
    if embedder := resources.embedder:
        return [float(row.max()) for row in embedder.embed(texts) @ embedder.embed_fixed(_RULES).T]
    rules = [set(keywords(rule)) for rule in _RULES]
    return [max(len(rule & set(keywords(text))) / len(rule) for rule in rules) for text in texts]


async def propose_leave(run: Run, type: str, start_date: date, end_date: date, note: str | None = None) -> Proposal:  # noqa: A002
    _require_sensible(start_date, end_date, run.today)
    own, entry = await own_records(run), await own_entry(run)
    types, requests, balances, closed = await asyncio.gather(
        own.system.leave_types(),
        own.system.requests(own.employee_id, run.today - YEAR, end_date + YEAR),
        own.system.balances(own.employee_id, max(end_date, run.today)),
        _company_holidays(run, own, start_date, end_date),
    )
    kind = choose_type(type, types)
    if clash := next((one for one in requests if one.stands and one.start <= end_date and one.end >= start_date), None):
        raise ToolError(wording.overlap(clash))
    days, counting = await asyncio.to_thread(_working_days, run, entry, start_date, end_date, closed)
    dates = wording.period(start_date, end_date)
    if not days:
        raise ToolError(
            " ".join([_("You have no working day in this period: {dates}.").format(dates=dates), *counting])
        )
    costs = {day: kind.per_day[day.weekday()] for day in days}
    request = NewRequest(type=kind, start=start_date, end=end_date, days=costs, note=note or "")
    hours = f" ({spell_amount(request.amount, 'hours')})" if kind.unit == "hours" else ""
    lines = [
        _("Type: {leave}").format(leave=kind.name),
        _("Dates: {dates}").format(dates=dates),
        _("It starts in the past.") if start_date < run.today else "",
        _("Working days: {number}").format(number=len(days)) + hours,
        *counting,
        *_balance_afterwards(request, balances, requests),
        _("Your note: {note}").format(note=note) if note else "",
        _approval(run, own, kind, entry),
        *await asyncio.to_thread(_notice, run, request),
    ]
    return Proposal(
        where=own.system.name,
        text="\n".join(filter(None, lines)),
        button=_("Request leave"),
        data={"employee_id": own.employee_id, "request": request.model_dump(mode="json")},
    )


def choose_type(wanted: str, types: Sequence[LeaveType]) -> LeaveType:
    """The one with that name, with its words, or with another name for the same leave."""
    names = [leave_words(name) for name in other_names(wanted)]
    for matches in (
        [one for one in types if fold(one.name) == fold(wanted)],
        [one for one in types if leave_words(one.name) == names[0]],
        [one for one in types if leave_words(one.name) in names],
        [one for one in types if names[0] and names[0] <= leave_words(one.name)],
    ):
        if len(matches) == 1:
            return matches[0]
    raise BadInputError(_("Which kind of leave is it: {types}?").format(types=", ".join(one.name for one in types)))


def _require_sensible(start: date, end: date, today: date) -> None:
    if end < start:
        raise BadInputError(_("The last day is before the first. Which dates do you mean?"))
    if start < today - timedelta(92) or end > today + 2 * YEAR or end - start > YEAR:
        raise BadInputError(
            _("I can request up to a year, from three months ago to two years ahead. Which dates do you mean?")
        )


async def _company_holidays(run: Run, own: OwnRecords, start: date, end: date) -> dict[date, str]:
    if not run.resources.options.company_holidays:
        return {}
    try:
        absences = await own.system.absences(start, end)
    except ServiceError as error:
        if error.status != 403:  # The company has switched the feature off.
            raise
        return {}
    days = [start + timedelta(offset) for offset in range((end - start).days + 1)]
    return {day: one.name for one in absences if one.is_holiday for day in days if one.start <= day <= one.end}


def _working_days(
    run: Run, entry: Employee | None, start: date, end: date, closed: dict[date, str]
) -> tuple[list[date], list[str]]:
    """The days, and sentences on what was left out or assumed."""
    country = entry.country if entry and entry.country else run.person.country
    company = run.resources.country or (sample.REGION if entry is sample.EMPLOYEE else None)
    region = holiday_region(country, entry.region if entry else None, company)
    calendar = Calendar(region)
    off = closed | calendar.days_off(start, end, entry.work_days if entry else None)
    holidays = "; ".join(f"{name} ({spell_day(day)})" for day, name in sorted(off.items()) if name) or _("none")
    if region and calendar.knows_holidays:
        code, part = region[:2], region[3:]
        place = f"{country_name(code)}, {part}" if part else country_name(code)
        notes = [_("Holidays left out ({place}): {holidays}.").format(place=place, holidays=holidays)]
    else:
        notes = [_("I don't know your public holidays. Holidays left out: {holidays}.").format(holidays=holidays)]
    if not (entry and entry.work_days):
        notes.append(_("I assumed that you work a full week."))
    elif entry.work_days != list(range(5)):
        notes.append(_("I counted only your days: {pattern}.").format(pattern=entry.working_pattern))
    every_day = (start + timedelta(offset) for offset in range((end - start).days + 1))
    return [day for day in every_day if day not in off], notes


def _balance_afterwards(new: NewRequest, balances: Sequence[Balance], requests: Sequence[LeaveRequest]) -> list[str]:
    balance = next((one for one in balances if one.name == new.type.name), None)
    if not balance or balance.amount is None:
        return [_("Balance afterwards: you have no fixed allowance of this type.")]
    same = [one for one in requests if one.type_id == new.type.id and one.stands]
    pending = wording.total(one for one in same if one.status == "pending" and one.start <= balance.as_of)
    later = wording.total(one for one in same if one.start > balance.as_of)
    left = balance.amount - pending - new.amount
    return [
        _("Balance afterwards: {amount}").format(amount=spell_amount(left, balance.unit)),
        _("That counts {amount} waiting for approval.").format(amount=spell_amount(pending, balance.unit))
        if pending
        else "",
        _("That is before your later leave of {amount}.").format(amount=spell_amount(later, balance.unit))
        if later
        else "",
        _("This is more leave than you have.") if left < 0 else "",
    ]


def _approval(run: Run, own: OwnRecords, kind: LeaveType, entry: Employee | None) -> str:
    if kind.needs_approval is False or fold(kind.name) in map(fold, run.resources.options.leave_without_approval):
        return _("Approval: this type has no approval step, so it is booked at once.")
    manager = f" ({entry.manager_name})" if entry and entry.manager_name else ""
    asked = _("Approval: it goes to your manager{name} as a request.").format(name=manager)
    unknown = _("If this type has no approval step in {system}, it is booked at once.").format(system=own.system.name)
    return asked if kind.needs_approval else f"{asked} {unknown}"


def _notice(run: Run, request: NewRequest) -> list[str]:
    if not (rule := notice_rule(run.resources, reader_of(run, run.person.country), request.type.name)):
        return []
    ahead = (request.start - run.today).days
    notice = ngettext("Your first day off is in {number} day.", "Your first day off is in {number} days.", ahead)
    quote = _("Notice, from the handbook ({heading}): “{rule}”").format(heading=rule[1].heading, rule=rule[0])
    return [quote, notice.format(number=ahead) if ahead > 0 else ""]


_SECONDS = 60
"""Enough to wait for an earlier try, send, and read back."""


@tool("act", personal=True, available=has_hr_system, propose=propose_leave, idempotent=True, timeout=_SECONDS)
async def request_leave(
    run: Run,
    type: str,  # noqa: A002
    start_date: date,
    end_date: date,
    note: Annotated[str | None, Field(max_length=1000)] = None,
) -> ToolResult:
    """Use it to book leave: it shows the days, balance and notice to confirm. Do not use it for half days."""
    own = await _still_theirs(run)
    request, is_new = await Sending(run, own, NewRequest.model_validate(run.proposal.data["request"])).send_once()
    if not is_new:
        return ToolResult(text=wording.overlap(request))
    done = _("Your request is in {system}. {request}.")
    return ToolResult(text=done.format(system=own.system.name, request=wording.with_status(request)))


async def _propose_withdrawal(run: Run, start_date: date | None = None) -> Proposal:
    own = await own_records(run)
    first, last = (start_date, start_date) if start_date else (run.today - YEAR, run.today + 2 * YEAR)
    standing = [one for one in await own.system.requests(own.employee_id, first, last) if one.stands]
    pending = [one for one in standing if one.status == "pending"]
    if len(pending) > 1:
        raise BadInputError(
            _("Which request do you mean? {requests}.").format(requests="; ".join(map(wording.leave, pending)))
        )
    if not pending and standing and start_date:
        raise ToolError(_too_late(own, standing[0]))
    if not pending:
        raise ToolError(_("I found no such request of yours that is waiting for approval."))
    return Proposal(
        where=own.system.name,
        text=_("Withdraw this request: {request}").format(request=wording.leave(pending[0])),
        button=_("Withdraw"),
        data={"employee_id": own.employee_id, "request": pending[0].model_dump(mode="json")},
    )


@tool("act", personal=True, available=has_hr_system, propose=_propose_withdrawal, idempotent=True, timeout=_SECONDS)
async def withdraw_leave(run: Run, start_date: date | None = None) -> ToolResult:
    """Use it for a pending request. Do not use it for approved leave."""
    own, shown = await _still_theirs(run), LeaveRequest.model_validate(run.proposal.data["request"])

    async def read_back() -> LeaveRequest:
        for one in await own.system.requests(own.employee_id, shown.start, shown.end):
            if one.id == shown.id:
                return one
        return shown.model_copy(update={"status": "withdrawn"})  # Some systems delete it.

    if (request := await read_back()).status == "pending":
        try:
            await own.system.withdraw(request.id)
        except InDoubtError as error:
            if (await read_back()).status == "pending":
                raise ToolError(f"{error} {_('It is still waiting for approval. Please try again.')}") from None
        request = await read_back()
    if request.status == "approved":
        raise ToolError(_too_late(own, request))
    done = _("{system} now shows: {request}.")
    return ToolResult(text=done.format(system=own.system.name, request=wording.with_status(request)))


async def _still_theirs(run: Run) -> OwnRecords:
    own = await own_records(run)
    if (own.system.name, own.employee_id) != (run.proposal.where, run.proposal.data["employee_id"]):
        raise ToolError(_("Your record in the HR system has changed since I proposed this, so nothing was sent."))
    return own


def _too_late(own: OwnRecords, request: LeaveRequest) -> str:
    advice = _("{request}. I can only withdraw a request that is still waiting, so cancel this one in {system}.")
    return advice.format(request=wording.with_status(request), system=own.system.name)


def _submit(_resources: Resources, asker: Asker, values: Mapping[str, str]) -> Submission:
    today = datetime.now(ZoneInfo(asker.timezone)).date()
    days: dict[str, date] = {}
    errors = {}
    for name in ("start_date", "end_date") if values["end_date"].strip() else ("start_date",):
        try:
            days[name] = read_day(values[name], today)
        except ToolError as error:
            errors[name] = str(error)
    if errors:
        return Submission(errors=errors)
    start, end = days["start_date"], days.get("end_date", days["start_date"])
    if end < start:
        return Submission(errors={"end_date": _("The last day is before the first. Which dates do you mean?")})
    return Submission(
        goal=f"{_('Request leave')}: {values['type']}, {wording.period(start, end)}",
        tool=request_leave.name,
        arguments={
            "type": values["type"],
            "start_date": str(start),
            "end_date": str(end),
            "note": values["note"] or None,
        },
    )


LEAVE_FORM = Form(
    title=N_("Request leave"),
    button=N_("Continue"),
    fields=[
        FormField("type", N_("Kind of leave"), required=True),
        FormField("start_date", N_("First day"), N_("Such as 2030-03-25."), required=True),
        FormField("end_date", N_("Last day"), N_("Leave it empty for a single day.")),
        FormField("note", N_("Note for your manager")),
    ],
    submit=_submit,
)
