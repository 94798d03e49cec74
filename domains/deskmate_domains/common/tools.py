"""The handbook and the calculator, as tools."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import date, timedelta
from itertools import chain, zip_longest
from typing import Annotated

from pydantic import Field

from deskmate_domains.common.local_rules import is_in, with_local_rules
from deskmate_domains.contract import Computed, Person, Run, Tool, ToolError, ToolResult, tool
from deskmate_tools import calculator
from deskmate_tools.countries import country_code
from deskmate_tools.handbook import Handbook, Hit, Index, Reader, fitting
from deskmate_tools.people import sample
from deskmate_tools.people.calendars import Calendars
from deskmate_tools.people.person import People
from deskmate_tools.text import language_of
from deskmate_tools.working_days import Calendar, days_from
from deskmate_tools.working_week import Week, spell_weekdays

_PASSAGES = 12
_RESULT_LENGTH = 4000
_LATER_RESULT_LENGTH = 3000
"""A second search is aimed better, and mostly shows that there is nothing."""
_RIVAL = 0.8
"""A passage with this share of the best one's score may well be the answer instead."""
_OUTSIDER = 0.75
"""Below this share, a passage that is not among the first few is not worth its tokens."""
FIRST_FEW = 5
"""These are always shown, to the model and when quoting."""
_DECIDING_PASSAGES = 3
_MARGIN = timedelta(14)
_MOST_NAMED = 15
_SAME_SUBJECT = 0.4


@tool("read", uses_handbook=True)
async def search_documents(
    run: Run,
    query: Annotated[str, Field(min_length=1, max_length=20_000)],
    country: Annotated[str | None, Field(description="Only if not the asker's")] = None,
) -> ToolResult:
    """Search the handbook. Use it with a handbook's words. Do not use it for personal records."""
    return await asyncio.to_thread(_search, run, query, country)


def _search(run: Run, query: str, country: str | None) -> ToolResult:
    index = run.resources.handbook.index()
    code = None
    if index.countries:
        code = country_code(country) if country else run.person.country
        if country and not code:
            raise ToolError("That is no country that I know. Give its English name.")
    reader = reader_of(run, code)
    # A follow-up comes as the last line. It is also searched alone, in case the subject has changed.
    rankings = [index.search(text, _PASSAGES, reader) for text in dict.fromkeys([query, query.splitlines()[-1]])]
    rankings = [[*hits[:FIRST_FEW], *_close_to_best(hits, _OUTSIDER)[FIRST_FEW:]] for hits in rankings]
    merged = (hit.passage for hit in chain.from_iterable(zip_longest(*rankings)) if hit)
    passages = fitting(merged, _LATER_RESULT_LENGTH if run.passages else _RESULT_LENGTH)
    rivals = {hit.passage for hits in rankings for hit in _close_to_best(hits, _RIVAL)}
    differs = not code and any(
        _is_on_subject(hit, index, query)
        for hits in rankings
        for hit in _close_to_best(hits[:_DECIDING_PASSAGES], _RIVAL)
        if hit.passage.country
    )
    result = ToolResult(
        passages=passages,
        is_search=True,
        text="" if passages else "No passage matches.",
        names=[index.own_name] if index.own_name else [],
        data={"needs_country": differs, "contenders": sum(passage in rivals for passage in passages)},
    )
    return with_local_rules(result, run, index, reader, query)


def _is_on_subject(hit: Hit, index: Index, query: str) -> bool:
    """Clearly so. How alike two texts seem says nothing when they are in different languages."""
    is_near = hit.similarity >= _SAME_SUBJECT or not hit.similarity
    return is_near and is_in(query, language_of(hit.passage.text), index.languages)


def _close_to_best(hits: list[Hit], share: float) -> list[Hit]:
    return [hit for hit in hits if hit.score >= share * hits[0].score]


def reader_of(run: Run, country: str | None) -> Reader:
    """The asker as a reader of that country's pages. Their groups count only in private."""
    return Reader(run.asker.groups if run.private else frozenset(), country)


@tool("read", uses_handbook=True)
async def read_section(run: Run, passage: int) -> ToolResult:
    """Use it for the rest of a passage's section. Do not use it to search."""
    return await asyncio.to_thread(_read_section, run, passage)


