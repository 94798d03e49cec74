"""TripMate's settings, and the providers that they choose."""

import asyncio
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, HttpUrl
from sqlalchemy import Engine

from deskmate_domains.contract import Resources, ToolError
from deskmate_tools.travel import places, sample
from deskmate_tools.travel.fare_table import FareTable
from deskmate_tools.travel.fares import FareSource
from deskmate_tools.travel.met_norway import MetNorway
from deskmate_tools.travel.travellers import Traveller, Travellers
from deskmate_tools.travel.weather import WeatherSource


class TravelOptions(BaseModel):
    weather_url: HttpUrl = HttpUrl("https://api.met.no")

    def hosts(self) -> list[str]:
        return [str(self.weather_url)]


class TravelDesk:
    def __init__(self, resources: Resources) -> None:
        options: TravelOptions = resources.options
        self._resources = resources
        self.weather: WeatherSource = MetNorway(resources.http, str(options.weather_url))
        self.fares: FareSource = sample.SampleFares() if resources.sample else FareTable(resources.database)

    async def traveller(self, user_id: str) -> Traveller | None:
        if self._resources.sample:
            return sample.TRAVELLER
        return await asyncio.to_thread(Travellers(self._resources.database).find, user_id)


def has_data(engine: Engine) -> bool:
    return not (FareTable(engine).is_empty() and Travellers(engine).is_empty())


async def check_weather(resources: Resources) -> str:
    today = datetime.now(UTC).date()
    days = await resources.shared(TravelDesk).weather.days(places.resolve("Oslo"), today, today + timedelta(3))
    if not days:
        raise ToolError("The weather service has no forecast for the coming days. Check DESKMATE_WEATHER_URL.")
    return "a forecast arrived"


async def check_fares(resources: Resources) -> str:
    if resources.sample:
        return "sample fares"
    if await asyncio.to_thread(FareTable(resources.database).is_empty):
        return "the fare table is empty, so TripMate will say that it has no fares"
    return "the company's fare table"
