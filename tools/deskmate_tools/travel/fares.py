"""Fares, whoever provides them."""

from dataclasses import dataclass
from datetime import date
from typing import Protocol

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
    departs: str | None = None
    arrives: str | None = None
    days_later: int = 0
    stops: int | None = None
    minutes: int | None = None


class Quote(BaseModel):
    source: str
    """Where the fares come from and how old they are, in words for the asker."""
    fares: list[Fare]


class FareSource(Protocol):
    async def quote(self, query: FlightQuery) -> Quote: ...
