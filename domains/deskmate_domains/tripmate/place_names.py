"""Finds the names of places in an English sentence, without a model."""

import re
from typing import NamedTuple

from deskmate_tools import dates
from deskmate_tools.text import content_words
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
