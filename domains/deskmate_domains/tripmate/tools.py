"""TripMate's own tools."""

import asyncio
from datetime import date, timedelta
from typing import Annotated

from pydantic import BaseModel, Field

from deskmate_domains.contract import Run, ToolError, ToolResult, tool
from deskmate_domains.tripmate import wording
from deskmate_domains.tripmate.desk import TravelDesk
from deskmate_tools.travel import places
from deskmate_tools.travel.fares import FlightQuery, Quote
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.weather import DayWeather

PlaceName = Annotated[str, Field(description="A city, with its state or country if the asker gave one")]
_ASSUMED_NIGHTS = 3
_MOST_DAYS = 16


class WeatherReport(BaseModel):
    heading: str
    days: list[DayWeather]
    remark: str
    credit: str


class FlightReport(BaseModel):
    heading: str
    quote: Quote


@tool("read", name="lookupTraveler")
async def lookup_traveller(run: Run) -> ToolResult:
    """Get the asker's name, home city and interests. Use it to plan or pitch a trip, and whenever you need to
    know where they fly from. Do not use it for a question about weather alone. It knows nobody else."""
    traveller = await run.resources.shared(TravelDesk).traveller(run.asker.id)
    if traveller is None:
        raise ToolError(f"{run.asker.name} has no traveller profile, so the home city is unknown.")
    facts = {"Name": traveller.name, "Home city": traveller.home_city, "Interests": traveller.interests}
    if run.private and traveller.budget:
        facts["Budget"] = str(traveller.budget)
    return ToolResult(
        text=" ".join(f"{label}: {value or 'unknown'}." for label, value in facts.items()),
        data={"name": traveller.name, "home_city": traveller.home_city},
    )


@tool("read", name="getWeather")
async def get_weather(
    run: Run, place: PlaceName, start_date: date | None = None, end_date: date | None = None
) -> ToolResult:
    """Get the day-by-day forecast for a place. Use it to pitch a trip or to answer a question about weather.
    Leave the dates out if the asker gave none. Do not use it for a question about fares alone."""
    where = await _resolve(run, place)
    start, end = _dates(run, start_date, end_date)
    end = min(end or start, start + timedelta(_MOST_DAYS - 1))
    source = run.resources.shared(TravelDesk).weather
    days = await source.days(where, start, end)
    if not days:
        raise ToolError(f"There is no forecast yet for {where.label} on {wording.dates(start, end)}.")
    report = WeatherReport(
        heading=f"Weather in {where.label}",
        days=days,
        remark=f"There is no forecast yet after {wording.day(days[-1].day)}." if days[-1].day < end else "",
        credit=source.credit,
    )
    lines = ["{}: {}, {}, rain {}".format(*wording.weather_cells(day)) for day in days]
    text = "\n".join([f"{report.heading}:", *lines, report.remark]).strip()
    return ToolResult(text=text, data=report.model_dump(mode="json"))


@tool("read", name="getFlights")
async def get_flights(
    run: Run,
    origin: PlaceName,
    destination: PlaceName,
    depart_date: date | None = None,
    return_date: date | None = None,
) -> ToolResult:
    """Get fares between two places. Use it to pitch a trip or to answer a question about flights. The origin
    is the city that the asker named, or else their home city: never guess it. Leave the dates out if the
    asker gave none. Do not use it for a question about weather alone. It books nothing."""
    depart, back = _dates(run, depart_date, return_date)
    query = FlightQuery(await _resolve(run, origin), await _resolve(run, destination), depart, back)
    quote = await run.resources.shared(TravelDesk).fares.quote(query)
    route = f"from {query.origin.label} to {query.destination.label}"
    if not quote.fares:
        raise ToolError(f"There is no fare {route} in {quote.source}.")
    quote.fares = sorted(quote.fares, key=lambda fare: (fare.price.currency, fare.price.amount))[:3]
    assumed = "" if depart_date else " (dates assumed)"
    report = FlightReport(heading=f"Flights {route}, {wording.dates(depart, back)}{assumed}", quote=quote)
    lines = [f"{report.heading}:", *map(wording.fare, quote.fares), f"Source: {quote.source}."]
    return ToolResult(text="\n".join(lines), data=report.model_dump(mode="json"))


async def _resolve(run: Run, name: str) -> Place:
    traveller = await run.resources.shared(TravelDesk).traveller(run.asker.id)
    return await asyncio.to_thread(places.resolve, name, traveller.country if traveller else None)


def _dates(run: Run, start: date | None, end: date | None) -> tuple[date, date | None]:
    if start is None:
        start = run.today + timedelta(1)
        end = end or start + timedelta(_ASSUMED_NIGHTS)
    if start < run.today:
        raise ToolError(f"{wording.day(start)} is in the past. Which dates do you mean?")
    if end and end < start:
        raise ToolError(f"{wording.day(end)} is before {wording.day(start)}. Which dates do you mean?")
    return start, end
