"""The tools that look up the traveller, the weather, fares and hotels, and that make a trip of what was chosen."""

import asyncio
from datetime import date, time, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from deskmate_domains.contract import Run, ToolError, ToolResult, tool
from deskmate_domains.tripmate import party, search, trips, wording
from deskmate_domains.tripmate.party import Colleague
from deskmate_domains.tripmate.providers import LIVE_SEARCH_SECONDS, TravelProviders
from deskmate_domains.tripmate.reports import Listing, Report, Weather, options_of, reports
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import N_, _
from deskmate_tools.travel.dates import TripDates
from deskmate_tools.travel.fares import FlightQuery
from deskmate_tools.travel.hotels import stays
from deskmate_tools.travel.itinerary import Itinerary, Journey, Lodging
from deskmate_tools.travel.options import Kind, Option, as_shown, is_comparison
from deskmate_tools.travel.trips import Trip, Trips
from deskmate_tools.travel.wishes import Cabin, Mode, Wishes

PlaceName = Annotated[str, Field(description="As the asker named it")]
# JSON Schema's own time format would have a model add seconds and an offset.
Clock = Annotated[
    time, AfterValidator(lambda at: at.replace(tzinfo=None)), WithJsonSchema({"type": "string", "description": "HH:MM"})
]
_MOST_DAYS = 14
_MOST_NIGHTS = 90
_DATE_FIELDS = {
    "getWeather": ("start_date", "end_date"),
    "getFlights": ("depart_date", "return_date"),
    "getHotels": ("check_in", "check_out"),
}


def date_arguments(tool: str, dates: TripDates | None) -> dict[str, Any]:
    if not dates:
        return {}
    start, end = _DATE_FIELDS[tool]
    return {start: str(dates.start), end: dates.end and str(dates.end), "dates_assumed": dates.assumed}


@tool("read", name="lookupTraveler")
async def lookup_traveller(run: Run, colleague: Colleague = None) -> ToolResult:
    """Get the traveller's name, home city and interests. Use it to pitch a trip, or to learn where they start from.
    Do not use it for weather alone."""
    who = await party.travelling(run, colleague)
    if (profile := who.profile) is None:
        raise ToolError(f"{who.name} has no traveller profile, so the home city is unknown.")
    facts = {"Name": profile.name, "Home city": profile.home_city, "Interests": profile.interests}
    if run.private and profile.budget:
        facts["Budget"] = str(profile.budget)
    return ToolResult(
        text=" ".join(f"{label}: {value or 'unknown'}." for label, value in facts.items()),
        private=run.private,
        data={"name": profile.name, "home_city": profile.home_city},
    )


@tool("read", name="getWeather")
async def get_weather(
    run: Run,
    place: PlaceName,
    start_date: date | None = None,
    end_date: date | None = None,
    dates_assumed: bool = False,
) -> ToolResult:
    """Get the day-by-day weather for a place. Use it to pitch a trip. Do not use it for fares alone."""
    source, reader = run.resources.shared(TravelProviders).weather, await party.of(run, run.asker.id)
    where, dates = await reader.place(place), party.trip_dates(run, start_date, end_date, dates_assumed)
    end, units = dates.end or dates.start, reader.profile.units if reader.profile else "metric"
    last_asked = min(end, dates.start + timedelta(_MOST_DAYS - 1))
    if not (days := await source.days(where, dates.start, last_asked)):
        missing = _("There is no forecast yet for {place}, {when}.").format(place=where.label, when=wording.when(dates))
        raise ToolError(" ".join([*wording.understood(where), missing]))
    remarks = {
        _("Typical days are a ten-year average, not a forecast."): any(day.typical for day in days),
        _("There is no forecast yet after {day}.").format(day=wording.day(days[-1].day)): days[-1].day < last_asked,
        _("Only the first {n} days are shown.").format(n=_MOST_DAYS): days[-1].day == last_asked < end,
    }
    weather = Weather(
        place=where.label,
        when=wording.when(dates),
        days=[f"{wording.short_day(day.day)}: {wording.weather_line(day, units)}" for day in days],
        summary=wording.weather_summary(days, units),
        high_celsius=max(day.high_celsius for day in days),
        remarks=[*wording.understood(where), *(remark for remark, applies in remarks.items() if applies)],
        credit=_(source.credit),
    )
    return Report(weather=weather).result(private=run.private)


