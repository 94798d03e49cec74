"""The tools that look up the traveller, the weather, fares and hotels."""

import asyncio
from datetime import date, time, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, Field, WithJsonSchema

from deskmate_domains.contract import Run, ToolError, ToolResult, tool
from deskmate_domains.tripmate import party, search, trips, wording
from deskmate_domains.tripmate.party import Colleague
from deskmate_domains.tripmate.providers import LIVE_SEARCH_SECONDS, TravelProviders
from deskmate_domains.tripmate.reports import Listing, Report, Weather, options_of, reports
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.travel.dates import TripDates
from deskmate_tools.travel.fares import FlightQuery
from deskmate_tools.travel.hotels import stays
from deskmate_tools.travel.itinerary import Journey, Lodging, days_between
from deskmate_tools.travel.nasa_power import MonthWeather
from deskmate_tools.travel.options import as_shown, is_comparison
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.wishes import Cabin, Mode, Wishes

PlaceName = Annotated[str, Field(description="As the asker named it")]
# JSON Schema's own time format would have a model add seconds and an offset.
Clock = Annotated[
    time, AfterValidator(lambda at: at.replace(tzinfo=None)), WithJsonSchema({"type": "string", "description": "HH:MM"})
]
Personal = Annotated[bool | None, Field(description="True for a holiday, false for work. Leave it out if unsure")]
Travellers = Annotated[int, Field(ge=1, le=1000)]
_MOST_DAYS = 14
MOST_NIGHTS = 90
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
        data={"name": profile.name, "home_city": profile.home_city, "budget": facts.get("Budget")},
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
    providers, reader = run.resources.shared(TravelProviders), await party.of(run, run.asker.id)
    where, dates = await reader.place(place), party.trip_dates(run, start_date, end_date, dates_assumed)
    end, units = dates.end or dates.start, reader.profile.units if reader.profile else "metric"
    last_asked = min(end, dates.start + timedelta(_MOST_DAYS - 1))
    days = await providers.weather.days(where, dates.start, last_asked)
    beyond = days_between(days[-1].day + timedelta(1) if days else dates.start, last_asked)
    months = await _typical_months(providers, where, beyond)
    named = {"place": where.local_label, "when": wording.when(dates)}
    if not (days or months):
        missing = _("There is no forecast yet for {place}, {when}.").format(**named)
        raise ToolError(" ".join([*wording.understood(where), missing]))
    remarks = {
        _("Typical days are a ten-year average, not a forecast."): any(day.typical for day in days),
        _("There is no forecast yet after {day}.").format(day=wording.day(days[-1].day) if days else ""): days
        and beyond,
        _("Typical weather is an average of earlier years, not a forecast."): months,
        _("Only the first {n} days are shown.").format(n=_MOST_DAYS): not beyond and last_asked < end,
    }
    typical = [wording.typical_month(day, month, units) for day, month in months.items()]
    sources = [*([providers.weather.credit] if days else []), *([providers.climate.credit] if months else [])]
    weather = Weather(
        **named,
        days=[*(f"{wording.short_day(day.day)}: {wording.weather_line(day, units)}" for day in days), *typical],
        summary=wording.weather_summary(days, units) if days else typical[0],
        remarks=[*wording.understood(where), *(remark for remark, applies in remarks.items() if applies)],
        credit=" ".join(map(_, sources)),
    )
    return Report(weather=weather).result(private=run.private)


async def _typical_months(providers: TravelProviders, place: Place, days: list[date]) -> dict[date, MonthWeather]:
    """By each month's first day. Without them, the forecast and the fares are still worth having."""
    try:
        found = {day: await providers.climate.month_of(place, day) for day in sorted({d.replace(day=1) for d in days})}
    except ToolError:
        return {}
    return {day: month for day, month in found.items() if month}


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
    home_after: Clock | None = None,
    home_before: Clock | None = None,
    travellers: Travellers | None = None,
    personal: Personal = None,
    colleague: Colleague = None,
) -> ToolResult:
    """Get numbered fares for one adult, by air, train or ferry. The origin is the place that the asker named, or else
    the home city: never guess it. Filter only as they asked. Use it once for each leg of a longer trip, with no return,
    and once for each origin of a group, with its travellers. Do not use it for weather alone."""
    who = await party.travelling(run, colleague)
    start, end = await who.place(origin), await who.place(destination)
    dates = party.trip_dates(run, depart_date, return_date, dates_assumed)
    times = {"depart_after": depart_after, "depart_before": depart_before, "arrive_before": arrive_before}
    wishes = Wishes(mode=mode, cabin=cabin, airline=airline, max_stops=max_stops, **times)
    query = FlightQuery(start, end, dates.start, dates.end, wishes)
    asked = search.Search(
        who,
        await trips.is_personal(run, who, end, personal),
        dates_assumed=dates.assumed,
        travellers=travellers or 1,
        home_wishes=Wishes(depart_after=home_after, depart_before=home_before),
    )
    listing = await search.fares(run, asked, query)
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
    personal: Personal = None,
    colleague: Colleague = None,
) -> ToolResult:
    """Get the company's hotels in a place, numbered. With no dates, for the chosen trip's. Use it for a hotel or the
    whole cost. Do not use it otherwise."""
    who = await party.travelling(run, colleague)
    where = await who.place(place)
    trip, asked = (
        await trips.going_to(run, where),
        search.Search(who, await trips.is_personal(run, who, where, personal)),
    )
    plan = trip.latest.plan if trip else trips.plan_of([])
    if not check_in and (nights := [night for night in plan.nights if plan.place_on(night).label == where.label]):
        check_in, check_out = nights[0], nights[-1] + timedelta(1)
    aboard = {night for journey in plan.journeys for leg in journey.legs for night in leg.nights_aboard}
    first = check_in
    while first in aboard and first and not plan.rooms_on(first):
        first += timedelta(1)
    dates = party.trip_dates(run, first, check_out, dates_assumed)
    if not dates.end or not 0 < (dates.end - dates.start).days <= MOST_NIGHTS:
        raise BadInputError(_("Which nights do you need a hotel for? I price up to {n}.").format(n=MOST_NIGHTS))
    table = await asyncio.to_thread(run.resources.shared(TravelProviders).hotel_rates)
    named = {"place": where.local_label, "when": wording.when(dates)}
    if not (found := stays(table, where, dates.start, dates.end)):
        raise ToolError(_("The company's table has no hotel rate for {place}, {when}.").format(**named))
    options = await search.of_lodgings(run, asked, [Lodging(place=where, stay=stay) for stay in found])
    remarks = [
        *wording.understood(where),
        *([_("A night on the way needs no hotel.")] if first != check_in else []),
        _("One room, at the company's rates. Availability is not checked."),
        *wording.exchange_note((option.price for option in options), who.currency),
    ]
    listing = Listing(
        heading=_("Hotels in {place}, {when}").format(**named), options=options, remarks=remarks, found=len(found)
    )
    return Report(listings=[listing]).result(private=run.private)
