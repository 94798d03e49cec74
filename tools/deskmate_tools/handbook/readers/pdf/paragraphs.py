"""Joins a PDF's lines into headings, paragraphs and footnotes, and its tables across pages."""

import math
import re
from collections import Counter

from deskmate_tools.handbook.readers.content import BOLD_LINE, LONGEST_LABEL, Block, run_in_label
from deskmate_tools.handbook.readers.lists import Outline, clause_depth
from deskmate_tools.handbook.readers.notes import is_note, marks, raised
from deskmate_tools.handbook.readers.pdf.letters import UNKNOWN
from deskmate_tools.handbook.readers.pdf.page import Item, Page, Span, Table, is_right_to_left
from deskmate_tools.handbook.readers.pdf.spans import BULLET
from deskmate_tools.handbook.readers.tables import Row, grid_blocks, has_figures, is_strong

_BROKEN = re.compile(r"(?<!\w)(\w+)([-\u2010\xad])\n(\w+)")
_UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
"""Chinese and Japanese, where a line's end is no space."""


class LineEnds:
    """A hyphen at a line's end stays when the document shows that it joins two words."""

    def __init__(self, pages: list[Page]) -> None:
        text = "\n".join(item.text for page in pages for item in page.items).lower()
        self._words = set(re.findall(r"\w+(?:-\w+)*", _BROKEN.sub(" ", text)))
        self._first_parts = {word.partition("-")[0] for word in self._words if "-" in word}
        self._words |= {part for word in self._words for part in word.split("-") if len(part) > 3}

    def removed(self, text: str) -> str:
        return re.sub(f"(?<={_UNSPACED})\n(?={_UNSPACED})", "", _BROKEN.sub(self._word, text)).replace("\n", " ")

    def _word(self, found: re.Match[str]) -> str:
        left, hyphen, right = found.groups()
        first, second = left.lower(), right.lower()
        if hyphen == "\xad":
            return left + right
        if not (left.isalpha() and right[0].islower()) or f"{first}-{second}" in self._words:
            return f"{left}-{right}"
        starts_compounds = first in self._first_parts and len(first) > 3
        are_words = starts_compounds or (second in self._words and (first in self._words or len(second) > 3))
        return f"{left}-{right}" if are_words and first + second not in self._words else left + right


_ITEM = re.compile(
    rf"(?P<bullet>{BULLET})(?:\s+|(?=[^\W\d]))|"
    rf"(?=[☐☑☒]|\d{{1,2}}[.)] |\(?(?:[a-z]|[ivx]{{2,4}})[.)] |\d+(?:\.\d+)+\.? [A-Z])"
)
_COLUMN_SHIFT = 100


def blocks_of(pages: list[Page], running: list[str]) -> list[Block]:
    sizes: Counter[float] = Counter()
    for span in (item for page in pages for item in page.items if isinstance(item, Span)):
        sizes[span.size] += len(span.text)
    has_tables = any(isinstance(item, Table) for page in pages for item in page.items)
    body = max(sizes, key=sizes.__getitem__, default=0)
    if has_tables and sizes[body] < 80:  # There may be nothing but headings.
        body = min(body, 11)
    line_ends = LineEnds(pages)
    for table in (item for page in pages for item in page.items if isinstance(item, Table)):
        for cell in (cell for row in table.rows for cell in row):
            cell.text = line_ends.removed(cell.text)
    writer = _Writer(sorted((size for size in sizes if size > body * 1.1), reverse=True))
    for page in pages:
        notes = _take_footnotes(page, body)
        for item in page.items:
            writer.add(item, page)
        writer.notes += notes
    blocks = writer.finish()
    for block in blocks:
        block.text = line_ends.removed(block.text)
        block.ocr = any(pages[number - 1].ocr for number in block.pages)
        for number in block.pages if UNKNOWN in block.text else ():
            pages[number - 1].doubts.add(f"the file does not say what some letters are; they read as {UNKNOWN}")
    headings = {block.text for block in blocks if block.level}
    if blocks and (wording := [text for text in running if text not in headings]):
        blocks.insert(blocks[0].level > 0, Block(" · ".join(wording), pages=blocks[0].pages[:1], ocr=blocks[0].ocr))
    return blocks


def _take_footnotes(page: Page, body: float) -> list[Block]:
    """The lines at a page's end, from the first that starts with a mark which the page uses."""
    used: set[str] = set()
    notes: list[Block] = []
    rest: list[Item] = []
    last: Span | None = None
    for item in page.items:
        text = item.text
        if isinstance(item, Span):
            typed = re.match(r"(\d{1,3})[.)]? (?=\S)", text)
            if typed and typed[1] in used and item.size < 0.95 * body:
                text = raised(typed[1]) + " " + text[typed.end() :]
            if is_note(text):
                notes.append(Block(text, pages=(page.number,)))
                last = item
                continue
            if last and abs(item.size - last.size) < 0.3 and 0 < item.top - last.top < 1.6 * item.size:
                notes[-1].text += f"\n{text}"
                last = item
                continue
        used.update(marks(text))
        rest.append(item)
        last = None
    page.items = rest
    return notes


