"""The asker's working calendar with the HR system's holidays in it, what is asked to complete it, and its tools."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

from deskmate_domains.common import tools
from deskmate_domains.common.asked_facts import ASKED_FACTS
from deskmate_domains.contract import (
    Asker,
    Choice,
    Form,
    FormField,
    NeedsAnswerError,
    Question,
    Resources,
    Run,
    Submission,
    ToolResult,
    tool,
)
from deskmate_domains.hr import wording
from deskmate_domains.hr.records import SampleSystem, hr_system
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import N_, _
from deskmate_tools.people.directory import Directory
from deskmate_tools.people.employee import spell_day
from deskmate_tools.people.person import People
from deskmate_tools.regions import parts_of, possible_regions, region_in, region_name
from deskmate_tools.text import shorten
from deskmate_tools.web import ServiceError
from deskmate_tools.working_days import Calendar, days_from

_YEAR = timedelta(365)
_MOST_OPTIONS = 100
"""In one of Slack's menus."""
_ELSEWHERE = N_("Somewhere else")
_FIELDS = {
    "country": FormField("country", N_("Country"), N_("Such as Ireland."), required=True),
    "region": FormField("region", N_("Region"), N_("Where you work, such as Scotland or Bavaria."), required=True),
    "week": FormField("week", N_("Days that you work"), N_("Such as Mon-Thu, or Mon, Wed, Fri."), required=True),
    "weekly_hours": FormField("weekly_hours", N_("Hours a week"), N_("Such as 20."), required=True),
}


async def own_calendar(run: Run, first: date, last: date) -> Calendar:
    """For that period. Whatever counts the asker's days or hours starts here."""
    wanted, system = run.resources.options.company_holidays, hr_system(run.resources)
    calendar, takes_one_list = await asyncio.to_thread(tools.calendar_of, run, isinstance(system, SampleSystem))
    if not (system and (takes_one_list if wanted is None else wanted)):
        return calendar
    try:
        absences = await system.absences(first, last)
    except ServiceError as error:
        if error.status != 403:  # The company has switched the feature off.
            raise
        return calendar
    closed = {day: shorten(one.name, 80) for one in absences if one.is_holiday for day in days_from(one.start, one.end)}
    return replace(calendar, company_holidays=closed)


calculate = tools.calculator_on(own_calendar)


def ask_for(fact: str, calendar: Calendar, run: Run, tool_name: str, arguments: Mapping[str, Any]) -> NeedsAnswerError:
    """The answer is kept, whether it is typed or given in the form, and the call is then made again."""
    question = Question(text=_(ASKED_FACTS[fact].question), wants=fact, tool=tool_name, arguments=dict(arguments))
    return NeedsAnswerError(question, [form_for(fact, _("Answer"), calendar, run, tool_name, arguments)])


def form_for(
    fact: str, label: str, calendar: Calendar, run: Run, tool_name: str, arguments: Mapping[str, Any]
) -> Choice:
    country = calendar.country or ""
    regions = possible_regions(country) if fact == "region" else ()
    names = [*sorted(region_name(one) for one in regions if one != country), *[_(_ELSEWHERE)] * (country in regions)]
    then = json.dumps({"goal": run.goal, "tool": tool_name, "arguments": arguments})
    options = {fact: names} if 0 < len(names) <= _MOST_OPTIONS else {}
    values = {"then": then, "in": country, "elsewhere": _(_ELSEWHERE)}
    return Choice(label=label, message=label, form=fact, values=values, options=options)


def _keep(fact: str, resources: Resources, asker: Asker, values: Mapping[str, str]) -> Submission:
    typed, country = values[fact].strip(), values["in"]
    if fact == "region" and parts_of(country):
        value = country if typed == values["elsewhere"] else region_in(country, typed)
    else:
        value = ASKED_FACTS[fact].exact(typed)
    if not value:
        return Submission(errors={fact: f"{_('I cannot read that.')} {_(_FIELDS[fact].hint)}"})
    People(resources.database).remember(asker.id, **{fact: value})
    return Submission(**json.loads(values["then"]))


FORMS = {
    fact: Form(title=N_("Your working calendar"), button=N_("Continue"), fields=[field], submit=partial(_keep, fact))
    for fact, field in _FIELDS.items()
}


def has_holidays(resources: Resources) -> bool:
    """Whether anything but the handbook can say which days are holidays."""
    company = resources.company
    known = company.region or company.offices or resources.sample or resources.options.hr_system
    return bool(known) or not Directory(resources.database).is_empty()


@tool("read", available=has_holidays)
async def holidays(run: Run, start_date: date | None = None, end_date: date | None = None) -> ToolResult:
    """Use it for the dates of the asker's public holidays. Do not use it for their leave."""
    first = start_date or min(run.today, end_date or run.today)
    last = end_date or first + _YEAR
    if not timedelta(0) <= last - first <= 2 * _YEAR + timedelta(1):
        raise BadInputError(_("I can show up to two years at a time. Which dates do you mean?"))
    calendar, days = await own_calendar(run, first, last), days_from(first, last)
    found, doubtful = await asyncio.to_thread(lambda: (calendar.holidays(days), calendar.in_doubt(days)))
    if not (calendar.region or found):
        period = {"start_date": str(first), "end_date": str(last)}
        raise await asyncio.to_thread(ask_for, "country", calendar, run, "holidays", period)
    unsure = _("{holiday}, depending on where you work")
    named = found | {day: unsure.format(holiday=name) for day, name in doubtful.items() if calendar.region}
    lines = [f"{spell_day(day, weekday=True)}: {name}" for day, name in sorted(named.items())]
    heading = _("Holidays, {period}:").format(period=wording.period(first, last))
    text = wording.listing(heading, lines) if lines else f"{heading} {_('none that I know of.')}"
    whose = caveat(calendar, first, last) or _("These are the holidays of: {place}.").format(place=calendar.place)
    return ToolResult(text=f"{text}\n\n{whose}")


def caveat(calendar: Calendar, first: date, last: date) -> str:
    """What the asker should know of holidays that may be missing."""
    years = [year for year in range(first.year, last.year + 1) if not calendar.has_own_list(year)]
    if not years:
        return ""
    if calendar.office_holidays:
        text = _("The list of holidays for {office} has none in {year} yet.")
        return text.format(office=calendar.office, year=years[0])
    if calendar.country in calendar.by_employer:
        return _("Only the company's own holidays are days off, and only those that I was given count here.")
    return "" if calendar.knows_holidays else _("I don't know your public holidays.")
