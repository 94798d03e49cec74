"""Reads a trip request without a model, for direct mode."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from deskmate_tools.text import content_words, sentences
from deskmate_tools.travel import places

_WEATHER = re.compile(r"\b(weather|forecast|rain\w*|snow\w*|warm|hot|cold|sunny|temperature|pack)\b", re.IGNORECASE)
_FLIGHTS = re.compile(r"\b(flights?|fly|flying|fares?|tickets?|cost|price)\b", re.IGNORECASE)
_WHOLE_TRIP = re.compile(r"\b(plan|pitch|trip|getaway)\b", re.IGNORECASE)
_BEFORE_A_PLACE = {"to", "in", "for", "at", "about", "visit", "visiting", "from", "on"}
_NEVER_A_PLACE = {
    "christmas",
    "easter",
    "dates",
    "sun",
    "mon",
    "mar",
    "jan",
    "sat",
    "nov",
    "dec",
    "sep",
    "march",
    "may",
    "august",
    "fly",
    "plan",
    "trip",
    "price",
    "date",
    "best",
    "hot",
    "time",
    "work",
}
_WELL_KNOWN = 100_000
_LONGEST_NAME = 6


@dataclass(frozen=True)
class TripRequest:
    origin: str | None
    destination: str | None
    wants_weather: bool
    wants_flights: bool


def read_request(messages: Sequence[str], replies_before: Sequence[str] = (), from_where: str = "") -> TripRequest:
    """Later messages amend earlier ones. What the bot had just asked tells which place a bare name is."""
    origin = destination = None
    weather = flights = True
    for message, asked_for in zip_longest(messages, replies_before, fillvalue=""):
        found = _place_names(message)
        if origin and asked_for.startswith(f"Which {origin} "):
            origin = _narrowed(origin, message, found)
            continue
        if destination and asked_for.startswith(f"Which {destination} "):
            destination = _narrowed(destination, message, found)
            continue
        if found and from_where and asked_for == from_where:
            origin = found[0][1]
            continue
        origins = [name for before, name, after in found if before == "from" or (after == "to" and len(found) > 1)]
        others = sorted((pair for pair in found if pair[1] not in origins), key=lambda p: p[0] not in _BEFORE_A_PLACE)
        origin = origins[0] if origins else origin
        destination = others[0][1] if others else destination
        asked = bool(_WEATHER.search(message)), bool(_FLIGHTS.search(message) or origins)
        if any(asked) and not _WHOLE_TRIP.search(message):
            weather, flights = asked
    return TripRequest(origin, destination, weather, flights)


def well_known_places(text: str) -> list[str]:
    """The cities that a text names. A sentence's first word has a capital anyway, so it must be very well known."""
    found = [
        name
        for sentence in sentences(text)[:50]
        for before, name, _ in _place_names(sentence)
        if name[0].isupper() and not name.isupper() and places.prominence(name) >= _WELL_KNOWN * (1 if before else 5)
    ]
    return list(dict.fromkeys(found))


def _narrowed(name: str, answer: str, found: list[tuple[str, str, str]]) -> str:
    """The answer to "Which Portland?" may be "Maine" or "Portland, Maine"."""
    for words in (answer, *reversed(answer.split())):
        if places.prominence(f"{name}, {words}"):
            return f"{name}, {words.strip('.!')}"
    return found[0][1] if found else name


def _place_names(message: str) -> list[tuple[str, str, str]]:
    """Each place that the message names, between the word before it and the word after it."""
    words = list(re.finditer(r"[^\W\d_]+", message[:1000]))
    lowered = ["", *(word[0].lower() for word in words), ""]
    found = []
    start = 0
    while start < len(words):
        for end in range(min(start + _LONGEST_NAME, len(words)), start, -1):
            name = message[words[start].start() : words[end - 1].end()]
            # "Portland or Seattle" names no state, but "Portland OR" does.
            ends_well = content_words(words[end - 1][0]) or (end - start > 1 and words[end - 1][0].isupper())
            if ends_well and _is_place(name, lowered[start], alone=end - start == len(words)):
                found.append((lowered[start], name, lowered[end + 1]))
                start = end - 1
                break
        start += 1
    return found


def _is_place(name: str, before: str, alone: bool) -> bool:
    if name.lower() in _NEVER_A_PLACE:
        return False
    # Many ordinary words are also small towns, so those need both a capital and a preposition.
    clues = name[0].isupper() + (alone or before in _BEFORE_A_PLACE) + (" " in name)
    if clues >= 2 and len(name) > 3 and places.country_code(name):
        return True
    return places.prominence(name) >= (float("inf"), _WELL_KNOWN, 1, 1)[clues]