@tool("read", name="getFlights", timeout=LIVE_SEARCH_SECONDS)
async def get_flights(
    run: Run,
    origin: PlaceName,
    destination: PlaceName,
    depart_date: date | None = None,
    return_date: date | None = None,
    dates_assumed: bool = False,
    cabin: Cabin | None = None,
    airline: Annotated[str, Field(pattern=r"^[\w .&'-]{1,40}$")] | None = None,
    max_stops: Annotated[int, Field(ge=0)] | None = None,
    depart_after: Clock | None = None,
    depart_before: Clock | None = None,
    arrive_before: Clock | None = None,
    mode: Mode | None = None,
    travellers: Annotated[int, Field(ge=1)] | None = None,
    colleague: Colleague = None,
) -> ToolResult:
    """Get numbered fares for one adult, by air, train or ferry. The origin is the place that the asker named, or else
    the home city: never guess it. Filter only as they asked. Use it once for each leg of a longer trip, with no return.
    Do not use it for weather alone."""
    who = await party.travelling(run, colleague)
    start, end = await who.place(origin), await who.place(destination)
    dates = party.trip_dates(run, depart_date, return_date, dates_assumed)
    times = {"depart_after": depart_after, "depart_before": depart_before, "arrive_before": arrive_before}
    wishes = Wishes(mode=mode, cabin=cabin, airline=airline, max_stops=max_stops, **times)
    query = FlightQuery(start, end, dates.start, dates.end, wishes)
    listing = await search.fares(run, who, query, dates, travellers or 1)
    result = Report(listings=[listing]).result(private=run.private)
    so_far = [*options_of([report for report in reports(run) if not report.recalled], "fare"), *listing.options]
    if is_comparison(so_far):  # The model must see the numbers that the card will show.
        own = [
            o for o in as_shown(so_far) if isinstance(o.item, Journey) and o.item.query.destination.label == end.label
        ]
        seen = Report(listings=[listing.model_copy(update={"options": own, "found": 0})]).result(private=run.private)
        result.text = f"{seen.text}\nThe asker sees only each place's cheapest fare, so mention no other."
    return result


@tool("read", name="getHotels")
async def get_hotels(
    run: Run,
    place: PlaceName,
    check_in: date | None = None,
    check_out: date | None = None,
    dates_assumed: bool = False,
    colleague: Colleague = None,
) -> ToolResult:
    """Get the company's hotels in a place, numbered. With no dates, for the chosen trip's. Use it for a hotel or the
    whole cost. Do not use it otherwise."""
    who = await party.travelling(run, colleague)
    where, trip = await who.place(place), await trips.current(run)
    if trip and not check_in and [one.label for one in trip.plan.destinations] == [where.label]:
        check_in, check_out = trip.plan.start, trip.plan.end
    dates = party.trip_dates(run, check_in, check_out, dates_assumed)
    if not dates.end or not 0 < (dates.end - dates.start).days <= _MOST_NIGHTS:
        raise BadInputError(_("Which nights do you need a hotel for? I price up to {n}.").format(n=_MOST_NIGHTS))
    table = await asyncio.to_thread(run.resources.shared(TravelProviders).hotel_rates)
    named = {"place": where.label, "when": wording.when(dates)}
    if not (found := stays(table, where, dates.start, dates.end)):
        raise ToolError(_("The company's table has no hotel rate for {place}, {when}.").format(**named))
    options = await search.of_lodgings(run, who, [Lodging(place=where, stay=stay) for stay in found])
    remarks = [
        *wording.understood(where),
        _("One room, at the company's rates. Availability is not checked."),
        *wording.exchange_note((option.price for option in options), who.currency),
    ]
    listing = Listing(
        heading=_("Hotels in {place}, {when}").format(**named), options=options, remarks=remarks, found=len(found)
    )
    return Report(listings=[listing]).result(private=run.private)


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
            home = await search.flights_home(run, who, out, Wishes(depart_after=home_after, depart_before=home_before))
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
