"""Reads travellers and fares from people's spreadsheets."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Generic, TypeVar

from deskmate_tools.errors import ToolError
from deskmate_tools.records import Records, read_records
from deskmate_tools.text import shorten
from deskmate_tools.travel import cells, places
from deskmate_tools.travel.fares import Fare
from deskmate_tools.travel.money import read_money
from deskmate_tools.travel.tables import FareRow
from deskmate_tools.travel.travellers import Traveller, Travellers, read_profile

T = TypeVar("T")

_TRAVELLER_COLUMNS = {
    "slack_id": "user id,member id,slack user id,slack member id,slack,user,id",
    "name": "full name,traveller,traveler,employee,employee name",
    "home_city": "city,home,home airport,based in,location",
    "country": "home country",
    "interests": "hobbies,likes",
    "budget": "travel budget,trip budget",
    "currency": "budget currency,ccy",
    "units": "unit",
}
_FARE_COLUMNS = {
    "from": "origin,departure city,departure airport",
    "to": "destination,arrival city,arrival airport",
    "price": "fare,cost,amount",
    "currency": "ccy",
    "trip": "type,trip type,journey,legs,return",
    "airline": "carrier",
    "cabin": "class",
    "departs": "departure,departure time,depart",
    "arrives": "arrival,arrival time,arrive",
    "stops": "connections",
    "duration": "flight time,minutes",
    "valid_from": "start,start date,from date",
    "valid_until": "valid to,until,end,end date,expires",
    "link": "url",
}


@dataclass
class Imported(Generic[T]):
    items: list[T] = field(default_factory=list)
    bad_rows: dict[int, str] = field(default_factory=dict)
    ignored_columns: list[str] = field(default_factory=list)


def read_travellers(file: Path, existing: Travellers) -> Imported[tuple[str, Traveller]]:
    """An empty cell keeps what the profile has, so an import does not wipe what people typed themselves."""
    records = read_records(file, _TRAVELLER_COLUMNS, ("slack_id", "name"))
    seen: dict[str, dict[str, str]] = {}

    def read(row: dict[str, str]) -> tuple[str, Traveller]:
        user_id = row["slack_id"].strip("<@>").upper()
        if not re.fullmatch(r"[UW][A-Z0-9]+", user_id):
            raise ToolError("the Slack ID must be a member ID, such as U0123ABCD")
        if seen.setdefault(user_id, row) != row:
            raise ToolError(f"{user_id} is also in an earlier row, with other details")
        before = existing.find(user_id)
        given = {name: value for name, value in row.items() if value}
        given["currency"] = _currency(records, row, "budget") if "budget" in given else ""
        return user_id, read_profile((before.as_text() if before else {}) | given)

    return _read_rows(records, read)


def read_fares(file: Path, day_first: bool | None = None) -> Imported[FareRow]:
    records = read_records(file, _FARE_COLUMNS, ("from", "to", "price", "trip"))
    if day_first is None:
        day_first = cells.day_first_in(
            row.get(c, "") for row in records.rows.values() for c in ("valid_from", "valid_until")
        )
    now = datetime.now(UTC)

    def read(row: dict[str, str]) -> FareRow:
        def cell(column: str, reader: Callable[[str], T]) -> T:
            try:
                return reader(row.get(column, ""))
            except ToolError as error:
                raise ToolError(f'{records.headings[column]} "{shorten(row[column], 40)}": {error}') from None

        def day(text: str) -> date | None:
            return cells.read_day(text, day_first)

        origin, destination = cell("from", places.resolve), cell("to", places.resolve)
        departs, (arrives, days_later) = cell("departs", cells.read_time)[0], cell("arrives", cells.read_time)
        minutes = cell("duration", cells.read_minutes)
        if days_later is None:
            days_later = cells.days_in_flight(departs, arrives, minutes, origin.timezone, destination.timezone, now)
        fare = Fare(
            origin=origin.airports[0] if len(origin.airports) == 1 else origin.name,
            destination=destination.airports[0] if len(destination.airports) == 1 else destination.name,
            price=cell("price", lambda text: read_money(text, _currency(records, row, "price"))),
            round_trip=cell("trip", lambda text: cells.is_round_trip(text, records.headings["trip"])),
            airline=shorten(row.get("airline", ""), 60) or None,
            cabin=shorten(row.get("cabin", ""), 30).capitalize() or None,
            departs=departs,
            arrives=arrives,
            days_later=days_later,
            stops=cell("stops", cells.read_stops),
            minutes=minutes,
            link=cell("link", cells.read_link),
        )
        first, last = cell("valid_from", day), cell("valid_until", day)
        if first and last and last < first:
            raise ToolError("it ends before it starts")
        return FareRow(
            origin_airports=list(origin.airports),
            destination_airports=list(destination.airports),
            valid_from=first,
            valid_until=last,
            fare=fare.model_dump(mode="json"),
            imported_at=now,
        )

    return _read_rows(records, read)


def _currency(records: Records, row: dict[str, str], column: str) -> str:
    """From its own column, or from a heading such as "Price (EUR)"."""
    in_heading = re.search(r"\((\S{1,3})\)", records.headings.get(column, ""))
    return row.get("currency") or (in_heading[1] if in_heading else "")


def _read_rows(records: Records, read: Callable[[dict[str, str]], T]) -> Imported[T]:
    imported: Imported[T] = Imported(bad_rows=dict(records.misshapen), ignored_columns=records.ignored)
    for number, row in records.rows.items():
        try:
            imported.items.append(read(row))
        except ToolError as error:
            imported.bad_rows[number] = str(error)
    return imported