class _Writer:
    def __init__(self, heading_sizes: list[float]) -> None:
        self.notes: list[Block] = []
        """They wait for the end of a paragraph or table that runs on to the next page."""
        self._heading_sizes = heading_sizes
        self._blocks: list[Block] = []
        self._rows: list[Row] = []
        self._before: tuple[Item, Page] | None = None
        self._outline = Outline()
        self._headings: list[tuple[Block, Span]] = []

    def add(self, item: Item, page: Page) -> None:
        before, self._before = self._before, (item, page)
        if isinstance(item, Table):
            rows = [row for row in item.rows if any(cell.text for cell in row)]
            if before and self._rows and before[1] is not page and self._continues_table(rows, page):
                self._rows += rows
            else:
                self._close()
                self._rows = rows
            return
        last = self._blocks[-1] if self._blocks else None
        left = -item.right if is_right_to_left(item.text) else item.left
        # "o" is also a word, so it is a bullet only where a list may start or go on.
        if item.text.startswith("o ") and ((last and last.text.endswith(":")) or self._outline.has(left, "◦")):
            item.text = f"◦{item.text[1:]}"
        start = _ITEM.match(item.text)
        is_label = item.bold and len(item.text) < LONGEST_LABEL and not item.text.endswith((".", ","))
        is_label = is_label and not item.alone and not (start and start["bullet"])
        sizes = self._heading_sizes
        level = min(sizes.index(item.size) + 1, 5) if item.size in sizes else BOLD_LINE if is_label else 0
        start = None if level else start
        if (
            last
            and before
            and isinstance(before[0], Span)
            and not start
            and _runs_on(before[0], item, before[1] is page)
        ):
            # A bold line in mid-sentence is no heading.
            is_midway = level == BOLD_LINE and not last.level and (item.text[0].islower() or last.text[-1] == ",")
            if last.level == BOLD_LINE and not level and item.text[0].islower():
                last.level = 0
            is_subheading = level and last.level and (item.size, item.italic) != (before[0].size, before[0].italic)
            if (level == last.level and not is_subheading) or is_midway:
                self._outline.extend(item.text)
                last.text += f"\n{item.text}"
                last.pages = tuple(sorted({*last.pages, page.number}))
                return
        self._close()
        text = f"- {item.text[start.end() :]}" if start and start["bullet"] not in (None, "*") else item.text
        if start and before and item.top < before[0].top and abs(item.left - before[0].left) > _COLUMN_SHIFT:
            self._outline.move(left, item.text)
        is_apart = level or (before and item.left - before[0].left > _COLUMN_SHIFT)
        depth = self._outline.add(left, item.text) if start else self._outline.holding(-math.inf if is_apart else left)
        block = Block("  " * depth + text, level, listed=bool(start or depth), pages=(page.number,))
        block.label = run_in_label(item.bold_start, text)
        self._blocks.append(block)
        if level:
            self._headings.append((block, item))

    def finish(self) -> list[Block]:
        self._close()
        _rank([(block, line) for block, line in self._headings if block.level])
        return self._blocks

    def _close(self) -> None:
        self._blocks += [*grid_blocks(self._rows), *self.notes]
        self._rows, self.notes = [], []

    def _continues_table(self, rows: list[Row], page: Page) -> bool:
        """Whether a table at the top of a page is the rest of the last one. If so, it loses any repeated header."""
        old = self._rows
        if len(rows[0]) != len(old[0]):
            return False
        known = [[cell.text for cell in row] for number, row in enumerate(old) if number < 3 or is_strong(row)]
        if [cell.text for cell in rows[0]] in known and not has_figures(rows[0]):
            while rows and [cell.text for cell in rows[0]] in known and not has_figures(rows[0]):
                del rows[0]
        elif is_strong(rows[0]) and not is_strong(old[-1]) and (rows[1:] or not has_figures(rows[0])):
            return False
        elif rows[1:] and not (has_figures(rows[0]) or is_strong(old[0])) and all(map(has_figures, old[1:] + rows[1:])):
            page.doubts.add("I took the first row for the header of a new table; set headers in bold to make sure")
            return False
        for column, cell in enumerate(rows[0] if rows else []):
            is_merged = old[-1][column] is old[-2:][0][column] or (rows[1:] and rows[1][column] is cell)
            if not cell.text and is_merged and old[1:]:  # A merged cell's text is printed on its first page only.
                cell.text = old[-1][column].text
        return True


def _rank(headings: list[tuple[Block, Span]]) -> None:
    """Among headings of one size, bold outranks light, upright italic, capitals lower case, and "4" outranks "4.1"."""
    capitals = Counter(line.size for _, line in headings if line.text.isupper() and len(line.text) > 4)

    def look(block: Block, line: Span) -> tuple[float, ...]:
        is_capitals = line.text.isupper() and capitals[line.size] > 1  # One alone may be an abbreviation.
        clause = max(clause_depth(line.text), 1)
        return block.level, -round(2 * line.size), not line.bold, line.italic, clause, not is_capitals

    looks = [look(block, line) for block, line in headings]
    places = {one: place for place, one in enumerate(sorted(set(looks)), 1)}
    for (block, _), own in zip(headings, looks, strict=True):
        block.level = places[own] + (BOLD_LINE if block.level == BOLD_LINE else 0)


def _runs_on(before: Span, line: Span, same_page: bool) -> bool:
    if before.alone or line.alone or "....." in before.text:
        return False
    is_unfinished = not before.text.endswith((".", "!", "?", ":", "。")) and abs(line.size - before.size) < 0.3
    if same_page and line.top > before.top:
        gap = (line.top - before.bottom) / line.size
        return gap < 0.55 or (gap < 1.6 and is_unfinished and line.text[0].islower() and len(before.text) > 30)
    return is_unfinished and (len(before.text) > 60 or line.text[0].islower()) and not line.bold
