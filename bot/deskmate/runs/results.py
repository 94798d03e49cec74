"""A tool's result as the model reads it, and as the log sums it up."""

from collections.abc import Container, Mapping

from deskmate_tools.handbook import Passage
from deskmate_tools.text import count, shorten

_SUMMARY_LENGTH = 300
_LINKS_SHOWN = 2


def show_result(text: str, passages: Mapping[int, Passage], seen: Container[int]) -> tuple[str, str]:
    headings = {number: f"[{number}] {passage.heading}" for number, passage in passages.items()}
    linked: set[str] = set()
    shown = [f"{headings[n]}\n{'(shown earlier)' if n in seen else _body(p, linked)}" for n, p in passages.items()]
    summary = f"{count(len(headings), 'passage')}: {'; '.join(headings.values())}" if headings else text
    return "\n\n".join(filter(None, [text, *shown])), shorten(summary, _SUMMARY_LENGTH)


def _body(passage: Passage, linked: set[str]) -> str:
    """`linked` gathers the addresses shown so far, so that each is shown once."""
    new = [(label, url) for label, url in passage.links if label != url and url not in linked][:_LINKS_SHOWN]
    linked.update(url for _, url in new)
    links = [f"Link for “{label}”: {url}" for label, url in new]
    return "\n".join(filter(None, [passage.remarks and f"({passage.remarks})", passage.text, *links]))
