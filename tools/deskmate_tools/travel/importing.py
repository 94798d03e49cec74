"""Reads travellers, fares and hotels from people's spreadsheets."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

from deskmate_tools import cells
from deskmate_tools.countries import country_name
from deskmate_tools.errors import ToolError
from deskmate_tools.records import Imported, Layout, Record, read_records, read_tables
from deskmate_tools.text import shorten
from deskmate_tools.travel import places
from deskmate_tools.travel.fares import Fare
from deskmate_tools.travel.hotels import HotelRate
from deskmate_tools.travel.money import read_money
from deskmate_tools.travel.tables import FareRow
from deskmate_tools.travel.travellers import Traveller, Travellers, read_country, read_profile
from deskmate_tools.travel.wishes import Mode

T = TypeVar("T")

_TRAVELLER_COLUMNS = {
    "slack_id": "slack id,user id,member id,slack user id,slack member id,slack,user,id",
    "email": "email,work email,e-mail,email address,work email address,mail,business email",
    "name": "name,full name,traveller,traveler,employee,employee name",
    "home_city": "home city,city,home,home airport,based in,location",
    "country": "country,home country",
    "interests": "interests,hobbies,likes",
    "budget": "budget,travel budget,trip budget",
    "currency": "currency,budget currency,ccy",
    "units": "units,unit",
}
_VALIDITY = {
    "valid_from": "valid from,start,start date,from date",
    "valid_until": "valid until,valid to,until,end,end date,expires",
}
_HOTEL_COLUMNS = _VALIDITY | {
    "city": "city,place,town,location,destination",
    "country": "country,country code",
    "hotel": "hotel,name,hotel name,property",
    "rate": "rate,price,nightly rate,rate per night,price per night,per night,nightly,room rate,cost",
    "currency": "currency,ccy",
    "notes": "notes,note",
    "link": "link,url,website,booking link",
}
_FARE_COLUMNS = _VALIDITY | {
    "from": "from,origin,departure city,departure airport",
    "to": "to,destination,arrival city,arrival airport",
    "price": "price,fare,cost,amount",
    "currency": "currency,ccy",
    "trip": "trip,type,trip type,journey,legs,return",
    "mode": "mode,transport,travel mode",
    "airline": "airline,carrier,operator",
    "number": "number,flight number,flight numbers,flight no,train number",
    "cabin": "cabin,class",
    "departs": "departs,departure,departure time,depart",
    "arrives": "arrives,arrival,arrival time,arrive",
    "stops": "stops,connections",
    "duration": "duration,flight time,minutes",
    "link": "link,url",
}
_TRAVELLERS = Layout(_TRAVELLER_COLUMNS, [["name"], ["slack_id", "email"]])
_FARES = Layout(_FARE_COLUMNS, [["from"], ["to"], ["price"], ["trip"]], dates=_VALIDITY.keys())
_HOTELS = Layout(_HOTEL_COLUMNS, [["city"], ["hotel"], ["rate"]], dates=_VALIDITY.keys())
_MODES: dict[str, Mode] = dict.fromkeys(("", "flight", "air", "plane", "fly"), "flight")
_MODES |= dict.fromkeys(("train", "rail"), "train")
_MODES |= dict.fromkeys(("ferry", "boat", "ship"), "ferry")


def read_travellers(file: Path, existing: Travellers) -> Imported[tuple[str, Traveller]]:
    """An empty cell keeps what the profile has, so an import does not wipe what people typed themselves."""
    seen: dict[str, dict[str, str]] = {}

    def read(record: Record) -> tuple[str, Traveller]:
        user_id = _traveller_key(record, existing)
        given = {name: text for name in record.table.columns if (text := record.text(name))}
        if seen.setdefault(user_id, given) != given:
            raise ToolError(f"{user_id} is also in an earlier row, with other details")
        before = existing.find(user_id)
        currency = {"currency": _currency(record, "budget") if "budget" in given else ""}
        return user_id, read_profile((before.as_text() if before else {}) | given | currency)

    return read_records(read_tables(file, _TRAVELLERS), read)


def read_fares(file: Path, day_first: bool | None = None) -> Imported[FareRow]:
    return read_records(read_tables(file, _FARES, day_first), partial(_fare, now=datetime.now(UTC)))


def read_hotels(file: Path, day_first: bool | None = None) -> Imported[HotelRate]:
    return read_records(read_tables(file, _HOTELS, day_first), _hotel)


def _traveller_key(record: Record, existing: Travellers) -> str:
    typed = [record.text(column).strip("<@>") for column in ("slack_id", "email")]
    # Beside an email column, "ID" is as likely to be a staff number.
    if re.fullmatch(r"[UW][A-Z0-9]+", typed[0].upper()):
        return typed[0].upper()
    if email := next((text for text in reversed(typed) if re.fullmatch(r"[^\s@,;<>]+@[^\s@,;]+\.\w+", text)), None):
        return existing.key_for(email)
    raise ToolError("the Slack ID must be a member ID, such as U0123ABCD, or the row needs a work email")


def _fare(record: Record, now: datetime) -> FareRow:
    origin, destination = record.read("from", places.resolve_as_spelt), record.read("to", places.resolve_as_spelt)
    mode = record.read("mode", _read_mode)
    start, end = (
        place.airports[0] if mode == "flight" and len(place.airports) == 1 else place.name
        for place in (origin, destination)
    )
    departs, (arrives, days_later) = (
        _optional(record, "departs", cells.read_time)[0],
        _optional(record, "arrives", cells.read_time),
    )
    minutes = _optional(record, "duration", cells.read_minutes)
    if days_later is None:
        days_later = _days_in_flight(departs, arrives, minutes, origin.timezone, destination.timezone, now)
    fare = Fare(
        origin=start,
        destination=end,
        mode=mode,
        ends=None if mode == "flight" else (origin.point, destination.point),
        numbers=[shorten(number, 20) for number in re.split(r"[,;/+]", record.text("number")) if number.strip()][:4],
        price=record.read("price", lambda text: read_money(text, _currency(record, "price"))),
        round_trip=record.read("trip", lambda text: _is_round_trip(text, record.heading("trip"))),
        airline=shorten(record.text("airline"), 60) or None,
        cabin=shorten(record.text("cabin"), 30).capitalize() or None,
        departs=departs,
        arrives=arrives,
        days_later=days_later,
        stops=0 if record.as_typed("stops").lower() == "none" else _optional(record, "stops", _read_stops),
        minutes=minutes,
        link=_optional(record, "link", cells.read_link),
    )
    first, last = _validity(record)
    return FareRow(
        origin_airports=list(origin.airports),
        destination_airports=list(destination.airports),
        valid_from=first,
        valid_until=last,
        fare=fare.model_dump(mode="json"),
        imported_at=now,
    )


def _hotel(record: Record) -> HotelRate:
    if not record.text("hotel"):
        raise ToolError("the hotel has no name")
    country = record.read("country", read_country) if record.text("country") else None
    city = record.read("city", lambda text: places.resolve_in(text, country))
    if country and city.country != country:
        raise ToolError(f"I know no {shorten(record.text('city'), 40)} in {country_name(country)}")
    first, last = _validity(record)
    return HotelRate(
        name=shorten(record.text("hotel"), 80),
        city=city.label,
        point=city.point,
        nightly=record.read("rate", lambda text: read_money(text, _currency(record, "rate"))),
        notes=shorten(record.text("notes"), 120) or None,
        link=_optional(record, "link", cells.read_link),
        valid_from=first,
        valid_until=last,
    )


def _optional(record: Record, name: str, reader: Callable[[str], T]) -> T:
    """Where "any" and "NA" say nothing. In another column, NA is Namibia."""
    return record.read(name, lambda text: reader("" if text.lower() in ("any", "na") else text))


def _validity(record: Record) -> tuple[date | None, date | None]:
    first, last = (_optional(record, name, record.day) for name in _VALIDITY)
    if first and last and last < first:
        raise ToolError("it ends before it starts")
    return first, last


def _currency(record: Record, name: str) -> str:
    """From its own column, or from a heading such as "Price (EUR)"."""
    in_heading = re.search(r"\((\S{1,3})\)", record.heading(name))
    return record.text("currency") or (in_heading[1] if in_heading else "")


def _days_in_flight(
    departs: str | None, arrives: str | None, minutes: int | None, from_zone: str, to_zone: str, now: datetime
) -> int:
    """When the table does not say: the arrival that best fits the duration, or else the first one possible."""
    if not (departs and arrives):
        return 0
    start = datetime.combine(now.date(), time.fromisoformat(departs), ZoneInfo(from_zone))
    same_day = datetime.combine(now.date(), time.fromisoformat(arrives), ZoneInfo(to_zone)) - start
    return round((timedelta(minutes=minutes) - same_day) / timedelta(1)) if minutes else -same_day.days


def _is_round_trip(text: str, heading: str) -> bool:
    key = re.sub(r"\W", "", text.lower())
    yes_or_no = heading.lower().startswith("return")
    if key in ("return", "roundtrip", "rt") or (yes_or_no and key in ("yes", "y", "true")):
        return True
    if key in ("oneway", "single", "ow") or (yes_or_no and key in ("no", "n", "false")):
        return False
    raise ToolError("write return or one way")


def _read_mode(text: str) -> Mode:
    if text.lower() not in _MODES:
        raise ToolError("write flight, train or ferry")
    return _MODES[text.lower()]


def _read_stops(text: str) -> int | None:
    if re.fullmatch(r"(?i)non[ -]?stop|direct", text):
        return 0
    if match := re.fullmatch(r"(?i)(\d)(?:[.,]0+)?(?: stops?)?", text):
        return int(match[1])
    if not text:
        return None
    raise ToolError("write a number, or nonstop")
