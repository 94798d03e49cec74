"""Whose trip this is, and when and where: what TripMate's tools share."""

import asyncio
import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from pydantic import Field

from deskmate_domains.contract import TERMINAL, Run, ToolError
from deskmate_domains.tripmate.providers import TravelProviders
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.travel import dates, places
from deskmate_tools.travel.dates import TripDates
from deskmate_tools.travel.options import Scope
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.travellers import Traveller, currency_of

Colleague = Annotated[str | None, Field(pattern=r"^@?[UW][A-Z0-9]+$")]


@dataclass(frozen=True)
class Party:
    """The one who travels."""

    id: str
    name: str
    profile: Traveller | None
    """A colleague's has no budget: that is theirs alone."""
    country: str | None
    currency: str | None

    async def place(self, name: str) -> Place:
        return await asyncio.to_thread(places.resolve, name, self.country)


async def travelling(run: Run, colleague: str | None = None) -> Party:
    """The asker, unless this call or an earlier one of the run names a colleague, which only a coordinator may."""
    earlier = (call.args.get("colleague") for call in reversed(run.calls) if call.outcome == "ok")
    member = str(colleague or next(filter(None, earlier), run.asker.id)).removeprefix("@")
    if member != run.asker.id and not any(member in re.findall(r"\w+", text) for text in said(run)):
        require_coordinator(run)
        raise BadInputError(_("Which colleague is the trip for? Mention them with @."))
    return await of(run, member)


async def of(run: Run, member: str) -> Party:
    providers = run.resources.shared(TravelProviders)
    if member == run.asker.id:
        profile = await asyncio.to_thread(providers.profile, member, run.asker.email)
        name = profile.name if profile and member == TERMINAL else run.asker.name
        country = (profile and profile.country) or run.person.country
        return Party(member, name, profile, country, (profile and profile.currency) or currency_of(country))
    require_coordinator(run)
    if not (profile := await asyncio.to_thread(providers.profile, member)):
        return Party(member, f"@{member}", None, None, None)
    profile = profile.model_copy(update={"budget": None})
    return Party(member, profile.name, profile, profile.country, profile.currency)


def require_coordinator(run: Run) -> None:
    if run.asker.id not in run.resources.options.travel_coordinators:
        raise ToolError(_("Only travel coordinators can plan a trip for a colleague."))


def scope(run: Run) -> Scope:
    spoke_of_travel = any(earlier.domain == "travel" for earlier in run.history)
    return Scope(run.asker.id, run.thread, run.private, continues_a_dm=run.private and spoke_of_travel)


def trip_dates(run: Run, start: date | None, end: date | None, assumed: bool) -> TripDates:
    """Those that were given, or else the next few days."""
    if start:
        return dates.checked(TripDates(start, end, assumed), run.today)
    tomorrow = run.today + timedelta(1)
    return dates.checked(
        TripDates(tomorrow, end or tomorrow + timedelta(dates.ASSUMED_NIGHTS), assumed=True), run.today
    )


def said(run: Run) -> list[str]:
    return [run.goal, *(earlier.question for earlier in run.history)]
