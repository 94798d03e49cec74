"""What a request for leave costs, and how that is put to the asker."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel

from deskmate_domains.common.tools import reader_of
from deskmate_domains.contract import Choice, Proposal, Resources, Run, ToolError
from deskmate_domains.hr import wording
from deskmate_domains.hr.calendar import ask_for, caveat, form_for, own_calendar
from deskmate_domains.hr.managers import decided_in_slack
from deskmate_domains.hr.records import OwnRecords, own_entry, own_records
from deskmate_domains.hr.tools import YEAR, request_to_change
from deskmate_tools.errors import BadInputError
from deskmate_tools.handbook import Passage, Reader
from deskmate_tools.language import N_, _, ngettext
from deskmate_tools.people.employee import Balance, Employee, spell_amount, spell_day
from deskmate_tools.people.leave import LeaveRequest, LeaveType, NewRequest, leave_words, other_names
from deskmate_tools.text import fold, keywords, sentences, shorten
from deskmate_tools.working_days import Calendar, days_from
from deskmate_tools.working_week import read_week, spell_weekdays

REQUEST_LEAVE = "request_leave"
HalfDay = Literal["morning", "afternoon"]
PARTS: dict[HalfDay | None, str] = {None: N_("Whole days"), "morning": N_("Morning"), "afternoon": N_("Afternoon")}
_LONGEST_FIELD = 200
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


class Wish(BaseModel):
    """The arguments of a request."""

    type: str
    start_date: date
    end_date: date
    note: str | None = None
    only_dates: list[date] | None = None
    half_day: HalfDay | None = None
    hours: float | None = None
    replaces: date | None = None
    worked_dates: list[date] | None = None
    """Those that the asker says they would work, whatever their calendar says. Only a form gives them."""

    @property
    def days(self) -> list[date]:
        return sorted(set(self.only_dates)) if self.only_dates else days_from(self.start_date, self.end_date)

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


async def propose_leave(run: Run, **arguments: Any) -> Proposal:
    wish = Wish(**arguments)
    require_sensible(wish, run.today)
    first, last = wish.days[0], wish.days[-1]
    own, entry = await own_records(run.resources, run.asker), await own_entry(run.resources, run.asker)
    old = await request_to_change(own, wish.replaces, run.today) if wish.replaces else None
    types, requests, balances, calendar = await asyncio.gather(
        own.system.leave_types(),
        own.system.requests(own.employee_id, run.today - YEAR, run.today + 3 * YEAR),
        own.system.balances(own.employee_id, max(last, run.today, old.end if old else last)),
        own_calendar(run, first, last),
    )
    kind = choose_type(wish.type, types)
    request, counting = await asyncio.to_thread(_count, run, wish, kind, calendar)
    request.replaces = old.id if old else None
    if clash := next((one for one in requests if one.clashes_with(request)), None):
        raise ToolError(wording.overlap(clash))
    lines = [
        _("Type: {leave}").format(leave=kind.name),
        _dates(wish, request, run.today),
        *counting,
        _("It replaces this, which is given up even if the new request is declined: {request}.").format(
            request=wording.with_status(old)
        )
        if old
        else "",
        _balance_afterwards(request, balances, requests),
        _("Your note: {note}").format(note=request.note) if wish.note else "",
        _approval(run, own, kind, entry),
        await asyncio.to_thread(_notice, run, request),
    ]
    return Proposal(
        where=own.system.name,
        text="\n".join(filter(None, lines)),
        button=_("Request leave"),
        choices=await asyncio.to_thread(_corrections, run, wish, kind, calendar, entry),
        data={
            "employee_id": own.employee_id,
            "request": request.model_dump(mode="json"),
            "replaced": old and old.model_dump(mode="json"),
        },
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


def require_sensible(wish: Wish, today: date) -> None:
    start, end = wish.start_date, wish.end_date
    if end < start:
        raise BadInputError(_("The last day is before the first. Which dates do you mean?"))
    if start < today - timedelta(92) or end > today + 2 * YEAR or end - start > YEAR:
        raise BadInputError(
            _("I can request up to a year, from three months ago to two years ahead. Which dates do you mean?")
        )
    if not all(start <= day <= end for day in wish.days):
        raise BadInputError(_("Some of those days are outside the period. Which dates do you mean?"))
    if wish.half_day and wish.hours:
        raise BadInputError(_("Is it half a day, or a number of hours?"))


def _count(run: Run, wish: Wish, kind: LeaveType, calendar: Calendar) -> tuple[NewRequest, list[str]]:
    """The request, and lines on how it was counted."""
    stated = set(wish.worked_dates or ())
    open_days = [day for day in wish.days if day not in stated]
    if fact := _missing_fact(wish, kind, calendar, open_days):
        raise ask_for(fact, calendar, run, REQUEST_LEAVE, wish.arguments)
    first, last = wish.days[0], wish.days[-1]
    remarks = [_week(calendar), _left_out(calendar, open_days), caveat(calendar, first, last)]
    if not (days := [day for day in wish.days if day in stated or calendar.works(day)]):
        nothing = _("You have no working day in this period: {dates}.").format(dates=wording.period(first, last))
        raise ToolError(" ".join(filter(None, [nothing, *remarks])))
    request = NewRequest(
        type=kind,
        start=days[0] if wish.only_dates else first,
        end=days[-1] if wish.only_dates else last,
        days={day: _cost(day, wish, kind, calendar) for day in days},
        # HR systems take an amount, and have no place for which half it is.
        note=". ".join(filter(None, [wish.half_day and _(PARTS[wish.half_day]), wish.note])),
    )
    total = _("Working days: {number}").format(number=len(days))
    if kind.unit == "hours":
        total += f" ({spell_amount(request.amount, 'hours')})"
    elif request.amount != len(days):
        total = _("Leave taken: {amount}").format(amount=spell_amount(request.amount, "days"))
    week = calendar.week
    is_assumed = kind.unit == "hours" and not (wish.hours or week.hours or week.weekly_hours)
    return request, [total, " ".join(filter(None, [*remarks, _assumed_hours(week.share) if is_assumed else ""]))]


def _missing_fact(wish: Wish, kind: LeaveType, calendar: Calendar, days: Sequence[date]) -> str | None:
    """The first thing that is unknown and would change the amount."""
    needs_hours = not wish.hours if kind.unit == "hours" else bool(wish.hours)
    # Nobody picks out a weekday to take off that they have off anyway.
    are_picked = (wish.only_dates or len(wish.days) == 1) and all(map(calendar.in_week, days))
    if not calendar.week.is_known and (needs_hours or (days and not are_picked)):
        return "week"
    if calendar.in_doubt(filter(calendar.in_week, days)):
        return "region" if calendar.country else "country"
    return "weekly_hours" if needs_hours and kind.unit == "hours" and calendar.week.lacks_hours else None


def _cost(day: date, wish: Wish, kind: LeaveType, calendar: Calendar) -> Decimal:
    length = calendar.week.hours_on(day.weekday(), kind.per_day if kind.unit == "hours" else None)
    whole = length if length and kind.unit == "hours" else kind.per_day[day.weekday()]
    if not wish.hours:
        return whole / 2 if wish.half_day else whole
    hours = round(Decimal(str(wish.hours)), 2)
    if not length:
        raise BadInputError(_("{leave} is counted in days. Is it a whole day or half a day?").format(leave=kind.name))
    if hours > length or not hours:
        question = _("Your working day has {amount}. How many hours do you want off on each day?")
        raise BadInputError(question.format(amount=spell_amount(length, "hours")))
    return round(whole * hours / length, 2)


def _dates(wish: Wish, request: NewRequest, today: date) -> str:
    periods = _stretches(request.days) if wish.only_dates else [(request.start, request.end)]
    text = _("Dates: {dates}").format(dates="; ".join(wording.period(*one) for one in periods))
    part = wish.half_day and _(PARTS[wish.half_day])
    if wish.hours:
        part = _("{amount} a day").format(amount=spell_amount(Decimal(str(wish.hours)), "hours"))
    text += f" ({part})" if part else ""
    return f"{text}. {_('It starts in the past.')}" if request.start < today else text


def _stretches(days: Collection[date]) -> list[tuple[date, date]]:
    """The first and last day of each run of days."""
    firsts = sorted(day for day in days if day - timedelta(1) not in days)
    return list(zip(firsts, sorted(day for day in days if day + timedelta(1) not in days), strict=True))


def _week(calendar: Calendar) -> str:
    if not calendar.week.is_known:
        return ""
    text = _("You work {days}.") if calendar.week.days else _("I assumed that you work {days}.")
    return text.format(days=spell_weekdays(calendar.weekdays))


def _assumed_hours(share: Decimal | None) -> str:
    if share and share < 1:
        return _("I assumed {number}% of the company's usual hours.").format(number=f"{(100 * share).normalize():f}")
    return _("I assumed the company's usual hours.")


def _left_out(calendar: Calendar, days: Sequence[date]) -> str:
    if not (found := calendar.holidays(filter(calendar.in_week, days))):
        return _("No holiday ({place}) is on these days.").format(place=calendar.place) if calendar.place else ""
    named = "; ".join(f"{name} ({spell_day(day)})" for day, name in found.items())
    text = _("Holidays left out ({place}): {holidays}.") if calendar.place else _("Holidays left out: {holidays}.")
    return text.format(place=calendar.place, holidays=named)


def _balance_afterwards(new: NewRequest, balances: Sequence[Balance], requests: Sequence[LeaveRequest]) -> str:
    balance = next((one for one in balances if one.name == new.type.name), None)
    if not balance or balance.amount is None:
        return _("Balance afterwards: you have no fixed allowance of this type.")
    same = [one for one in requests if one.type_id == new.type.id and one.stands]
    old = next((one for one in same if one.id == new.replaces), None)
    same = [one for one in same if one is not old]
    pending = wording.total(one for one in same if one.status == "pending" and one.start <= balance.as_of)
    later = wording.total(one for one in same if one.start > balance.as_of)
    given_back = old.amount if old and old.status == "approved" else 0
    left = balance.amount + given_back - pending - new.amount
    parts = [
        (True, _("Balance afterwards: {amount}") + ".", left),
        (pending, _("That counts {amount} waiting for approval."), pending),
        (later, _("That is before your later leave of {amount}."), later),
        (left < 0, _("This is more leave than you have."), left),
    ]
    return " ".join(text.format(amount=spell_amount(amount, balance.unit)) for holds, text, amount in parts if holds)


def _approval(run: Run, own: OwnRecords, kind: LeaveType, entry: Employee | None) -> str:
    if kind.needs_approval is False or fold(kind.name) in map(fold, run.resources.options.leave_without_approval):
        return _("Approval: this type has no approval step, so it is booked at once.")
    manager = f" ({entry.manager_name})" if entry and entry.manager_name else ""
    asked = _("Approval: it goes to your manager{name} as a request.").format(name=manager)
    if decided_in_slack(run.resources, entry):
        asked += f" {_('They get it in Slack, with your note and your balance.')}"
    unknown = _("If this type has no approval step in {system}, it is booked at once.").format(system=own.system.name)
    return asked if kind.needs_approval else f"{asked} {unknown}"


def _notice(run: Run, request: NewRequest) -> str:
    if not (rule := notice_rule(run.resources, reader_of(run, run.person.country), request.type.name)):
        return ""
    ahead = (request.start - run.today).days
    notice = ngettext("Your first day off is in {number} day.", "Your first day off is in {number} days.", ahead)
    quote = _("Notice, from the handbook ({heading}): “{rule}”").format(heading=rule[1].heading, rule=rule[0])
    return f"{quote} {notice.format(number=ahead)}" if ahead > 0 else quote


def _corrections(run: Run, wish: Wish, kind: LeaveType, calendar: Calendar, entry: Employee | None) -> list[Choice]:
    """The form for the days, and one for each answer of the asker's own that the count rests on."""
    stated = set(wish.worked_dates or ())
    periods = [(day, day) for day in stated] + _stretches(set(wish.days) - stated)
    # A date on its own always counts, so one that was left out is not offered.
    shown = [one for one in sorted(periods) if one[0] < one[1] or one[0] in stated or calendar.works(one[0])]
    days = ", ".join(str(first) if first == last else f"{first} – {last}" for first, last in shown)
    values = {
        "type": kind.name,
        "days": days if len(days) <= _LONGEST_FIELD else "",
        "part": PARTS[wish.half_day],
        "hours": f"{wish.hours:g}" if wish.hours else "",
        "note": wish.note or "",
        "replaces": str(wish.replaces or ""),
    }
    label, told, week = _("Change the days"), run.person, calendar.week
    used = [
        ("country", _("Change my country"), not (entry and entry.country) and told.country),
        ("region", _("Change my region"), told.region and told.region == calendar.region),
        ("week", _("Change my week"), told.week and read_week(told.week).days == week.days),
        ("weekly_hours", _("Change my hours"), told.weekly_hours and Decimal(told.weekly_hours) == week.weekly_hours),
    ]
    return [
        Choice(label=label, message=label, form="days", values=values),
        *(
            form_for(fact, text, calendar, run, REQUEST_LEAVE, wish.arguments)
            for fact, text, is_used in used
            if is_used
        ),
    ]
