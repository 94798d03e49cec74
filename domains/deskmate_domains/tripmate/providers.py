"""TripMate's settings, and the providers that they choose."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
)
from sqlalchemy import Engine

from deskmate_domains.contract import TERMINAL, ChannelId, MemberIds, Resources, ToolError
from deskmate_tools.errors import NotSetUpError
from deskmate_tools.travel import nasa_power, open_meteo, places, sample
from deskmate_tools.travel.fare_table import FareTable
from deskmate_tools.travel.fares import FareSource, FlightQuery, Quote, can_fly
from deskmate_tools.travel.hotels import HotelRate, HotelTable
from deskmate_tools.travel.met_norway import MetNorway
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.rates import Rates
from deskmate_tools.travel.rules import TravelRules
from deskmate_tools.travel.serpapi import SearchAllowance, SerpApi
from deskmate_tools.travel.travellers import Traveller, Travellers
from deskmate_tools.travel.weather import WeatherSource

_MET_NORWAY = "https://api.met.no"
LIVE_SEARCH_SECONDS = 40
"""SerpApi can take 12 seconds, and an empty result is followed by up to two wider searches."""


def _from_json(value: object) -> object:
    """Lets a variable hold the rules."""
    return json.loads(value) if isinstance(value, str) else value


class TravelOptions(BaseModel):
    weather_url: HttpUrl | None = None
    """For a proxy or a stand-in: what comes before the weather service's own path."""
    open_meteo_key: SecretStr | None = None
    """Switches the forecast from MET Norway to Open-Meteo."""
    flights_url: HttpUrl = HttpUrl("https://serpapi.com")
    """The address of SerpApi."""
    serpapi_key: SecretStr | None = None
    """Adds live fares to those of the fare table."""
    flight_searches: NonNegativeInt = 200
    """The most live searches in a calendar month (UTC)."""
    currency: Annotated[str, Field(pattern=r"^[A-Z]{3}$")] = "USD"
    """The currency of live fares. If it is set, work trips are costed in it too."""
    rates_url: HttpUrl = HttpUrl("https://api.frankfurter.dev")
    """The address of the exchange rates."""
    travel_coordinators: MemberIds = []
    """The member IDs of those who may plan for a colleague. They never see the colleague's budget."""
    travel_rules: Annotated[TravelRules, BeforeValidator(_from_json)] = TravelRules()
    """The company's rules. As a variable, they are one JSON object."""
    approvers_channel: ChannelId | None = None
    """The ID of the channel where trips are approved. Setting it switches approval on."""
    trips_to_manager: bool = True
    """Whether a request goes to the traveller's manager, when one is known, and not to that channel."""
    trip_reminder_hours: NonNegativeFloat = 48
    """How long a request waits before its approver is reminded."""
    trip_retention_days: PositiveInt = 7 * 366
    """How long work trips are kept after they end."""

    def hosts(self) -> list[str]:
        weather = [open_meteo.FORECAST_URL, open_meteo.ARCHIVE_URL] if self.open_meteo_key else [_MET_NORWAY]
        weather.append(nasa_power.URL)
        flights = [self.flights_url] if self.serpapi_key else []
        return [str(url) for url in [*([self.weather_url] if self.weather_url else weather), *flights, self.rates_url]]


class TravelProviders:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self.weather = _weather(resources, resources.options)
        self.climate = nasa_power.NasaPower(resources.http, str(resources.options.weather_url or nasa_power.URL))
        self._own_fares = _fares(resources, resources.options)
        self.rates = Rates(resources.http, str(resources.options.rates_url))

    @property
    def fares(self) -> FareSource:
        is_made_up = self._resources.sample and not isinstance(self._own_fares, SerpApi)
        return sample.SampleFares() if is_made_up else self._own_fares

    def profile(self, user_id: str, email: str | None = None) -> Traveller | None:
        stored = Travellers(self._resources.database).find(user_id, email)
        return stored or (sample.TRAVELLER if self._resources.sample else None)

    async def quotes(self, query: FlightQuery) -> tuple[list[Quote], str | None]:
        """The fares, and why the live search failed if it did. The table's stand beside live ones."""
        if not isinstance(self.fares, SerpApi):
            return [await self.fares.quote(query)], None
        table = await FareTable(self._resources.database).quote(query)
        if not can_fly(query) or query.wishes.mode not in (None, "flight"):
            return [table], None
        try:
            return [await self.fares.quote(query), table], None
        except ToolError as error:
            return [table], str(error)

    def hotel_rates(self) -> list[HotelRate]:
        return sample.HOTELS if self._resources.sample else HotelTable(self._resources.database).rates()


def _weather(resources: Resources, options: TravelOptions) -> WeatherSource:
    url = str(options.weather_url) if options.weather_url else None
    if options.open_meteo_key:
        return open_meteo.OpenMeteo(resources.http, options.open_meteo_key.get_secret_value(), url)
    return MetNorway(resources.http, url or _MET_NORWAY)


def _fares(resources: Resources, options: TravelOptions) -> FareSource:
    if options.serpapi_key:
        allowance = SearchAllowance(resources.database, options.flight_searches)
        key = options.serpapi_key.get_secret_value()
        return SerpApi(resources.http, str(options.flights_url), key, options.currency, allowance)
    return FareTable(resources.database)


def has_data(engine: Engine) -> bool:
    """Trying `deskmate profile` does not end the sample."""
    return not (FareTable(engine).is_empty() and HotelTable(engine).is_empty()) or Travellers(engine).any_but(TERMINAL)


async def check_weather(resources: Resources) -> str:
    today = datetime.now(UTC).date()
    source = resources.shared(TravelProviders).weather
    if not await source.days(places.resolve("Oslo"), today, today + timedelta(3)):
        raise ToolError("The weather service has no forecast for the coming days. Check DESKMATE_WEATHER_URL.")
    if isinstance(source, MetNorway) and not resources.operator_contact:
        raise NotSetUpError(
            "a forecast arrived from MET Norway, which may block a caller that it cannot contact. "
            "Set DESKMATE_OPERATOR_CONTACT to an email address"
        )
    return f"a forecast arrived from {'MET Norway' if isinstance(source, MetNorway) else 'Open-Meteo'}"


async def check_fares(resources: Resources) -> str:
    source = resources.shared(TravelProviders).fares
    if isinstance(source, SerpApi):
        try:
            await source.check_key()
        except ToolError as error:
            raise ToolError(f"{error} Check DESKMATE_SERPAPI_KEY.") from None
        return f"SerpApi, {await asyncio.to_thread(source.allowance.used)} of {source.allowance.cap} searches used"
    if await asyncio.to_thread(FareTable(resources.database).is_empty):
        return "no fares yet, so TripMate gives search links. Add some with `deskmate fares import FILE`"
    return "the company's fare table"


async def check_rates(resources: Resources) -> str:
    price = await resources.shared(TravelProviders).rates.convert(Money(amount=Decimal(100), currency="EUR"), "USD")
    return f"€100 was {price.shown} on {price.rate_of}"
