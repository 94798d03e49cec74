"""Reads a PDF's text page by page, and works out its headings, paragraphs and ruled tables."""

import io
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.readers.content import Block, Content, table_blocks

MAX_PAGES = 2000
_WORD_GAP = {"x_tolerance_ratio": 0.1}  # The default glues tightly set words together.
_BULLET = re.compile(r"(?:[•◦▪●○■–*\uf0b7\uf0a7-]|\(cid:\d+\))\s*(?=\w)|(?=\d{1,2}[.)] )")
_CONTENTS_LINE = re.compile(r"(\. ?){5,}\s*\d+$")
_SCAN_TEXT = 80
"""A page that is mostly a picture and has less text than this, such as a scanner's stamp, is a scan."""


@dataclass
class _Item:
    """A line of text, or a table."""

    page: int
    top: float
    bottom: float
    text: str = ""
    size: float = 0
    bold: bool = False
    in_margin: bool = False
    rows: list[list[str]] = field(default_factory=list)


def read_pdf(data: bytes) -> Content:
    items: list[_Item] = []
    scanned = []
    try:
        with pdfplumber.open(io.BytesIO(data)) as pdf:
            if (pages := len(pdf.pages)) > MAX_PAGES:
                raise ToolError(f"it has more than {MAX_PAGES:,} pages")
            for page in pdf.pages:
                items += _page_items(page)
                if _is_scan(page):
                    scanned.append(page.page_number)
                page.close()
    except ToolError:
        raise
    except Exception as error:  # The parser raises whatever it met, wrapped or not.
        if any(isinstance(cause, PDFEncryptionError) for cause in (error, *error.args)):
            raise ToolError("it is encrypted; save it without a password") from None
        raise ToolError("it is corrupt") from None
    return Content(_blocks(_without_running_lines(items, pages)), scanned_pages=scanned)


def _is_scan(page: Any) -> bool:
    pictured = sum(image["width"] * image["height"] for image in page.images) / (page.width * page.height)
    if not page.chars:
        return bool(page.images or page.curves)
    return bool(pictured > 0.5 and len(page.chars) < _SCAN_TEXT)


def _page_items(page: Any) -> list[_Item]:
    items, rest = [], page
    for table in page.find_tables():
        rows = table.extract(**_WORD_GAP)
        if len(rows[0]) < 2 or not any(map(any, rows)):  # A box around a paragraph.
            continue
        # None is a cell merged with its neighbour. In the first column, that is the one above.
        for above, row in pairwise(rows):
            row[0] = above[0] if row[0] is None else row[0]
        cells = [[cell or "" for cell in row] for row in rows if any(row)]
        items.append(_Item(page.page_number, table.bbox[1], table.bbox[3], rows=cells))
        rest = rest.outside_bbox(table.bbox, strict=False)
    for line in rest.extract_text_lines(**_WORD_GAP):
        letters = [char for char in line["chars"] if char["text"].isalnum()] or line["chars"]
        items.append(
            _Item(
                page.page_number,
                line["top"],
                line["bottom"],
                text=line["text"],
                size=Counter(round(char["size"], 1) for char in letters).most_common(1)[0][0],
                bold=all(re.search(r"(?i)bold|black|BX\d", char["fontname"]) for char in letters),
                in_margin=not 0.1 < line["top"] / page.height < 0.85,
            )
        )
    return sorted(items, key=lambda item: item.top)


def _without_running_lines(items: list[_Item], pages: int) -> list[_Item]:
    """Drops page numbers, contents lines, and what is printed at the same height on most pages."""

    def pattern(item: _Item) -> tuple[str, int]:
        return re.sub(rf"\b{item.page}\b", "#", item.text), round(item.top)

    seen = Counter(pattern(item) for item in items if item.in_margin)
    return [
        item
        for item in items
        if not (item.in_margin and (seen[pattern(item)] >= max(2, pages / 2) or _is_page_number(item)))
        and not _CONTENTS_LINE.search(item.text)
    ]


def _is_page_number(item: _Item) -> bool:
    return bool(re.fullmatch(rf"(?i)(\W*(page )?\d+|.{{0,60}}[,|–-] page {item.page})( ?(of|/) ?\d+)?\W*", item.text))


def _blocks(items: list[_Item]) -> list[Block]:
    sizes: Counter[float] = Counter()
    for item in items:
        sizes[item.size] += len(item.text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    larger = sorted((size for size in sizes if size > body * 1.1), reverse=True)
    words = set(re.findall(r"(?<![\w-])\w+(?:-\w+)*(?![\w-])", " ".join(_inner(item.text) for item in items).lower()))
    blocks: list[Block] = []
    header: list[str] = []
    for before, item in zip([None, *items], items, strict=False):
        if item.rows:
            # A table that runs on from the last page keeps its header, whether or not that is printed again.
            if not (before and before.rows and before.page < item.page and len(header) == len(item.rows[0])):
                header = item.rows[0]
            rows = item.rows[1:] if item.rows[0] == header else item.rows
            blocks += [
                Block(b.text, table_header=b.table_header, pages=(item.page,)) for b in table_blocks(header, rows)
            ]
            continue
        is_label = item.bold and len(item.text) < 70 and not item.text.endswith((".", ","))
        level = min(larger.index(item.size) + 1, 5) if item.size in larger else 6 if is_label else 0
        bullet = None if level else _BULLET.match(item.text)
        if before and not before.rows and not bullet and level == blocks[-1].level and _runs_on(before, item):
            last = blocks[-1]
            last.text = _join_lines(last.text, item.text, words)
            last.pages = tuple(sorted({*last.pages, item.page}))
        else:
            text = f"- {item.text[bullet.end() :]}" if bullet and bullet[0] else item.text
            blocks.append(Block(text, level=level, listed=bool(bullet), pages=(item.page,)))
    return blocks


def _inner(line: str) -> str:
    """Without the first word, which may be the end of a broken one."""
    return line.partition(" ")[2]


def _join_lines(first: str, second: str, words: set[str]) -> str:
    """A hyphen at a line's end stays when the document shows that it joins two words."""
    start, end = re.search(r"(\w+)-$", first), re.match(r"\w+", second)
    if not (start and end):
        return f"{first} {second}"
    left, right = start[1].lower(), end[0].lower()
    is_compound = f"{left}-{right}" in words or (left + right not in words and {left, right} <= words)
    return first + second if is_compound or not (left.isalpha() and end[0].islower()) else first[:-1] + second


def _runs_on(before: _Item, item: _Item) -> bool:
    if before.page == item.page:
        return item.top - before.bottom < 0.55 * item.size
    unfinished = not before.text.endswith((".", "!", "?", ":")) and (len(before.text) > 60 or item.text[0].islower())
    return unfinished and item.size == before.size and not item.bold
