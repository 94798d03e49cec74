"""Finds a typed place offline: its coordinates, time zone and commercial airports."""

import math
import re
from functools import cache
from string import ascii_lowercase

from pydantic import BaseModel, ConfigDict

from deskmate_tools import countries, gazetteer
from deskmate_tools.countries import country_name as country_name
from deskmate_tools.errors import BadInputError, ToolError
from deskmate_tools.gazetteer import Airport, Entry, name_key
from deskmate_tools.language import _, current_language
from deskmate_tools.text import shorten
from deskmate_tools.travel import place_names

_CLEAR_LEAD = 20
"""How many times better known a place must be than its namesake to be taken without asking."""
_LEAD_OVER_A_VILLAGE = 3
_HOME_ADVANTAGE = 5
_ALIAS_WEIGHT = 0.02
_TYPO_LENGTHS = range(5, 31)
_TYPO_WEIGHT = 300
"""A slip is corrected only to a place this well known: nearly any word is one letter from some village."""
Point = tuple[float, float]
_Ranked = list[tuple[float, Entry]]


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
    misspelt_as: str | None = None
    """What was typed, if a slip in it was corrected."""

    @property
    def local_name(self) -> str:
        """In the reader's language."""
        return place_names.city_in(current_language(), self.name, self.country, self.timezone)

    @property
    def local_label(self) -> str:
        town, _comma, country = self.label.rpartition(", ")
        town = self.local_name + town.removeprefix(self.name) if town.startswith(self.name) else town
        return f"{town}, {place_names.country_in(current_language(), self.country, country)}"

    @property
    def point(self) -> Point:
        return self.latitude, self.longitude

    def km_to(self, point: Point) -> float:
        lat, lon, other_lat, other_lon = map(math.radians, (*self.point, *point))
        across = math.cos(lat) * math.cos(other_lat) * math.sin((other_lon - lon) / 2) ** 2
        return 12742 * math.asin(math.sqrt(math.sin((other_lat - lat) / 2) ** 2 + across))


class AmbiguousPlaceError(BadInputError):
    """Its message is the question to put to the asker."""


def resolve(text: str, home_country: str | None = None) -> Place:
    """The place that a text names, with one slip of the keys corrected."""
    ranked, code = _candidates(text, home_country), text.strip().upper()
    # GOA is Genoa's airport and Goa is a state: a code wins only in capitals, or when no city fits.
    if text.strip() == code or all(entry.small for _weight, entry in ranked):
        if city := gazetteer.city_with_code(code):
            return _place(city)
        if airport := gazetteer.airport(code):
            return _airport(airport)
    if (labelled := re.search(r"\(([A-Z]{3})\)", text)) and (airport := gazetteer.airport(labelled[1])):
        return _airport(airport)
    # The text may be a model's, and an error is shown to people, so nothing like a link is repeated.
    shown = shorten(re.sub(r"[^\w ,'’-]", " ", text), 60)
    cities = {entry.country for _weight, entry in ranked if entry.main and not entry.small}
    # Mexico is the country, whatever town shares its name. But Granada is a city before it is Spanish for Grenada.
    country = _label_countries().get(name_key(text)) if cities else country_code(text)
    if country and country not in cities:
        raise AmbiguousPlaceError(_("Which city in {country} do you mean?").format(country=shown))
    misspelt = not ranked
    ranked = ranked or _candidates(text, home_country, slips=True)
    if not ranked:
        unknown = _('I know no place called "{typed}". Try the nearest city or its airport code.')
        raise BadInputError(unknown.format(typed=shown))
    lead, best = ranked[0]
    rivals = [
        _place(entry)
        for weight, entry in ranked[:4]
        if weight * (_LEAD_OVER_A_VILLAGE if entry.small and not best.small else _CLEAR_LEAD) > lead
    ]
    rivals = [place for place in rivals if place.label == text][:1] or rivals
    if len(names := list(dict.fromkeys(place.label for place in rivals))) > 1:
        question = _("Which {typed} do you mean: {places}?")
        raise AmbiguousPlaceError(question.format(typed=shown, places=f";{_(' or ')}".join(names)))
    return rivals[0].model_copy(update={"misspelt_as": shown}) if misspelt else rivals[0]


