"""The SerpApi, Open-Meteo and Frankfurter clients, over HTTP."""

import asyncio
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import httpx
import pytest

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.errors import ToolError
from deskmate_tools.travel.fares import FlightQuery
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.open_meteo import OpenMeteo
from deskmate_tools.travel.places import resolve
from deskmate_tools.travel.rates import Rates
from deskmate_tools.travel.serpapi import SearchAllowance, SerpApi
from tests.standins.travel import KEY, flight_option


@pytest.fixture
async def http():
    async with httpx.AsyncClient(timeout=2) as client:
        yield client


@pytest.fixture
def search(http, travel):
    with open_database(load_settings()) as engine:
        source = SerpApi(http, travel.url, KEY, "CAD", SearchAllowance(engine, 2))
        yield lambda day=12, back=None: source.quote(
            FlightQuery(resolve("LON"), resolve("Lisbon"), date(2031, 3, day), back)
        )


async def test_a_return_keeps_its_price_and_currency(search, travel):
    travel.options = [flight_option(None, 100), flight_option(640, 900, "MAD", arrives="2031-03-13 00:20")]
    quote = await search(back=date(2031, 3, 15))
    [fare] = quote.fares
    assert (str(fare.price), fare.round_trip, fare.stops, fare.arrives, fare.days_later) == (
        "CAD 640",
        True,
        1,
        "00:20",
        1,
    )
    assert quote.quoted_at == datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)


async def test_the_monthly_cap_holds_and_a_repeated_search_is_free(search, travel):
    await search()
    results = await asyncio.gather(search(), *(search(day) for day in range(13, 18)), return_exceptions=True)
    assert [str(result) for result in results if isinstance(result, ToolError)] == [
        "This month's live fare searches are used up."
    ] * 4
    assert len(travel.requests) == 2


async def test_no_flights_is_no_error_but_no_price_is(search, travel):
    travel.options = []
    assert (await search()).fares == []
    travel.options = [flight_option(None, 100)]
    with pytest.raises(ToolError, match="no price"):
        await search(13)


@pytest.mark.parametrize(
    ("fault", "words"),
    [(429, "limiting"), (401, "HTTP 401"), ("hang", "in time"), ("html", "cannot read"), (200, "cannot read")],
)
async def test_a_failed_search_is_readable_and_shows_no_key(search, travel, fault, words):
    travel.faults = [fault]
    with pytest.raises(ToolError, match=words) as raised:
        await search()
    assert KEY not in str(raised.value)


async def test_a_recorded_search_is_read(search, travel, shared):
    travel.recording = json.loads((shared / "provider-samples/serpapi-one-way.json").read_text())
    fares = (await search()).fares
    assert len(fares) == 9
    assert {(fare.origin, fare.destination, fare.price.currency, fare.round_trip) for fare in fares} == {
        ("LAX", "NRT", "USD", False)
    }
    assert all(fare.days_later >= 1 for fare in fares)


@pytest.fixture
def weather(http, travel):
    today = datetime.now(UTC).date()
    source = OpenMeteo(http, KEY, travel.url)
    return lambda first, last: source.days(resolve("Lisbon"), today + timedelta(first), today + timedelta(last))


async def test_days_past_the_forecast_are_typical(weather):
    days = await weather(14, 17)
    assert [(day.typical, day.high_celsius, day.sky) for day in days] == [(False, 20, "rain")] * 2 + [
        (True, 15, "rain")
    ] * 2
    assert [(day.day - days[0].day).days for day in days] == [0, 1, 2, 3]


async def test_a_plan_without_the_archive_has_no_typical_days(weather, travel):
    travel.has_archive = False
    assert (await weather(60, 63), len(travel.requests)) == ([], 1)


async def test_recorded_forecasts_are_read(weather, travel, shared):
    travel.has_archive = False
    travel.recording = recorded = json.loads((shared / "provider-samples/open-meteo-forecast.json").read_text())
    first = (await weather(0, 1))[0]
    assert first.high_celsius * 1.8 + 32 == pytest.approx(recorded["daily"]["temperature_2m_max"][0])
    travel.recording = recorded = json.loads((shared / "provider-samples/open-meteo-forecast-nulls.json").read_text())
    recorded["daily"]["temperature_2m_min"] = recorded["daily"]["temperature_2m_max"]  # It was not recorded.
    assert len(await weather(0, 2)) == len(recorded["daily"]["time"]) - 1


async def test_rates_convert_and_are_cached(http, travel):
    rates, fare = Rates(http, travel.url), Money(amount=Decimal(640), currency="CAD")
    for _ in range(2):
        price = await rates.convert(fare, "GBP")
        assert (str(price), price.rate, price.rate_of) == ("£320 (CAD 640)", Decimal("0.5"), date(2030, 1, 1))
    assert ((await rates.convert(fare, "CAD")).shown, len(travel.requests)) == (fare, 1)
    with pytest.raises(ToolError, match="HTTP 404"):
        await rates.convert(fare, "JPY")
