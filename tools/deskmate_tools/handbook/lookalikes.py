"""Finds the documents that may be versions of one another, and which is newer. It takes none out: editors do."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import combinations, pairwise
from pathlib import PurePosixPath

from deskmate_tools.countries import country_code
from deskmate_tools.handbook.readers.notion import without_ids
from deskmate_tools.handbook.tables import SourceRow

_MARK = re.compile(
    r"""(?: \ ?\((?P<number>\d{1,2})\)
      | \ \(?(?: copy(?:\ (?P<copy>\d+))? | final | new | updated | revised | latest | (?P<old>old) )\)?
      | \ (?:v|version|rev)\ ?(?P<version>\d+(?:\.\d+)*)
      | \ (?P<stamp>20\d\d\ ?[01]\d\ ?[0-3]\d(?:t\d{6}z)?)(?:\ \d+)*
      | \ [0-9a-f]{8}(?:\ ?[0-9a-f]{4}){3}\ ?[0-9a-f]{12}
    )$ | ^copy\ of\ """,
    re.VERBOSE,
)
"""What browsers, file managers, exporters and people add to a name. A year alone makes another document."""
_SAME_TIME = timedelta(minutes=1)
"""Files that were copied or unpacked together tell nothing by their times."""
_REWRITTEN, _REVISED, _ALIKE = 0.2, 0.5, 0.8
"""The share of word pairs that lookalikes have in common. The more their names suggest it, the less is needed."""
_MOST_NAMESAKES = 10


def _without_marks(name: str) -> tuple[str, list[re.Match[str]]]:
    stem, marks = re.sub(r"[\s_+–-]+", " ", re.sub(r"\.[a-z]{2,8}$", "", name.casefold())).strip(), []
    while mark := _MARK.search(stem):
        stem = stem[: mark.start()] + stem[mark.end() :]
        marks.append(mark)
    return stem, marks


@dataclass(eq=False)
class Version:
    """A stored or newly read document."""

    source: SourceRow
    path: str
    title: str
    dated: date | None
    url: str | None
    modified_at: datetime | None
    load: Callable[[], str]
    is_new: bool = False

    @cached_property
    def file(self) -> PurePosixPath:
        root = PurePosixPath(without_ids(self.source.location or self.source.name))
        return root if root.name == self.path else root / self.path

    @cached_property
    def names(self) -> tuple[str, ...]:
        """From its source's file, folder or archive down."""
        root = PurePosixPath(self.source.location or self.source.name).name
        return (root,) if without_ids(root) == self.path else (root, *PurePosixPath(self.path).parts)

    @cached_property
    def page_id(self) -> str | None:
        """Of a page in a Notion export."""
        found = re.search(r" ([0-9a-f]{32})(?:_all)?$", self.url or "")
        return found[1] if found else None

    @cached_property
    def plain_names(self) -> tuple[str, ...]:
        return tuple(_without_marks(name)[0] for name in self.names)

    @cached_property
    def marks(self) -> list[re.Match[str]]:
        return [mark for name in self.names for mark in _without_marks(name)[1]]

    @cached_property
    def plain_title(self) -> str:
        return _without_marks(self.title)[0]

    @cached_property
    def text(self) -> str:
        return self.load()

    @cached_property
    def word_pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(["", *re.findall(r"[^\W\d_]+", self.text.casefold())]))

    def numbers(self, *kinds: str) -> list[int]:
        written = (mark[kind].replace(" ", "") for mark in self.marks for kind in kinds if mark[kind])
        return [int(number) for text in written for number in re.findall(r"\d+", text)]


@dataclass(frozen=True)
class Pair:
    first: Version
    second: Version
    first_is_newer: bool
    """False when nothing shows which is newer."""


def find_pairs(versions: list[Version]) -> Iterator[Pair]:
    """Only those with a newly read document. Two countries' documents are no versions of each other."""
    groups: dict[object, list[Version]] = defaultdict(list)
    for one in versions:
        title, name = one.plain_title, one.plain_names[-1]
        for key in {(title, None), (None, name), (title, name), one.page_id} - {None}:
            groups[one.source.country, key].append(one)
    namesakes = (group for group in groups.values() if len(group) <= _MOST_NAMESAKES)
    for one, other in dict.fromkeys(pair for group in namesakes for pair in combinations(group, 2)):
        if (one.is_new or other.is_new) and _look_alike(one, other):
            newer = _newer(one, other)
            yield Pair(other, one, True) if newer is other else Pair(one, other, newer is one)


def _look_alike(one: Version, other: Version) -> bool:
    if one.page_id and one.page_id == other.page_id:
        return True
    if _countries_in(one) != _countries_in(other):
        return False
    same_title, same_name = one.plain_title == other.plain_title, one.plain_names[-1] == other.plain_names[-1]
    # Notion's pages that share a title are numbered like copies.
    is_renamed = one.names != other.names and one.plain_names == other.plain_names and not one.page_id
    if one.source is other.source and not is_renamed:
        return same_title and _shared(one, other) >= _ALIKE
    return _shared(one, other) >= (_REWRITTEN if same_title and same_name else _REVISED)


def _countries_in(version: Version) -> set[str | None]:
    """Those that its folders are named after."""
    return {country_code(folder) for folder in version.names[:-1] if len(folder) > 3 or folder.isupper()} - {None}


def _shared(one: Version, other: Version) -> float:
    return len(one.word_pairs & other.word_pairs) / max(min(len(one.word_pairs), len(other.word_pairs)), 1)


def _newer(one: Version, other: Version) -> Version | None:
    """By the surest sign that tells them apart."""
    is_old = [any(mark["old"] for mark in version.marks) for version in (one, other)]
    if is_old[0] != is_old[1]:
        return other if is_old[0] else one
    if one.dated and other.dated and one.dated != other.dated:
        return one if one.dated > other.dated else other
    for kind in ("version", "stamp"):
        if (ours := one.numbers(kind)) and (theirs := other.numbers(kind)) and ours != theirs:
            return one if ours > theirs else other
    if bool(one.numbers("version")) != bool(other.numbers("version")) and one.plain_names == other.plain_names:
        numbered, plain = (one, other) if one.numbers("version") else (other, one)
        if numbered.numbers("version") > [1] and not plain.marks:
            return numbered
    later = one.modified_at - other.modified_at if one.modified_at and other.modified_at else timedelta()
    if abs(later) <= _SAME_TIME:
        ranks = [(version.numbers("number", "copy"), len(version.marks)) for version in (one, other)]
        if ranks[0] != ranks[1] and not (one.page_id or other.page_id):
            return one if ranks[0] > ranks[1] else other
        if not later or one.source is other.source:
            return None
    return one if later > timedelta() else other
