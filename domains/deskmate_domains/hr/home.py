"""HR's part of the App Home: a person's leave, and all that is held about them."""

import asyncio
from datetime import UTC, datetime

from deskmate_domains.contract import Asker, HomeSection, Resources, ToolError
from deskmate_domains.hr import wording
from deskmate_domains.hr.directory import has_directory
from deskmate_domains.hr.forms import request_button, today_of
from deskmate_domains.hr.records import has_hr_system, own_records
from deskmate_domains.hr.tools import balance_lines, standing_requests
from deskmate_tools.countries import country_name
from deskmate_tools.language import _
from deskmate_tools.people.person import People
from deskmate_tools.regions import region_name
from deskmate_tools.text import literal
from deskmate_tools.working_week import read_week, spell_weekdays

_SECONDS = 8
_NEXT_SHOWN = 3


async def home(resources: Resources, asker: Asker) -> list[HomeSection]:
    leave = [await _leave(resources, asker)] if has_hr_system(resources) else []
    return [*leave, *await asyncio.to_thread(_what_is_held, resources, asker)]


async def _leave(resources: Resources, asker: Asker) -> HomeSection:
    title, today = _("Your leave"), today_of(asker)
    try:
        async with asyncio.timeout(_SECONDS):
            own = await own_records(resources, asker)
            types, standing = await asyncio.gather(own.system.leave_types(), standing_requests(own, today))
            balances = await balance_lines(own, standing, today)
    except (ToolError, TimeoutError) as error:
        return HomeSection(title, literal(f"{_('I cannot show your leave just now.')} {error}".strip()))
    coming = [wording.with_status(one) for one in standing if one.end >= today][:_NEXT_SHOWN]
    parts = [
        wording.listing(_("Your leave balances:"), map(literal, balances)) if balances else "",
        wording.listing(_("Your next leave:"), map(literal, coming)) if coming else _("You have no leave coming up."),
    ]
    return HomeSection(title, "\n\n".join(filter(None, parts)), choices=[request_button([one.name for one in types])])


def _what_is_held(resources: Resources, asker: Asker) -> list[HomeSection]:
    """All that is held about the person, apart from their conversations."""
    people = People(resources.database, sample=resources.sample)
    entry, person = people.entry(asker.email), people.find(asker.id, asker.email)
    lines = []
    if entry:
        facts = entry.facts(datetime.now(UTC).date())
        lines = [", ".join(filter(None, [entry.name, entry.email])), *facts, *map(str, entry.balances)]
    if person.country and not (entry and entry.country):
        lines.append(_("Country, as you told me: {country}").format(country=country_name(person.country)))
    if person.region:
        lines.append(_("Region, as you told me: {region}").format(region=region_name(person.region)))
    if person.week:
        lines.append(
            _("Working days, as you told me: {days}").format(days=spell_weekdays(read_week(person.week).days or ()))
        )
    if person.weekly_hours:
        lines.append(_("Hours a week, as you told me: {number}").format(number=person.weekly_hours))
    if not (lines or has_directory(resources.database)):
        return []
    text = "\n".join(f"- {literal(line)}" for line in lines) or _("You are not in the staff directory.")
    hint = _("In a channel I use only your country and your holidays. The People team can correct the directory.")
    return [HomeSection(_("What I know about you"), text, hint)]
