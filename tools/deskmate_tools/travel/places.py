"""Finds a typed place offline: its coordinates, time zone and commercial airports."""

import gzip
import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from deskmate_tools.errors import BadInputError, ToolError
from deskmate_tools.text import fold, shorten

_CLEAR_LEAD = 20
"""How many times better known a place must be than its namesake to be taken without asking."""
_HOME_ADVANTAGE = 5
_ALIAS_WEIGHT = 0.02
_COUNTRY_NICKNAMES = {
    "uk": "GB",
    "britain": "GB",
    "great britain": "GB",
    "america": "US",
    "united states of america": "US",
    "uae": "AE",
    "holland": "NL",
    "netherlands": "NL",
    "czech republic": "CZ",
    "turkiye": "TR",
}


class Place(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    label: str
    """The name with its country, which resolves to this same place again."""
    country: str
    latitude: float
    longitude: float
    timezone: str
    airports: tuple[str, ...]


class AmbiguousPlaceError(BadInputError):
    """Its message is the question to put to the asker."""


def resolve(text: str, home_country: str | None = None) -> Place:
    return _atlas().resolve(text, home_country)


def resolve_in(text: str, country: str | None) -> Place:
    """In that country, if it has such a place."""
    try:
        return resolve(f"{text}, {country_name(country)}" if country else text)
    except AmbiguousPlaceError:
        raise
    except ToolError:
        return resolve(text, country)


def labels(text: str) -> list[str]:
    """Of the best-known places with this name."""
    return _atlas().labels(text)


def prominence(text: str) -> float:
    """How well known the best place of this name is: about a million for a large city, 0 for none."""
    return _atlas().prominence(text)


def country_code(text: str) -> str | None:
    return _atlas().country_codes.get(_key(text))


def country_name(code: str) -> str:
    return str(_atlas().countries[code][0])


def _key(text: str) -> str:
    words = re.findall(r"[^\W_]+", fold(text).replace(".", ""))
    return " ".join("saint" if word == "st" else word for word in words)


class _Atlas:
    def __init__(self, data: dict[str, Any]) -> None:
        self.countries = data["countries"]
        self.country_codes = _COUNTRY_NICKNAMES | {
            _key(name): code for code, names in self.countries.items() for name in [code, *names]
        }
        self._airports = data["airports"]
        self._city_codes = data["city_codes"]
        self._rows = data["places"]
        self._by_name: dict[str, list[tuple[int, bool]]] = defaultdict(list)
        for number, row in enumerate(self._rows):
            self._by_name[_key(row[0])].append((number, True))
            for alias in {_key(alias) for alias in row[9]} - {_key(row[0])}:
                self._by_name[alias].append((number, False))

    def prominence(self, text: str) -> float:
        if text.isupper() and (text in self._airports or text in self._city_codes):
            return 1e6
        return max((weight for weight, _ in self._candidates(text, None)), default=0)

    def labels(self, text: str) -> list[str]:
        return [self._place(row).label for _, row in self._candidates(text, None)[:3]]

    def resolve(self, text: str, home_country: str | None) -> Place:
        candidates = self._candidates(text, home_country)
        code = text.strip().upper()
        # GOA is Genoa's airport and Goa is a state: a code wins only in capitals, or when nothing else fits.
        if text.strip() == code or not candidates:
            if code in self._city_codes:
                wanted = self._city_codes[code]
                return self._place(max((r for r in self._rows if r[7] == wanted), key=lambda row: row[8]))
            if code in self._airports:
                return self._airport(code)
        if (labelled := re.search(r"\(([A-Z]{3})\)", text)) and labelled[1] in self._airports:
            return self._airport(labelled[1])
        # The text may be a model's, and an error is shown to people, so nothing like a link is repeated.
        shown = shorten(re.sub(r"[^\w ,'’-]", " ", text), 60)
        country = self.country_codes.get(_key(text)) if len(_key(text)) > 2 or not candidates else None
        if country and not any(row[3] == country and _key(row[0]) == _key(text) for _, row in candidates):
            raise AmbiguousPlaceError(f"Which city in {shown} do you mean?")
        if not candidates:
            raise BadInputError(f'I know no place called "{shown}". Try the nearest city or its airport code.')
        best = candidates[0][0]
        rivals = [self._place(row) for weight, row in candidates[:4] if weight * _CLEAR_LEAD > best]
        if len(labels := list(dict.fromkeys(place.label for place in rivals))) > 1:
            raise AmbiguousPlaceError(f"Which {shown} do you mean: {'; or '.join(labels)}?")
        return rivals[0]

    def _candidates(self, text: str, home_country: str | None) -> list[tuple[float, list[Any]]]:
        """Best first. The longest leading run of words is the name; the rest must say where it is."""
        words = _key(text).split()[:12]
        for length in range(len(words), 0, -1):
            matches = [
                (self._rows[number], is_main_name)
                for number, is_main_name in self._by_name.get(" ".join(words[:length]), [])
                if self._lies_in(self._rows[number], words[length:])
            ]
            if matches:
                weighted = [
                    (
                        row[8] * (1 if main else _ALIAS_WEIGHT) * (_HOME_ADVANTAGE if row[3] == home_country else 1),
                        row,
                    )
                    for row, main in matches
                ]
                return sorted(weighted, key=lambda pair: -pair[0])
        return []

    def _lies_in(self, row: list[Any], words: list[str]) -> bool:
        _, region, region_code, country = row[:4]
        for split in range(len(words) + 1):
            first, rest = " ".join(words[:split]), " ".join(words[split:])
            if first in ("", _key(region), _key(region_code)) and (not rest or self.country_codes.get(rest) == country):
                return True
        return False

    def _place(self, row: list[Any]) -> Place:
        name, region, _, country, latitude, longitude, timezone, airports, weight = row[:9]
        namesakes = [self._rows[number] for number, _ in self._by_name[_key(name)]]
        needs_region = country in ("US", "CA") or any(
            other is not row and other[3] == country and other[8] * _CLEAR_LEAD > weight for other in namesakes
        )
        parts = [name, region if needs_region else "", self.countries.get(country, [country])[0]]
        return Place(
            name=name,
            label=", ".join(part for part in parts if part),
            country=country,
            latitude=latitude,
            longitude=longitude,
            timezone=timezone,
            airports=airports,
        )

    def _airport(self, code: str) -> Place:
        name, city, country, latitude, longitude, timezone = self._airports[code]
        return Place(
            name=city or name,
            label=f"{name} ({code}), {self.countries.get(country, [country])[0]}",
            country=country,
            latitude=latitude,
            longitude=longitude,
            timezone=timezone,
            airports=(code,),
        )


@cache
def _atlas() -> _Atlas:
    return _Atlas(json.loads(gzip.decompress((Path(__file__).parent / "data/places.json.gz").read_bytes())))
