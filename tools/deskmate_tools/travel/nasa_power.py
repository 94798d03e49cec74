"""A month's typical weather from NASA POWER: keyless, worldwide, on a grid of about 50 km."""

from calendar import monthrange
from datetime import date, timedelta

import httpx
from pydantic import BaseModel

from deskmate_tools.language import N_
from deskmate_tools.travel.places import Place
from deskmate_tools.web import JsonService

URL = "https://power.larc.nasa.gov"
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()
_MISSING = -999


class MonthWeather(BaseModel):
    mean_celsius: float
    """Over day and night. The service's highs and lows are a month's extremes, which would mislead."""
    rain_mm: float | None


class NasaPower:
    credit = N_("Typical weather from [NASA POWER](https://power.larc.nasa.gov).")

    def __init__(self, http: httpx.AsyncClient, base_url: str) -> None:
        self._service = JsonService(N_("The weather service"), http, keep=timedelta(days=1))
        self._url = f"{base_url.rstrip('/')}/api/temporal/climatology/point"

    async def month_of(self, place: Place, day: date) -> MonthWeather | None:
        query = {
            "parameters": "T2M,PRECTOTCORR",
            "community": "AG",
            "latitude": f"{place.latitude:.3f}",
            "longitude": f"{place.longitude:.3f}",
            "format": "JSON",
        }
        body, month = (await self._service.get(self._url, query)).body, _MONTHS[day.month - 1]
        try:
            means = body["properties"]["parameter"]
            celsius, daily_rain = float(means["T2M"][month]), float(means.get("PRECTOTCORR", {}).get(month, _MISSING))
        except (LookupError, TypeError, ValueError, AttributeError):
            raise self._service.unreadable() from None
        rain = round(daily_rain * monthrange(day.year, day.month)[1]) if daily_rain >= 0 else None
        return None if celsius <= _MISSING else MonthWeather(mean_celsius=celsius, rain_mm=rain)
