"""Reads which look-up an English message starts, for direct mode. It never fills in an act."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from deskmate_tools import dates
from deskmate_tools.text import content_words, fold
from deskmate_tools.travel import places

_BEFORE_A_PLACE = {"to", "in", "for", "at", "about", "visit", "visiting", "from", "on", "or"}
_NEVER_A_PLACE = frozenset(
    "christmas easter dates sun mon mar jan sat nov dec sep march may august fly plan trip price date best hot time "
    "work business first economy hotel train ferry".split()
)
_WELL_KNOWN = 100_000
_A_TOWN = 100
_LONGEST_NAME = 6


class Mention(NamedTuple):
    before: str
    """The word before it, in lower case."""
    name: str
    after: str

    @property
    def is_introduced(self) -> bool:
        return self.before in _BEFORE_A_PLACE


def mentions(message: str) -> list[Mention]:
    words = list(re.finditer(r"[^\W\d_]+", message[:1000]))
    lowered = ["", *(word[0].lower() for word in words), ""]
    found = []
    start = 0
    while start < len(words):
        before = lowered[start - 1] if lowered[start] == "the" else lowered[start]
        for end in range(min(start + _LONGEST_NAME, len(words)), start, -1):
            name = message[words[start].start() : words[end - 1].end()]
            # "Portland or Seattle" names no state, but "Portland OR" does.
            ends_well = content_words(words[end - 1][0]) or (end - start > 1 and words[end - 1][0].isupper())
            in_a_list = " or " in message and message[words[end - 1].end() :].startswith((",", " or "))
            if ends_well and _is_place(name, "or" if in_a_list else before, alone=end - start == len(words)):
                found.append(Mention(before, name, lowered[end + 1]))
                start = end - 1
                break
        start += 1
    return found


def _is_place(name: str, before: str, alone: bool) -> bool:
    if name.lower() in _NEVER_A_PLACE or name.lower() in (*dates.MONTHS, *dates.WEEKDAYS):
        return False
    if len(name) == 3 and name.isupper() and before not in ("", *_BEFORE_A_PLACE):  # TAP is also an airport's code.
        return False
    # Many ordinary words are also towns, so those need both a capital and a preposition.
    clues = name[0].isupper() + (alone or before in _BEFORE_A_PLACE) + (" " in name)
    if clues >= 2 and len(name) > 3 and places.country_code(name):
        return True
    leads_to_a_place = alone or before in ("to", "from", "in")
    if places.prominence(name) >= (float("inf"), _WELL_KNOWN, 1 if leads_to_a_place else _A_TOWN, 1)[clues]:
        return True
    return (
        clues >= 2
        and (leads_to_a_place or before == "or")
        and " " not in name
        and places.prominence(name, slips=True) > 0
    )


_WEATHER = re.compile(r"\b(weather|forecast|rain\w*|snow\w*|warm|hot|cold|sunny|temperature|pack)\b", re.IGNORECASE)
_FLIGHTS = re.compile(r"\b(flights?|fly|flying|fares?|tickets?|cost|price)\b", re.IGNORECASE)
_HOTELS = re.compile(r"\b(hotels?|accommodation)\b", re.IGNORECASE)
_WHOLE_TRIP = re.compile(r"\b(plan|pitch|trip|getaway)\b", re.IGNORECASE)
_FOR_WORK = re.compile(r"(?i)\b(work|business(?! class)|clients?|customers?|conference|off-?site|meetings?|policy)\b")
_THIS_TRIP = re.compile(r"\b(total|whole cost|for approval)\b")
_OWN_TRIPS = re.compile(
    r"\b(my trips|approved|declined|status|wait\w* for (me|my)|(send|submit) .{1,30} for approval|"
    r"withdraw|cancel (my|the|this|that|it|trip))\b"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_NUMBERED = re.compile(
    rf"(?:choose )?(?:(?P<kind>option|fare|hotel|flight home) )?(?P<number>\d\d?)|"
    rf"the (?P<nth>{'|'.join(_ORDINALS)}) one"
)
_COLLEAGUE = re.compile(r"(?i:\b(?:for|send|fly)\s+)@([UW][A-Z0-9]+)\b|@([UW][A-Z0-9]+)['’]s (?i:trip|flight)")
_GROUP = re.compile(rf"(?i)\b(\d{{1,3}}|{'|'.join(list(dates.COUNTS)[2:])}) (of us|people|adults|travell?ers)\b")
_FILTERS: dict[str, dict[str, Any]] = {
    "business class": {"cabin": "business"},
    "first class": {"cabin": "first"},
    "premium economy": {"cabin": "premium_economy"},
    "(?<!premium )economy": {"cabin": "economy"},
    "non-?stop|direct": {"max_stops": 0},
    "trains?": {"mode": "train"},
    "ferry|ferries": {"mode": "ferry"},
}
_NO_WISH = frozenset(
    (
        "please thanks hi hello like want need would could can go going get show find give tell look travel visit "
        "visiting much instead one ones options cheapest cheap best next today tomorrow tonight week weeks weekend "
        "month day days night nights dates return back th st nd rd work business client meeting conference enough "
        "compare policy"
    ).split()
    + [name for word in (*dates.MONTHS, *dates.WEEKDAYS) for name in (word, word[:3])]
)
"""Words that ask for nothing beyond what is read here. Any other is reported as left out."""
_MOST_PLACES = 3


@dataclass
class TripRequest:
    origin: str | None = None
    destinations: list[str] = field(default_factory=list)
    """Several are alternatives."""
    wants_weather: bool = True
    wants_flights: bool = True
    wants_hotels: bool = False
    for_work: bool = False
    filters: dict[str, Any] = field(default_factory=dict)
    colleague: str | None = None
    places_left_out: list[str] = field(default_factory=list)
    words_left_out: list[str] = field(default_factory=list)


def read_errand(message: str, *, in_a_thread: bool) -> tuple[str, dict[str, Any]] | None:
    """For a message about a trip that is under way, the tool that shows it with its buttons, and the arguments.

    A choice changes the trip, so it counts only when the message is a button's label or number and nothing else.
    """
    text = message.lower().strip(" .!")
    if in_a_thread and (choice := _NUMBERED.fullmatch(text)):
        number = _ORDINALS.index(choice["nth"]) + 1 if choice["nth"] else int(choice["number"])
        return "chooseOption", {(choice["kind"] or "option").replace(" ", "_"): number}
    if in_a_thread and (kind := text.removesuffix(" trip")) in ("work", "personal"):
        return "planTrip", {"personal": kind == "personal"}
    if in_a_thread and _THIS_TRIP.search(text):
        return "showTrip", {}
    return ("myTrips", {}) if _OWN_TRIPS.search(text) else None


def read_request(messages: Sequence[str], answers: Sequence[bool] = ()) -> TripRequest:
    """Later messages amend earlier ones. `answers` marks those that answer a question of the bot's."""
    request = TripRequest()
    for position, message in enumerate(messages):
        found = mentions(message)
        if not (position < len(answers) and answers[position] and _take_answer(request, message, found)):
            _amend(request, message, found)
    return request


