"""Fares, whoever provides them."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Protocol
from urllib.parse import quote

from pydantic import BaseModel

from deskmate_tools.travel.money import Money
from deskmate_tools.travel.places import Place, Point
from deskmate_tools.travel.wishes import Mode, Wishes

SEARCH_URL = "https://www.google.com/travel/flights?q="
_STATION_KM = 25


@dataclass(frozen=True)
class FlightQuery:
    origin: Place
    destination: Place
    depart: date
    back: date | None
    wishes: Wishes = field(default_factory=Wishes)


class Fare(BaseModel):
    """The price for one adult. The times are local, and are those of one direction."""

    origin: str
    destination: str
    price: Money
    round_trip: bool
    mode: Mode = "flight"
    airline: str | None = None
    """Or the operator of a train or ferry."""
    numbers: list[str] = []
    cabin: str | None = None
    departs: str | None = None
    arrives: str | None = None
    days_later: int = 0
    stops: int | None = None
    via: list[str] = []
    minutes: int | None = None
    flying_minutes: int | None = None
    """Without the waits between flights."""
    link: str | None = None
    ends: tuple[Point, Point] | None = None
    """Where a train or ferry starts and ends. A flight is found by its airports."""
    home_token: str | None = None
    """For a live return: what the provider needs to list the flights home."""


class Quote(BaseModel):
    source: str
    fares: list[Fare]
    """They may include some that miss the query's wishes."""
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
    return SEARCH_URL + quote(words)


def can_fly(query: FlightQuery) -> bool:
    start, end = query.origin.airports, query.destination.airports
    return bool(start and end) and start != end


def runs_between(fare: Fare, query: FlightQuery) -> bool:
    """Whether a train or ferry links the query's two places, in that direction."""
    if not fare.ends:
        return False
    start, end = query.origin.km_to(fare.ends[0]), query.destination.km_to(fare.ends[1])
    return max(start, end) <= _STATION_KM and start < query.origin.km_to(fare.ends[1])
