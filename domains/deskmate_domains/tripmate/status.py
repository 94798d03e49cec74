"""The tools that show trips: the thread's, the asker's, and those of others that they have a part in."""

import asyncio
from datetime import date

from deskmate_domains.contract import Asker, Resources, Run, ToolError, ToolResult, tool
from deskmate_domains.tripmate import trips, wording
from deskmate_domains.tripmate.reports import Listing, Report
from deskmate_tools.language import N_, _
from deskmate_tools.travel.money import add_up
from deskmate_tools.travel.options import Kind, Option
from deskmate_tools.travel.trips import GOING_AHEAD, Trip, Trips

_LISTS: dict[Kind, str] = {
    "fare": N_("Fares last shown"),
    "flight_home": N_("Flights home last shown"),
    "hotel": N_("Hotels last shown"),
}
_MOST_TRIPS = 20


@tool("read", name="showTrip")
async def show_trip(run: Run) -> ToolResult:
    """Get this thread's trip, and the numbered options that the asker last saw. Use it when they refer to those by
    anything but a number. Do not use it on a first message."""
    report = Report(trip=await trips.current(run), recalled=True)
    for kind, heading in _LISTS.items():
        if options := await trips.shown(run, kind):
            routes = dict.fromkeys(map(_route, options))
            report.listings.append(Listing(heading=f"{_(heading)}: {'; '.join(routes)}", options=options, remarks=[]))
    if not report.trip and not report.listings:
        raise ToolError(_("Nothing has been looked up or chosen in this thread."))
    return report.result(private=run.private)


@tool("read", name="myTrips")
async def my_trips(run: Run, start_date: date | None = None, end_date: date | None = None) -> ToolResult:
    """List the asker's trips, those that they approved or must decide, and for a travel coordinator everyone's, by the
    dates of travel. Use it for a status, or for who is where. Do not use it to plan."""
    lists = await asyncio.to_thread(_lists, run.resources, run.asker, start_date, end_date, run.today)
    report = Report(trip_lists={heading: found[:_MOST_TRIPS] for heading, found in lists.items() if found})
    if not run.private:
        report.for_asker_only, report.remarks = True, [_("Your trips are listed in a note that only you can see.")]
        report.trip = await trips.current(run)
    elif not report.trip_lists:
        none = _("I found no trip of yours, and none of others that you may see, on those dates.")
        report.remarks.append(none if start_date or end_date else _("You have no trips on record."))
    some = _("{list}: these are {n} of {all}. Ask for fewer dates to see the rest.")
    cut = {heading: len(found) for heading, found in lists.items() if len(found) > _MOST_TRIPS and run.private}
    report.remarks += [some.format(list=heading, n=_MOST_TRIPS, all=number) for heading, number in cut.items()]
    return report.result(private=run.private)


def _lists(
    resources: Resources, asker: Asker, first: date | None, last: date | None, today: date
) -> dict[str, list[Trip]]:
    """By heading. With no dates, other people's trips are those that are not over."""
    store = Trips(resources.database)
    others = [t for t in store.listed(None, first or (None if last else today), last) if t.traveller_id != asker.id]
    others.sort(key=lambda trip: trip.plan.start or date.max)
    going = [trip for trip in others if trip.status in GOING_AHEAD]
    approved = [trip for trip in going if trip.request and trip.request.decided_by == asker.id]
    waiting = [
        trip
        for trip in store.listed("waiting", first, last)
        if asker.id not in (trip.user_id, trip.traveller_id)
        and (
            resources.options.approvers_channel in asker.channels
            or (asker.email and trip.requests[-1].manager_email == asker.email.lower())
        )
    ]
    is_coordinator = asker.id in resources.options.travel_coordinators
    return {
        _("Your trips"): [trip for trip in store.of(asker.id) if trip.is_between(first, last)],
        _("Waiting for your decision"): list(map(_as_others_see_it, waiting)),
        _("Approved by you, {total} in all").format(total=_sum(approved)): list(map(_as_others_see_it, approved)),
        _("Who travels"): list(map(_as_others_see_it, going if is_coordinator else [])),
    }


def _as_others_see_it(trip: Trip) -> Trip:
    return trip.model_copy(update={"draft": None})


def _sum(found: list[Trip]) -> str:
    return " + ".join(map(str, add_up(part for trip in found for part in trip.whole_cost(in_books=True)))) or "–"


def _route(option: Option) -> str:
    plan = trips.plan_of([option])
    if not (journey := option.journey):
        return f"{plan.destinations[0].local_label}, {wording.span(plan.start or date.min, plan.end)}"
    query = journey.query
    start, end = query.origin.local_label, query.destination.local_label
    if option.kind == "flight_home" and query.back:
        return f"{end} → {start}, {wording.day(query.back)}"
    return f"{start} → {end}, {wording.span(query.depart, query.back)}"
