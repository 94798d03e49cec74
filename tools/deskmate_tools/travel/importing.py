"""Reads travellers, fares and hotels from people's spreadsheets."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import Engine

from deskmate_tools import cells
from deskmate_tools.countries import country_name
from deskmate_tools.errors import ToolError
from deskmate_tools.imports import Preview, recalling
from deskmate_tools.records import Answers, Imported, Layout, Recall, Record, no_answers, read_records, read_tables
from deskmate_tools.text import count, shorten
from deskmate_tools.travel import places
from deskmate_tools.travel.fare_table import FareTable
from deskmate_tools.travel.fares import Fare
from deskmate_tools.travel.hotels import HotelRate, HotelTable
from deskmate_tools.travel.money import read_money
from deskmate_tools.travel.places import Place
from deskmate_tools.travel.tables import FareRow
from deskmate_tools.travel.travellers import Traveller, Travellers, read_country, read_profile
from deskmate_tools.travel.wishes import Mode

T = TypeVar("T")
_MOST_NAMED = 12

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
    "trip": "trip,type,trip type,journey,legs,return,round trip",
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
TRAVELLERS = Layout("travellers", _TRAVELLER_COLUMNS, [["name"], ["slack_id", "email"]], listed_as={"slack_id": "id"})
FARES = Layout(
    "fares",
    _FARE_COLUMNS,
    [["from"], ["to"], ["price"], ["trip"]],
    dates=_VALIDITY.keys(),
    listed_as={"from": "origin", "to": "destination", "trip": "round_trip", "number": "numbers", "duration": "minutes"},
)
HOTELS = Layout(
    "hotels",
    _HOTEL_COLUMNS,
    [["city"], ["hotel"], ["rate"]],
    dates=_VALIDITY.keys(),
    listed_as={"hotel": "name", "rate": "nightly"},
)
_MODES: dict[str, Mode] = dict.fromkeys(("", "flight", "air", "plane", "fly"), "flight")
_MODES |= dict.fromkeys(("train", "rail"), "train")
_MODES |= dict.fromkeys(("ferry", "boat", "ship"), "ferry")


def preview_travellers(engine: Engine, file: Path, answers: Answers) -> Preview:
    imported = read_travellers(file, travellers := Travellers(engine), recalling(engine, answers))
    profiles = dict(imported.items)

    def store() -> str:
        travellers.save(profiles)
        return f"Imported {count(len(profiles), 'traveller')}; {count(len(imported.bad_rows), 'bad row')} left out."

    at_home = sum(bool(one.home_city) for one in profiles.values())
    summary = f"With a home city: {at_home:,} of {len(profiles):,}." if at_home else "Nobody has a home city."
    return Preview(imported, [summary], store, is_partial=bool(imported.bad_rows))


def preview_fares(
    engine: Engine, file: Path, answers: Answers, day_first: bool | None = None, *, skip_bad: bool = False
) -> Preview:
    imported, table = read_fares(file, day_first, recalling(engine, answers)), FareTable(engine)
    fares = [Fare.model_validate(row.fare) for row in imported.items]
    summary = [
        _tally("Modes", (fare.mode for fare in fares)),
        _tally("Currencies", (fare.price.currency for fare in fares)),
        f"It replaces {count(len(table.rows()), 'fare')}.",
    ]
    return _whole_table(imported, summary, table.replace, ("fare", "fare"), skip_bad)


def preview_hotels(
    engine: Engine, file: Path, answers: Answers, day_first: bool | None = None, *, skip_bad: bool = False
) -> Preview:
    imported, table = read_hotels(file, day_first, recalling(engine, answers)), HotelTable(engine)
    summary = [
        _tally("Cities", (rate.city for rate in imported.items)),
        _tally("Currencies", (rate.nightly.currency for rate in imported.items)),
        f"It replaces {count(len(table.rates()), 'rate')}.",
    ]
    return _whole_table(imported, summary, table.replace, ("hotel", "rate"), skip_bad)


def _whole_table(
    imported: Imported[T],
    summary: list[str],
    replace: Callable[[list[T]], None],
    nouns: tuple[str, str],
    skip_bad: bool,
) -> Preview:
    """`nouns` name the table and one of its rows."""

    def store() -> str:
        replace(imported.items)
        return f"The {nouns[0]} table now has {count(len(imported.items), nouns[1])}."

    advice = "Fix them, or add --skip-bad." if imported.items else f"No row is a {nouns[0]}."
    is_refused = not imported.items or (imported.bad_rows and not skip_bad)
    return Preview(
        imported, summary, store, refusal=f"The {nouns[0]} table was not changed. {advice}" if is_refused else ""
    )


def _tally(heading: str, values: Iterable[str]) -> str:
    counted = [f"{value} ({number:,})" for value, number in Counter(values).most_common()]
    return f"{heading}: {'; '.join(counted[:_MOST_NAMED])}{' and more' * (len(counted) > _MOST_NAMED)}."


def read_travellers(file: Path, existing: Travellers, recall: Recall = no_answers) -> Imported[tuple[str, Traveller]]:
    """An empty cell keeps what the profile has, so an import does not wipe what people typed themselves."""
    seen: dict[str, dict[str, str]] = {}

    def read(record: Record) -> tuple[str, Traveller]:
        user_id = _traveller_key(record, existing)
        given = {name: text for name in record.table.columns if (text := record.text(name))}
        if seen.setdefault(user_id, given) != given:
            raise ToolError(f"{user_id} is also in an earlier row, with other details")
        before = existing.find(user_id)
        currency = {"currency": _currency(record, "budget") if "budget" in given else ""}
        if "home_city" in given and "country" not in given and not (before and before.country):
            with suppress(ToolError):  # The profile's own reader names the fault.
                given = given | {"home_city": _place(given["home_city"], {_country_of_price(record, "budget")}).label}
        return user_id, read_profile((before.as_text() if before else {}) | given | currency)

    return read_records(read_tables(file, TRAVELLERS, recall=recall), read)


def read_fares(file: Path, day_first: bool | None = None, recall: Recall = no_answers) -> Imported[FareRow]:
    return read_records(read_tables(file, FARES, day_first, recall), partial(_fare, now=datetime.now(UTC)))


def read_hotels(file: Path, day_first: bool | None = None, recall: Recall = no_answers) -> Imported[HotelRate]:
    return read_records(read_tables(file, HOTELS, day_first, recall), _hotel)


def _traveller_key(record: Record, existing: Travellers) -> str:
    typed = [record.text(column).strip("<@>") for column in ("slack_id", "email")]
    # Beside an email column, "ID" is as likely to be a staff number.
    if re.fullmatch(r"[UW][A-Z0-9]+", typed[0].upper()):
        return typed[0].upper()
    if email := next((text for text in reversed(typed) if re.fullmatch(r"[^\s@,;<>]+@[^\s@,;]+\.\w+", text)), None):
        return existing.key_for(email)
    raise ToolError("the Slack ID must be a member ID, such as U0123ABCD, or the row needs a work email")


def _fare(record: Record, now: datetime) -> FareRow:
    mode = record.read("mode", _read_mode)
    origin, destination = _ends(record, mode)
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
        round_trip=record.read("trip", partial(_is_round_trip, record)),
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


def _ends(record: Record, mode: Mode) -> tuple[Place, Place]:
    """A name that several places have is settled by the other end and by the currency."""
    hints = {_country_of_price(record, "price")}
    for name in ("from", "to"):
        with suppress(ToolError):
            country = places.resolve_as_spelt(record.text(name)).country
            hints = {country} if mode == "train" else hints | {country}
    return record.read("from", partial(_place, hints=hints)), record.read("to", partial(_place, hints=hints))


def _place(text: str, hints: Collection[str | None]) -> Place:
    """Of namesakes, the best known is taken if it lies in one of these countries and has no rival there."""
    try:
        return places.resolve_as_spelt(text)
    except places.AmbiguousPlaceError:
        best = [places.resolve(label) for label in places.labels(text)[:1]]
        if not best or best[0].country not in hints:
            raise
        return places.resolve_in(text, best[0].country)


def _country_of_price(record: Record, name: str) -> str | None:
    """A currency's code starts with its country's."""
    with suppress(ToolError):
        return read_money(record.text(name), _currency(record, name)).currency[:2]
    return None


def _hotel(record: Record) -> HotelRate:
    if not record.text("hotel"):
        raise ToolError("the hotel has no name")
    country = record.read("country", read_country) if record.text("country") else None
    hints = {_country_of_price(record, "rate")}
    city = record.read("city", lambda text: places.resolve_in(text, country) if country else _place(text, hints))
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


def _is_round_trip(record: Record, text: str) -> bool:
    key = re.sub(r"\W", "", text.lower())
    yes_or_no = record.heading("trip").lower().startswith(("return", "round")) or "trip" in record.table.answers.columns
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
