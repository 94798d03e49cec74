"""The table of places that ships with the package: a compressed SQLite file, unpacked on first use."""

import gzip
import re
import sqlite3
import threading
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from deskmate_tools.text import fold

FILE = Path(__file__).parent / "travel/data/places.sqlite.gz"
SMALL_TOWN = 15_000
# Latitudes and longitudes are in thousandths of a degree, which packs far smaller than a float.
SCHEMA = """
CREATE TABLE country (code TEXT PRIMARY KEY, name, iso3, continent);
CREATE TABLE city_code (code TEXT PRIMARY KEY, airports);
CREATE TABLE airport (code TEXT PRIMARY KEY, name, city, country, latitude, longitude, timezone);
CREATE TABLE place (
    id INTEGER PRIMARY KEY, name, region, region_code, country, latitude, longitude, timezone, airports, weight, small
);
CREATE TABLE name (key TEXT, place INTEGER, main, PRIMARY KEY (key, place)) WITHOUT ROWID;
"""
_LOCK = threading.Lock()


class Entry(NamedTuple):
    """A town or an area, as found under one of its names."""

    id: int
    name: str
    region: str
    region_code: str
    country: str
    latitude: int
    longitude: int
    timezone: str
    airports: str
    weight: int
    """How well known it is: about a million for a large city."""
    small: bool
    main: bool
    """Whether it was found under its own name, and not under another language's."""


class Airport(NamedTuple):
    code: str
    name: str
    city: str
    country: str
    latitude: int
    longitude: int
    timezone: str


def name_key(text: str) -> str:
    """A name without case, accents or punctuation."""
    words = re.findall(r"[^\W_]+", fold(text).replace(".", ""))
    return " ".join("saint" if word == "st" else word for word in words)


def named(keys: Collection[str]) -> list[Entry]:
    marks = ",".join("?" * len(keys))
    query = f"SELECT place.*, main FROM name JOIN place ON id = name.place WHERE key IN ({marks})"  # noqa: S608
    return [Entry(*row) for row in _rows(query, *keys)]


def airport(code: str) -> Airport | None:
    return next((Airport(*row) for row in _rows("SELECT * FROM airport WHERE code = ?", code)), None)


def city_with_code(code: str) -> Entry | None:
    """The city of a code for several airports, such as LON."""
    query = "SELECT place.*, 1 FROM city_code JOIN place USING (airports) WHERE code = ? ORDER BY weight DESC LIMIT 1"
    return next((Entry(*row) for row in _rows(query, code)), None)


@cache
def countries() -> dict[str, str]:
    """Each country's English name, by its code."""
    return dict(_rows("SELECT code, name FROM country"))


def continent(country: str) -> str | None:
    """GeoNames' code for it, such as EU."""
    return next((code for (code,) in _rows("SELECT continent FROM country WHERE code = ?", country)), None)


def _rows(query: str, *values: str) -> list[Any]:
    with _LOCK:
        return _database().execute(query, values).fetchall()


@cache
def _database() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.deserialize(gzip.decompress(FILE.read_bytes()))
    return database
