"""Reads the shape of a model's reply: its sentences, citations and links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from deskmate.checks.figures import language_of
from deskmate_tools.text import is_address, sentences

CITATION = re.compile(r"\[(\d{1,4}(?:\s*[,–-]\s*\d{1,4})*)\](?!\()")
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_BARE_LINK = re.compile(
    r"(?:https?://|mailto:|www\.)(?:[^\s<>()\"“”]|\([^\s<>()]*\))+(?<![.,;:!?'’])|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    re.IGNORECASE,
)
_LEADING_CITATIONS = re.compile(rf"([.!?])((?:[ \t]*{CITATION.pattern})+)")
_SHORTENED = re.compile(r"(?:^|[\s.(])(?:[^\W\d]|[A-Z][b-df-hj-np-tv-xz]{1,2})\.$")
"""An initial, or a title with no vowel."""
_ORDINAL = re.compile(r"(?<![\d.,:])\d{1,2}\.$")
_NOT_FOUND = re.compile(r"\W*NOT\\?_FOUND")


@dataclass(frozen=True)
class Sentence:
    text: str
    cites: frozenset[int]


def citations(text: str) -> list[int]:
    numbers: list[int] = []
    for group in CITATION.findall(text):
        for part in group.split(","):
            first, *last = map(int, re.split("[–-]", part))
            numbers += range(first, max(first, *last, first) + 1)
    return list(dict.fromkeys(numbers))


def without_citations(text: str) -> str:
    return re.sub(rf"[ \t]?{CITATION.pattern}", "", text)


def read_sentences(reply: str) -> list[Sentence]:
    # A citation after the full stop still belongs to the sentence before it.
    # That does not hold for a model that puts its citations first.
    tidy = re.sub(r"^[ \t]*\d{1,3}[.)]\s", "- ", reply, flags=re.MULTILINE)
    tidy = tidy if CITATION.match(tidy.lstrip()) else _LEADING_CITATIONS.sub(r"\2\1", tidy)
    return [Sentence(without_citations(part), frozenset(citations(part))) for part in split_sentences(tidy)]


def split_sentences(text: str) -> list[str]:
    """A full stop that may end nothing is passed over: two sentences can be judged as one, but half of one cannot."""
    parts: list[str] = []
    for line in text.split("\n"):
        start = end = 0
        for part in sentences(line):
            end = line.index(part, end) + len(part)
            rest = line[end:].lstrip()
            if not rest or not _may_go_on(part, rest, text):
                parts.append(line[start:end].strip())
                start = end
    return parts


def _may_go_on(part: str, rest: str, whole: str) -> bool:
    """As after "J.", "Dr.", the "No." of "No. 1", and outside English the "31." of "31. März"."""
    numbers_something = part.endswith(".") and part[-2:-1].isalpha() and rest[0].isdigit()
    is_ordinal = _ORDINAL.search(part) and language_of(whole) == "other"
    return bool(numbers_something or is_ordinal or _SHORTENED.search(part))


def links(markdown: str) -> set[str]:
    """The addresses that it leads to once it is parsed and posted, each in one spelling."""
    parsed: dict[str, Any] = {}
    tree = SyntaxTreeNode(_MARKDOWN.parse(markdown, parsed))
    # A definition that nothing uses yet would make a link of the "[1]" in the list of sources.
    defined = (reference["href"] for reference in parsed.get("references", {}).values())
    return set(map(spelling, [*_addresses(tree), *defined]))


def links_in_source(text: str) -> set[str]:
    """A source may or may not be Markdown, so an address in it is read both up to any markup and through it."""
    bare = _BARE_LINK.findall(f"{text} {re.sub(r'[][|`*]', ' ', text)}")
    return links(text) | set(map(spelling, bare))


def spelling(address: str) -> str:
    """The same for two ways of writing one address."""
    address = address.removeprefix("mailto:")
    return _MARKDOWN.normalizeLink(address if "/" in address else address.lower()).rstrip("/")


def _addresses(tree: SyntaxTreeNode) -> Iterator[str]:
    for node in tree.walk(include_self=False):
        if node.type in ("link", "image"):
            target = str(node.attrs.get("href") or node.attrs.get("src") or "")
            yield from [target] if is_address(target) else _BARE_LINK.findall(target)
        elif node.type in ("th", "td") and all(inner.type != "link" for inner in node.walk()):
            # A table is posted without its markup, which joins what that had parted.
            yield from _BARE_LINK.findall("".join(inner.content for inner in node.walk() if not inner.children))
        elif not node.children and not (node.parent and node.parent.type == "link" and node.parent.info == "auto"):
            yield from _BARE_LINK.findall(node.content)


def starts_with_not_found(reply: str) -> bool:
    return bool(_NOT_FOUND.match(without_citations(reply)))
