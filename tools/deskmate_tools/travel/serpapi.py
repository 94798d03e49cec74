"""Live fares from Google Flights, through SerpApi."""

import asyncio
import re
from datetime import UTC, datetime, time, timedelta
from typing import Any

import httpx
from sqlalchemy import Engine
from sqlmodel import Session, col, select, update

from deskmate_tools.errors import ToolError
from deskmate_tools.language import N_, _
from deskmate_tools.sql import upsert
from deskmate_tools.travel.fares import Fare, FlightQuery, Quote
from deskmate_tools.travel.money import Money
from deskmate_tools.travel.tables import FlightSearchesRow
from deskmate_tools.travel.wishes import CABINS, Wishes, cabin_of
from deskmate_tools.web import JsonService

SOURCE = N_("Google Flights, through SerpApi")


class SearchAllowance:
    """The month's paid searches, counted in the database before each is made."""

    def __init__(self, engine: Engine, cap: int) -> None:
        self._engine = engine
        self.cap = cap

    def take(self) -> None:
        month, used = _month(), col(FlightSearchesRow.used)
        with Session(self._engine) as session, session.begin():
            session.exec(upsert(self._engine, FlightSearchesRow).values(month=month, used=0).on_conflict_do_nothing())
            within = update(FlightSearchesRow).where(col(FlightSearchesRow.month) == month, used < self.cap)
            if not session.exec(within.values(used=used + 1)).rowcount:
                raise ToolError(_("This month's live fare searches are used up."))

    def used(self) -> int:
        with Session(self._engine) as session:
            return session.exec(select(FlightSearchesRow.used).where(FlightSearchesRow.month == _month())).first() or 0


class SerpApi:
    def __init__(
        self, http: httpx.AsyncClient, base_url: str, key: str, currency: str, allowance: SearchAllowance
    ) -> None:
        self._service = JsonService(N_("The flight search"), http, keep=timedelta(hours=1))
        self._base_url = base_url.rstrip("/")
        self._key = key
        self._currency = currency
        self.allowance = allowance

    async def check_key(self) -> None:
        """The account page is free, unlike a search."""
        await self._service.get(f"{self._base_url}/account", {"api_key": self._key})

    async def quote(self, query: FlightQuery) -> Quote:
        """With no result, it searches more widely, so that the fares show which wish stands in the way."""
        widening = [_filters(query.wishes), _filters(Wishes(cabin=query.wishes.cabin)), {}]
        for filters in widening:  # A search that was just made comes from the cache.
            if (quote := await self._search(query, filters)).fares:
                break
        return quote

    async def flights_home(self, query: FlightQuery, token: str) -> Quote:
        """The returns that go with one outbound flight, each with the final price for both ways."""
        return await self._search(query, _filters(query.wishes) | {"departure_token": token})

    async def _search(self, query: FlightQuery, filters: dict[str, str]) -> Quote:
        params = {
            "engine": "google_flights",
            "departure_id": ",".join(query.origin.airports),
            "arrival_id": ",".join(query.destination.airports),
            "outbound_date": query.depart.isoformat(),
            **({"type": "1", "return_date": query.back.isoformat()} if query.back else {"type": "2"}),
            "currency": self._currency,
            # Whether a price covers a whole party is not documented, so the search is always for one.
            "adults": "1",
            **filters,
            "api_key": self._key,
        }
        url = f"{self._base_url}/search"
        if not self._service.cached(url, params):
            await asyncio.to_thread(self.allowance.take)
        fetched = await self._service.get(url, params)
        try:
            return self._read(fetched.body, query, fetched.at)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise self._service.unreadable() from None

    def _read(self, body: dict[str, Any], query: FlightQuery, fetched_at: datetime) -> Quote:
        if "error" in body and "any results" not in body["error"]:  # No flights is also reported as an error.
            raise self._service.unreadable()
        metadata = body.get("search_metadata", {})
        currency = body.get("search_parameters", {}).get("currency", self._currency)
        options = [*body.get("best_flights", []), *body.get("other_flights", [])]
        fares = [_fare(option, currency, query) for option in options if option.get("price")]
        if options and not fares:
            raise ToolError(_("The flight search found flights, but no price for any of them."))
        # SerpApi may answer from its own cache, so its time of the search comes before ours.
        searched = metadata.get("created_at", "").replace(" UTC", "+00:00")
        link = metadata.get("google_flights_url", "")
        return Quote(
            source=SOURCE,
            quoted_at=datetime.fromisoformat(searched) if searched else fetched_at,
            fares=fares,
            live=True,
            link=link if link.startswith("https://") else None,
        )


def _filters(wishes: Wishes) -> dict[str, str]:
    """Google lists only some flights, so it is told the wishes. It knows whole hours, and airlines by code alone."""
    filters = {}
    if wishes.cabin and wishes.cabin != "economy":
        filters["travel_class"] = str(CABINS.index(wishes.cabin) + 1)
    if wishes.max_stops is not None and wishes.max_stops <= 2:
        filters["stops"] = str(wishes.max_stops + 1)
    if wishes.airline and re.fullmatch(r"[A-Z0-9]{2}", wishes.airline):
        filters["include_airlines"] = wishes.airline
    first, last = (wishes.depart_after or time.min).hour, (wishes.depart_before or time.max).hour
    if (first, last) != (0, 23) and first <= last:
        filters["outbound_times"] = f"{first},{last}"
    return filters


def _fare(option: dict[str, Any], currency: str, query: FlightQuery) -> Fare:
    """A return's options list only the outbound flights, priced for both ways."""
    flights = option["flights"]
    start, end = flights[0]["departure_airport"], flights[-1]["arrival_airport"]
    departs, arrives = datetime.fromisoformat(start["time"]), datetime.fromisoformat(end["time"])
    return Fare(
        origin=start["id"],
        destination=end["id"],
        price=Money(amount=option["price"], currency=currency),
        round_trip=query.back is not None,
        airline=" and ".join(dict.fromkeys(flight["airline"] for flight in flights if flight.get("airline"))) or None,
        numbers=[flight["flight_number"] for flight in flights if flight.get("flight_number")],
        # A business fare may begin with a short hop in economy, and the rules must see the higher cabin.
        cabin=max((f.get("travel_class") for f in flights), key=lambda name: CABINS.index(cabin_of(name) or "economy")),
        departs=f"{departs:%H:%M}",
        arrives=f"{arrives:%H:%M}",
        days_later=(arrives.date() - departs.date()).days,
        stops=len(flights) - 1,
        via=[flight["arrival_airport"]["id"] for flight in flights[:-1]],
        minutes=option.get("total_duration"),
        flying_minutes=sum(f["duration"] for f in flights) if all(f.get("duration") for f in flights) else None,
        home_token=option.get("departure_token"),
    )


def _month() -> str:
    return f"{datetime.now(UTC):%Y-%m}"
