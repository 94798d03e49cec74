"""The tools that turn options into a trip, and that show trips."""

import asyncio
from datetime import timedelta
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from deskmate_domains.contract import Run, ToolError, ToolResult, tool
from deskmate_domains.tripmate import fare_search, party, trips
from deskmate_domains.tripmate.providers import LIVE_SEARCH_SECONDS
from deskmate_domains.tripmate.reports import Listing, Report
from deskmate_domains.tripmate.tools import Clock
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import N_, _
from deskmate_tools.travel.itinerary import Itinerary, Journey
from deskmate_tools.travel.options import Kind, Option
from deskmate_tools.travel.trips import Trip, Trips
from deskmate_tools.travel.wishes import Wishes

Number = Annotated[int, Field(ge=1)]
_LISTS: dict[Kind, str] = {
    "fare": N_("Fares last shown"),
    "flight_home": N_("Flights home last shown"),
    "hotel": N_("Hotels last shown"),
}
_SAME_TRIP = timedelta(14)
_MOST_TRIPS = 10


@tool("read", name="chooseOption", timeout=LIVE_SEARCH_SECONDS)
async def choose_option(
    run: Run,
    option: Annotated[int, Field(ge=1, description="In the last list, whatever it was of")] | None = None,
    fare: Number | None = None,
    flight_home: Number | None = None,
    hotel: Number | None = None,
    home_after: Clock | None = None,
    home_before: Clock | None = None,
    shown_in: SkipJsonSchema[str | None] = None,
) -> ToolResult:
    """Put numbered options into the trip, and get its total cost. Use it when the asker picks one. A live return fare
    then lists flights home, which the two times filter. Do not use it to choose for them."""
    numbers: dict[Kind, int | None] = {"fare": fare, "flight_home": flight_home, "hotel": hotel}
    if option:
        numbers[await trips.last_listed(run)] = option
    chosen = [await _option(run, kind, number, shown_in) for kind, number in numbers.items() if number]
    if not chosen:
        raise BadInputError(_("Which option do you choose?"))
    who, report = await party.of(run, chosen[0].traveller_id), Report()
    items = [option.item for option in chosen]
    if isinstance(out := items[0], Journey) and out.fare.home_token and not out.home:
        try:
            home = await fare_search.flights_home(
                run, who, out, Wishes(depart_after=home_after, depart_before=home_before)
            )
        except ToolError as error:
            report.remarks.append(_("I could not get the flights home. {why}").format(why=error))
        else:
            report.listings.append(home)
    alone = trips.with_items(Itinerary(), items)
    trip = await trips.current(run)
    if not (trip and trip.traveller_id == who.id and _goes_on(run, trip, trips.with_items(trip.plan, items), alone)):
        trip = trips.new(run, who)
    report.trip = await trips.replan(run, who, trip, trips.with_items(trip.plan, items))
    if trip.status in ("waiting", "approved") and report.trip.status == "planned":
        report.remarks.append(_("The trip has changed, so it needs approval again."))
    return report.result(private=run.private)


@tool("read", name="showTrip")
async def show_trip(run: Run) -> ToolResult:
    """Get this thread's trip, and the numbered options that the asker last saw. Use it when they refer to those by
    anything but a number. Do not use it on a first message."""
    report = Report(trip=await trips.current(run), recalled=True)
    for kind, heading in _LISTS.items():
        if options := await trips.shown(run, kind):
            routes = dict.fromkeys(map(trips.describe, options))
            report.listings.append(Listing(heading=f"{_(heading)}: {'; '.join(routes)}", options=options, remarks=[]))
    if not report.trip and not report.listings:
        raise ToolError(_("Nothing has been looked up or chosen in this thread."))
    return report.result(private=run.private)


@tool("read", name="myTrips")
async def my_trips(run: Run) -> ToolResult:
    """List the asker's trips, and those that await their decision. Use it for a trip's status. Do not use it to
    plan."""
    own = await asyncio.to_thread(Trips(run.resources.database).of, run.asker.id)
    waiting = await asyncio.to_thread(trips.waiting_for, run.resources, run.asker)
    lists = {_("Your trips"): own[:_MOST_TRIPS], _("Waiting for your decision"): waiting[:_MOST_TRIPS]}
    report = Report(trip_lists={heading: found for heading, found in lists.items() if found})
    if not run.private:
        report.for_asker_only, report.remarks = True, [_("Your trips are listed in a note that only you can see.")]
        report.trip = await trips.current(run)
    elif not own:
        report.remarks.append(_("You have no trips on record."))
    elif len(own) > _MOST_TRIPS:
        report.remarks.append(_("These are the latest {n} of {all}.").format(n=_MOST_TRIPS, all=len(own)))
    return report.result(private=run.private)


async def _option(run: Run, kind: Kind, number: int, shown_in: str | None) -> Option:
    if not (options := await trips.shown(run, kind, shown_in)):
        raise BadInputError(_("I have no such list to choose from here. Where and when do you want to go?"))
    option = next((option for option in options if option.number == number), None)
    if option is None:
        raise BadInputError(_("The list has options 1 to {n}. Which do you choose?").format(n=len(options)))
    if (trips.with_items(Itinerary(), [option.item]).start or run.today) < run.today:
        raise BadInputError(_("That date has passed. Which dates do you mean?"))
    return option


def _goes_on(run: Run, trip: Trip, changed: Itinerary, alone: Itinerary) -> bool:
    """Whether a choice changes this trip, or starts another. A sent trip is never replaced by one to elsewhere."""
    if trip.status == "cancelled" or not (trip.plan.start and trip.plan.end and alone.start):
        return False
    if trip.status == "planned" and trip.thread == run.thread:
        return True
    near_in_time = trip.plan.start - _SAME_TRIP <= alone.start <= trip.plan.end + _SAME_TRIP
    return (
        trip.plan.shares_a_stop(changed)
        and changed.shares_a_stop(alone, or_home=True)
        and (near_in_time or trip.thread == run.thread)
    )
