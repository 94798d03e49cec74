"""What a PDF page is made of. Lengths are in points, from the page's top left corner."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from deskmate_tools.handbook.readers.tables import Row

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


@dataclass(eq=False, slots=True)
class Box:
    left: float
    right: float
    top: float
    bottom: float

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre lies in this one."""
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left <= x < self.right and self.top <= y < self.bottom


@dataclass(eq=False, slots=True)
class Span(Box):
    """Text on one line: a letter, words with no wide gap between them, or the whole line."""

    text: str
    size: float
    bold: bool = False
    order: int = 0
    """When the file draws it. Programs draw columns one after the other, and tables row by row."""
    sideways: bool = False
    alone: bool = False
    """Whether it must not be joined to the lines around it."""
    font: str = ""
    bold_start: str = ""

    @property
    def italic(self) -> bool:
        return bool(re.search(r"(?i)italic|oblique|[-d]it$", self.font))


@dataclass(eq=False, slots=True)
class Table(Box):
    rows: list[Row]
    order: int = 0
    columns: list[tuple[float, float]] = field(default_factory=list)
    """Where each column's text lies, if the table has no rules."""

    @property
    def text(self) -> str:
        return "\n".join(cell.text for cell in dict.fromkeys(cell for row in self.rows for cell in row) if cell.text)


Item = Span | Table
_B = TypeVar("_B", bound=Box)


@dataclass
class Page:
    number: int
    height: float
    items: list[Item] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    """Its horizontal lines."""
    columns_above: list[tuple[float, float]] = field(default_factory=list)
    """Those of the table that ends the page before, which may go on here with a single row."""
    is_scan: bool = False
    ocr: bool = False
    doubts: set[str] = field(default_factory=set)


def around(boxes: Sequence[Box]) -> tuple[float, float, float, float]:
    return (
        min(b.left for b in boxes),
        max(b.right for b in boxes),
        min(b.top for b in boxes),
        max(b.bottom for b in boxes),
    )


def bands(boxes: Iterable[_B]) -> list[list[_B]]:
    """Groups of boxes that lie side by side, from top to bottom, and each from left to right."""
    found: list[list[_B]] = []
    bottom = float("-inf")
    for box in sorted(boxes, key=lambda box: box.top):
        if box.top >= bottom - 0.3 * min(box.bottom - box.top, 12):
            found.append([])
        found[-1].append(box)
        bottom = max(bottom, box.bottom)
    return [sorted(band, key=lambda box: box.left) for band in found]


def extents(boxes: Iterable[Box]) -> list[tuple[float, float]]:
    """The stretches of the page's width that the boxes cover."""
    found: list[tuple[float, float]] = []
    for box in sorted(boxes, key=lambda box: box.left):
        if found and box.left < found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], box.right)
        else:
            found.append((box.left, box.right))
    return found


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and 3 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def joined(spans: Sequence[Span], separator: str = " ") -> Span:
    """Spans that lie side by side, as one."""
    main = max(spans, key=lambda span: len(span.text))
    texts = [span.text for span in sorted(spans, key=lambda span: span.left)]
    text = separator.join(texts[::-1] if is_right_to_left("".join(texts)) else texts)
    bold = all(span.bold for span in spans if re.search(r"\w", span.text)) and main.bold
    order, start = min(span.order for span in spans), min(spans, key=lambda span: span.left).bold_start
    return Span(*around(spans), text, main.size, bold, order, font=main.font, bold_start=start)


def at_same_height(spans: Iterable[Span]) -> list[list[Span]]:
    lines: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.bottom):
        if not lines or span.bottom - lines[-1][0].bottom > 0.5 * max(span.size, lines[-1][0].size):
            lines.append([])
        lines[-1].append(span)
    return [sorted(line, key=lambda span: span.left) for line in lines]


def lines_of(spans: Iterable[Span]) -> list[Span]:
    return [joined(line) for line in at_same_height(spans)]
