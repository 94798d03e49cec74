import json
from datetime import UTC, date, datetime, timedelta

import httpx
import pytest

from deskmate_tools.errors import ToolError
from deskmate_tools.travel.met_norway import MetNorway
from deskmate_tools.travel.places import resolve
from tests.standins.travel import MODIFIED, met_forecast


@pytest.fixture
async def forecast(travel):
    travel.forecast = met_forecast(datetime(2030, 1, 1, tzinfo=UTC))
    async with httpx.AsyncClient(headers={"User-Agent": "test"}) as http:
        source = MetNorway(http, travel.url)
        yield lambda place="Lisbon": source.days(resolve(place), date.min, date.max)


async def test_overlapping_periods_are_counted_once(forecast):
    days = await forecast()
    assert len(days) == 9
    assert {(d.low_celsius, d.high_celsius, d.rain_mm, d.sky) for d in days} == {(11, 19, 2.4, "partly cloudy")}


async def test_days_are_the_places_own(forecast):
    first = (await forecast("Los Angeles"))[0]
    assert (first.day, first.rain_mm) == (date(2029, 12, 31), 0.8)


async def test_a_forecast_is_kept_until_it_expires_and_then_revalidated(forecast, travel):
    travel.fresh_for = timedelta(minutes=-1)
    first = await forecast()
    travel.fresh_for = timedelta(minutes=5)
    assert await forecast() == await forecast() == first
    assert [request.headers.get("If-Modified-Since") for request in travel.requests] == [None, MODIFIED]


@pytest.mark.parametrize(
    ("faults", "words"),
    [([429], "limiting"), ([500] * 3, "HTTP 500"), (["html"], "cannot read"), ([200], "cannot read")],
)
async def test_a_fault_is_a_readable_error(forecast, travel, faults, words):
    travel.faults = list(faults)
    with pytest.raises(ToolError, match=words):
        await forecast()
    assert len(travel.requests) == len(faults)


async def test_a_recorded_forecast_is_read(forecast, travel, shared):
    travel.forecast = json.loads((shared / "provider-samples/met-norway-compact.json").read_text())
    days = await forecast("Oslo")
    assert (days[0].day, days[0].sky, days[0].rain_mm) == (date(2026, 2, 6), "snow", 1.2)
    assert len(days) >= 9
