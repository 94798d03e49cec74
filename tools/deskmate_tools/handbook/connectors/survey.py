"""What only a site's pages together show: an endless series, a notice in place of pages, and superseded pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import httpx

from deskmate_tools.handbook.connectors import Memos

Memo = Mapping[str, Any]
ENDLESS = "it is one of an endless series, such as a calendar's pages"
_DATED = re.compile(r"(?i)(?<!\d)(?:19|20)\d\d[-/](?:0?[1-9]|1[0-2])(?!\d)|[?&](?:year|month|week|day|date)=")
_MOST_DATED_REPEATS, _MOST_REPEATS, _LONGEST_CHAIN = 3, 25, 300


class Series:
    """Pages that lead to more of their own kind. One ends when its pages differ from earlier ones only in numbers."""

    def __init__(self) -> None:
        self._patterns: set[tuple[str, str | None]] = set()
        self._repeats = Counter[str]()
        self._depths = Counter[str]()
        self._endless: set[str] = set()

    def ends_at(self, address: str, linked_from: str | None, memo: Memo) -> bool:
        shape = _shape(address)
        is_repeat = (shape, memo.get("pattern")) in self._patterns
        self._patterns.add((shape, memo.get("pattern")))
        dated = bool(linked_from and _DATED.search(address) and _DATED.search(linked_from))
        if not linked_from or not (dated or _shape(linked_from) == shape):
            return False
        self._depths[address] = self._depths[linked_from] + 1
        self._repeats[shape] += is_repeat
        most = _MOST_DATED_REPEATS if dated else _MOST_REPEATS
        if ends := (is_repeat and self._repeats[shape] > most) or self._depths[address] > _LONGEST_CHAIN:
            self._endless.add(shape)
        return ends

    def is_endless(self, address: str) -> bool:
        return _shape(address) in self._endless


def _shape(address: str) -> str:
    url = httpx.URL(address)
    return re.sub(r"\d.*", "#", url.path) + "?" + "&".join(sorted(url.params.keys()))


def suddenly_alike(before: Memos, now: Memos) -> list[set[str]]:
    """The groups of known addresses that used to read differently, and now read alike."""
    groups: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for address, memo in now.items():
        earlier = before.get(address, {})
        if earlier.get("version") not in (None, memo.get("version")):
            for kind, wording in enumerate(memo.get("wordings", [])):
                was = earlier["wordings"][kind] if earlier.get("wordings") else earlier["name"]
                if was != wording:
                    groups[kind, wording][address] = was
    return [set(group) for group in groups.values() if len(set(group.values())) > 1]


def superseded(pages: Memos, start: str, led_to: Mapping[str, str]) -> dict[str, str]:
    """Why each page that the site itself disowns is left out. A mark that a whole site carries says nothing."""
    html = [memo for memo in pages.values() if memo.get("wordings")]
    all_hidden = pages.get(start, {}).get("noindex") and 2 * sum(bool(one.get("noindex")) for one in html) > len(html)
    reasons = {} if all_hidden else {one: "it is marked noindex" for one, memo in pages.items() if memo.get("noindex")}
    named = {one: led_to.get(memo.get("canonical") or one) for one, memo in pages.items()}
    others = {one: other for one, other in named.items() if other and other != one and other in pages}
    if 2 * sum(other == start for other in others.values()) >= len(html):
        others = {one: other for one, other in others.items() if other != start}
    for address, target in others.items():
        passed, last = {address}, target
        while last in others and last not in passed:
            passed.add(last)
            last = others[last]
        if last not in passed and last not in reasons:
            reasons.setdefault(address, f"it names {last} as its canonical page")
    return reasons
