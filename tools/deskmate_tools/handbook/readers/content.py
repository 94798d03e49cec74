"""What every reader makes of a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

Links = list[tuple[str, str]]
LABEL = -1
"""The level of a tab's or a folded section's label, which outranks every heading inside it."""
BOLD_LINE = 7
"""The highest level of a line that is only set like a heading."""
LONGEST_LABEL = 70


@dataclass
class Block:
    """A heading (any other level), or a paragraph, list item or table row (level 0)."""

    text: str
    level: int = 0
    links: Links = field(default_factory=list)
    table_header: str = ""
    """For a table row: what must stand above it in any passage."""
    listed: bool = False
    pages: tuple[int, ...] = ()
    ocr: bool = False
    """Whether it was recognised in a picture of the page, and so may hold misread letters or figures."""
    depth: int = 0
    """How many tabs, folded sections or boxes it lies in. Their labels and headings end with them."""
    label: str = ""
    """Words in the text that say whom or what it is for, such as the bold "Interns:" that opens its paragraph."""

    @property
    def rank(self) -> tuple[int, int]:
        return self.depth, self.level

    @property
    def is_row(self) -> bool:
        return bool(self.table_header) or (self.text.startswith("| ") and self.text.endswith(" |"))


@dataclass
class Content:
    blocks: list[Block]
    title: str | None = None
    dated: date | None = None
    url: str | None = None
    """Where the document says that it lives: a whole address, or a path on its site."""
    scanned_pages: list[int] = field(default_factory=list)
    """Pictures of text that were not read."""
    warnings: list[str] = field(default_factory=list)
    """What else was left out or may be misread, each as a clause such as "page 3 was read by OCR"."""


def run_in_label(bold: str, text: str) -> str:
    """The bold words that open the text, if punctuation sets them off from the rest."""
    bold = " ".join(bold.split())
    rest = text.removeprefix(bold)
    is_set_off = bold.endswith((":", ".", "?", "–", "—")) or rest.lstrip().startswith((":", "–", "—", "- "))
    return bold if rest and rest != text and is_set_off and 1 < len(bold) <= LONGEST_LABEL else ""


def table_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def pages_named(numbers: Sequence[int], noun: str = "page") -> str:
    """Such as "page 3" or "pages 1–4, 9"."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][-1] == number - 1:
            runs[-1][1:] = [number]
        else:
            runs.append([number])
    return f"{noun}{'s' if len(set(numbers)) > 1 else ''} " + ", ".join("–".join(map(str, run)) for run in runs)
