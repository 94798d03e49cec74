"""Fares, whoever provides them."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Protocol
from urllib.parse import quote

from pydantic import BaseModel

from deskmate_tools.travel.money import Money
from deskmate_tools.travel.places import Place


@dataclass(frozen=True)
class FlightQuery:
    origin: Place
    destination: Place
    depart: date
    back: date | None


class Fare(BaseModel):
    """The price for one adult. The times are local, and are those of the outbound flight."""

    origin: str
    destination: str
    price: Money
    round_trip: bool
    airline: str | None = None
    cabin: str | None = None
    departs: str | None = None
    arrives: str | None = None
    days_later: int = 0
    stops: int | None = None
    minutes: int | None = None
    link: str | None = None


class Quote(BaseModel):
    source: str
    fares: list[Fare]
    live: bool = False
    quoted_at: datetime | None = None
    link: str | None = None


class FareSource(Protocol):
    async def quote(self, query: FlightQuery) -> Quote: ...


def search_link(query: FlightQuery) -> str:
    start, end = (
        place.airports[0] if len(place.airports) == 1 else place.name for place in (query.origin, query.destination)
    )
    words = f"Flights from {start} to {end} on {query.depart} " + (f"through {query.back}" if query.back else "one way")
    return f"https://www.google.com/travel/flights?q={quote(words)}"