def _read_section(run: Run, number: int) -> ToolResult:
    if not (passage := run.passages.get(number)):
        raise ToolError(f"There is no passage {number}. Give the number of one that you were shown.")
    # The search that found it has settled the country, which may be another than the asker's.
    section = run.resources.handbook.index().section(passage, reader_of(run, passage.country))
    if not section:
        raise ToolError(f"Passage {number} is not in the handbook now. Search again.")
    shown, at = set(run.passages.values()), section.index(passage)
    nearest = sorted(range(len(section)), key=lambda position: abs(position - at - 0.25))
    unread = list(dict.fromkeys(section[position] for position in nearest if section[position] not in shown))
    if not unread:
        return ToolResult(text="You have been shown the whole section.")
    chosen = fitting(unread, _RESULT_LENGTH)
    more = "The section has more. Read on from the first or last of these." if len(chosen) < len(unread) else ""
    return ToolResult(text=more, passages=sorted(chosen, key=section.index))


def calendar_of(run: Run, in_the_sample: bool) -> tuple[Calendar, bool]:
    """The asker's, and whether a company's list of holidays that names no place is theirs too. It blocks."""
    resources = run.resources
    entry = People(resources.database, sample=in_the_sample).entry(run.asker.email)
    if entry is sample.EMPLOYEE and (run.person.country or resources.country):  # Whoever tries it has said where.
        entry = sample.EMPLOYEE.model_copy(update={"location": None})
    calendars = Calendars(resources.database, resources.company)
    calendar = calendars.of(entry, run.person)
    return calendar if run.private else replace(calendar, week=Week()), calendars.takes_one_list(calendar)


def calculator_on(calendar_for: Callable[[Run, date, date], Awaitable[Calendar]]) -> Tool:
    """The calculator, given the way to the asker's calendar for a period."""

    @tool("read")
    async def calculate(run: Run, expression: str) -> ToolResult:
        """Use it for (12+3)*0.5, working_days('2030-01-07','2030-01-18') (inclusive, less holidays),
        add_working_days('2030-01-07',10), or likewise days_between (end minus start) and add_days.
        Do not use it with units."""
        result, calendar = await asyncio.to_thread(calculator.calculate, expression), Calendar()
        covered = (date.max, date.min)
        # Days off move the end of an addition, perhaps beyond the holidays that were fetched.
        while (days := sorted(chain(*result.periods))) and not covered[0] <= days[0] <= days[-1] <= covered[1]:
            covered = (max(days[0], date.min + _MARGIN) - _MARGIN, min(days[-1], date.max - _MARGIN) + _MARGIN)
            calendar = await calendar_for(run, *covered)
            result = await asyncio.to_thread(calculator.calculate, expression, calendar)
        return await asyncio.to_thread(_calculated, expression, result, calendar)

    return calculate


async def _without_an_hr_system(run: Run, _first: date, _last: date) -> Calendar:
    return (await asyncio.to_thread(calendar_of, run, run.resources.sample))[0]


calculate = calculator_on(_without_an_hr_system)


def _calculated(expression: str, result: calculator.Calculation, calendar: Calendar) -> ToolResult:
    value = f"{result.value:%A} {result.value}" if isinstance(result.value, date) else f"{result.value:f}"
    text = f"{expression} {'=' if result.exact else '≈'} {value}"
    days = sorted({day for period in result.periods for day in days_from(*period) if calendar.in_week(day)})
    return ToolResult(
        text=f"{text}. {_left_out(calendar, days)}" if result.periods else text,
        private=calendar.weekdays != replace(calendar, week=Week()).weekdays,
        computed=Computed(
            value=None if isinstance(result.value, date) else result.value,
            inputs=list(result.inputs),
            counts_days=result.counts_days,
        ),
    )


def _left_out(calendar: Calendar, days: list[date]) -> str:
    def named(holidays: dict[date, str]) -> str:
        return "; ".join(f"{name}, {day}" for day, name in list(holidays.items())[:_MOST_NAMED]) or "none"

    week = spell_weekdays(calendar.weekdays)
    notes = [
        f"Counted: {week}." if calendar.week.is_known else f"Counted: {week}, but the asker's own week is unknown."
    ]
    if (found := calendar.holidays(days)) or calendar.knows_holidays:
        notes.append(f"Holidays left out ({calendar.place or 'the company'}): {named(found)}.")
    if not all(calendar.has_own_list(day.year) for day in days):
        if calendar.country in calendar.by_employer:
            notes.append("There, only the company's own holidays are days off, and the handbook may list more.")
        elif not calendar.knows_holidays:
            notes.append("No public holidays are known for the asker's country.")
        elif doubtful := calendar.in_doubt(days):
            notes.append(f"The asker's region is unknown, so these regional holidays were counted: {named(doubtful)}.")
    return " ".join(notes)


def passages_on(subject: str, person: Person, handbook: Handbook, most: int) -> list[Hit]:
    """What the handbook has for this person, of all that anyone may read."""
    return handbook.index().search(subject, most, Reader(country=person.country))