def _amend(request: TripRequest, message: str, found: list[Mention]) -> None:
    origins = [one for one in found if one.before == "from"] or [one for one in found[:-1] if one.after == "to"][:1]
    origins = [one for one in origins if one.before != "to"]
    others = [one for one in found if one not in origins[:1] and one.name not in (o.name for o in origins[:1])]
    alternatives = any(one.before in ("or", "vs") for one in others[1:]) or "compare" in message.lower()
    ranked = others if alternatives else sorted(others, key=lambda one: not one.is_introduced)
    names = list(dict.fromkeys(one.name for one in ranked))
    request.origin = origins[0].name if origins else request.origin
    if names:
        kept = _MOST_PLACES if alternatives else 1
        request.destinations, request.places_left_out = names[:kept], names[kept:]
    rest = message
    for pattern, arguments in _FILTERS.items():
        rest, said = re.subn(rf"(?i)\b({pattern})\b", " ", rest)
        request.filters |= arguments if said else {}
    weather, hotels = bool(_WEATHER.search(message)), bool(_HOTELS.search(message))
    flights = bool(_FLIGHTS.search(message) or origins or rest != message)
    request.wants_hotels = hotels
    request.for_work |= bool(_FOR_WORK.search(message))
    if (weather or flights or hotels) and not _WHOLE_TRIP.search(message):
        request.wants_weather, request.wants_flights = weather, flights
    if colleague := _COLLEAGUE.search(message):
        request.colleague = colleague[1] or colleague[2]
    if group := _GROUP.search(message):
        request.filters["travellers"] = dates.COUNTS.get(group[1].lower()) or max(int(group[1]), 1)
    for read in (_WEATHER, _FLIGHTS, _HOTELS, _WHOLE_TRIP, _GROUP, dates.LENGTH, re.compile(r"@\w+")):
        rest = read.sub(" ", rest)
    request.words_left_out = _unread(dates.without_dates(rest), found)


def _unread(text: str, found: list[Mention]) -> list[str]:
    placed = {word for one in found for word in content_words(one.name)}
    words = re.findall(r"[£€$]?\w+(?::\d\d)?", text)
    return list(dict.fromkeys(w for w in words if content_words(w) and fold(w) not in _NO_WISH | placed))


def _take_answer(request: TripRequest, answer: str, found: list[Mention]) -> bool:
    """Fills the first gap that the answer fits. That to "Which Portland?" may be "Maine" or "Portland, Maine"."""
    if request.origin and (narrowed := _narrowed(request.origin, answer, found)):
        request.origin = narrowed
        return True
    for position, name in enumerate(request.destinations):
        if narrowed := _narrowed(name, answer, found):
            request.destinations[position] = narrowed
            return True
    if len(found) == 1 and request.destinations and not request.origin and found[0].before != "to":
        request.origin = found[0].name
        return True
    return False


def _narrowed(name: str, answer: str, found: list[Mention]) -> str | None:
    if places.country_code(name) and found:
        return found[0].name
    endings = (words.strip(".!") for words in (answer, *reversed(answer.split())))
    return next((f"{name}, {words}" for words in endings if words and places.prominence(f"{name}, {words}")), None)
