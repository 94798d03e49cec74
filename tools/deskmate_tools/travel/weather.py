"""Weather by local day, whoever provides it."""

from datetime import date
from typing import Protocol

from pydantic import BaseModel

from deskmate_tools.travel.places import Place


class DayWeather(BaseModel):
    day: date
    low_celsius: float
    high_celsius: float
    rain_mm: float | None
    sky: str
    typical: bool = False
    """An average of earlier years, not a forecast."""


class WeatherSource(Protocol):
    credit: str
    """Markdown that the provider's licence requires beside its data."""

    async def days(self, place: Place, start: date, end: date) -> list[DayWeather]:
        """The days in the range that the provider knows, which may be none."""
        ...