def resolve_as_spelt(text: str, home_country: str | None = None) -> Place:
    """For what is stored, where nobody would see a correction."""
    place = resolve(text, home_country)
    if place.misspelt_as:
        question = _('I know no place called "{typed}". Is it {place}?')
        raise BadInputError(question.format(typed=place.misspelt_as, place=place.label))
    return place


def resolve_in(text: str, country: str | None) -> Place:
    """In that country, if it has such a place."""
    try:
        return resolve_as_spelt(f"{text}, {country_name(country)}" if country else text)
    except AmbiguousPlaceError:
        raise
    except ToolError:
        return resolve_as_spelt(text, country)


def labels(text: str) -> list[str]:
    """Of the best-known places with this name."""
    return [_place(entry).label for _weight, entry in _candidates(text, None)[:3]]


def prominence(text: str, *, slips: bool = False) -> float:
    """How well known the best place of this name is: about a million for a large city, 0 for none."""
    if len(text) == 3 and text.isupper() and (gazetteer.airport(text) or gazetteer.city_with_code(text)):
        return 1e6
    return max((weight for weight, _entry in _candidates(text, None, slips=slips)), default=0)


def country_code(text: str) -> str | None:
    """By any of its names, or by the one that a place's label ends with."""
    return countries.country_code(text) or _label_countries().get(name_key(text))


@cache
def _label_countries() -> dict[str, str]:
    return {name_key(name): code for code, name in gazetteer.countries().items()}


def _candidates(text: str, home_country: str | None, *, slips: bool = False) -> _Ranked:
    """Best first. The longest leading run of words is the name; the rest must say where it is."""
    words = name_key(text).removeprefix("the " if slips else "").split()[:12]
    for length in range(len(words), 0, -1):
        name = " ".join(words[:length])
        entries = gazetteer.named(_one_slip_from(name) if slips else [name])
        weights = {
            entry: entry.weight * (1 if entry.main else _ALIAS_WEIGHT)
            for entry in entries
            if _lies_in(entry, words[length:])
        }
        ranked = [
            (weight * (_HOME_ADVANTAGE if entry.country == home_country else 1), entry)
            for entry, weight in weights.items()
            if not slips or weight >= _TYPO_WEIGHT
        ]
        if ranked:
            return sorted(ranked, key=lambda pair: -pair[0])
    return []


def _one_slip_from(name: str) -> set[str]:
    """The name with one letter dropped, added, changed, or swapped with the next."""
    if len(name) not in _TYPO_LENGTHS:
        return set()
    cuts = [(name[:position], name[position:]) for position in range(len(name) + 1)]
    letters = ["", " ", *ascii_lowercase]
    edited = {head + letter + tail[skip:] for head, tail in cuts for letter in letters for skip in (0, 1)}
    return edited | {head + tail[1::-1] + tail[2:] for head, tail in cuts}


def _lies_in(entry: Entry, words: list[str]) -> bool:
    regions = ("", name_key(entry.region), name_key(entry.region_code)) if words else ("",)
    return any(
        " ".join(words[:split]) in regions
        and (not words[split:] or country_code(" ".join(words[split:])) == entry.country)
        for split in range(len(words) + 1)
    )


def _place(entry: Entry) -> Place:
    needs_region = entry.country in ("US", "CA") or any(
        other.id != entry.id and other.country == entry.country and other.weight * _CLEAR_LEAD > entry.weight
        for other in gazetteer.named([name_key(entry.name)])
        if entry.small or not other.small
    )
    label = f"{entry.name}, {entry.region}" if needs_region and entry.region else entry.name
    return _located(entry, entry.name, label, entry.airports.split())


def _airport(airport: Airport) -> Place:
    return _located(airport, airport.city or airport.name, f"{airport.name} ({airport.code})", [airport.code])


def _located(row: Entry | Airport, name: str, label: str, airports: list[str]) -> Place:
    return Place(
        name=name,
        label=f"{label}, {gazetteer.countries().get(row.country, row.country)}",
        country=row.country,
        latitude=row.latitude / 1000,
        longitude=row.longitude / 1000,
        timezone=row.timezone,
        airports=tuple(airports),
    )
