"""Joins a wide table's last columns, which were printed on a later page, to their rows."""

import re
from collections import Counter

from deskmate_tools.handbook.readers.pdf.page import Page, Span, Table
from deskmate_tools.handbook.readers.tables import Cell, is_amount, is_strong, shape

_DOUBT = "a table may hold more columns of the one before it, without its rows' names; print it on one page's width"


def join_wide_tables(pages: list[Page]) -> None:
    """Spreadsheets print either each page's remaining columns next, or all the first columns' pages first."""
    pieces: list[Table] = []
    joined = 0
    for page in pages:
        left = pieces[joined % len(pieces)] if pieces else None
        right = _opening_table(page, left) if left else None
        if left and right and _lacks_labels(left, right):
            if len(left.rows) == len(right.rows) and (_are_level(left, right) or _has_like_values(left, right)):
                left.rows = [ours + theirs for ours, theirs in zip(left.rows, right.rows, strict=True)]
                del page.items[: 1 if right is page.items[0] else len(right.rows)]
                joined += 1
                if not page.items:
                    continue
            elif _has_like_values(left, right):
                page.doubts.add(_DOUBT)
        elif left and right and _are_level(left, right) and _is_other_table(left, right):
            page.doubts.add(_DOUBT)
        last = page.items[-1] if page.items else None
        if not isinstance(last, Table):
            pieces = []
        elif pieces and not joined and last is right and len(last.rows[0]) == len(pieces[0].rows[0]):
            pieces.append(last)
        else:
            pieces = [last]
        joined = 0


def _opening_table(page: Page, left: Table) -> Table | None:
    """A single column has been read as lines."""
    if page.items and isinstance(page.items[0], Table):
        return page.items[0]
    lines = [item for item in page.items if isinstance(item, Span)]
    if len(lines) == len(page.items) == len(left.rows):
        rows = [[Cell(line.text, line.bold, page=page.number)] for line in lines]
        column = Table(lines[0].left, lines[0].right, lines[0].top, lines[-1].bottom, rows)
        return column if _are_level(left, column) else None
    return None


def _usual_shape(table: Table, column: int) -> str:
    shapes = Counter(shape(row[column]) for row in table.rows[1:] or table.rows if row[column].text)
    return max(shapes, key=shapes.__getitem__, default="")


def _lacks_labels(left: Table, right: Table) -> bool:
    first = [row[0] for row in right.rows[1:] or right.rows if row[0].text]
    if len(right.rows[0]) == 1:
        return True
    if 2 * sum(map(is_amount, first)) > len(first):
        return _usual_shape(right, 0) != _usual_shape(left, 0)
    repeats = len({cell.text for cell in first}) < len(set(first))
    return repeats and _are_level(left, right) and _is_other_table(left, right)


def _is_other_table(left: Table, right: Table) -> bool:
    """Not more rows of the same one, nor more columns that name their rows again."""
    is_new = is_strong(right.rows[0]) or len(left.rows[0]) != len(right.rows[0])
    return is_new and len(left.rows) == len(right.rows) and left.rows[0][0].text != right.rows[0][0].text


def _are_level(left: Table, right: Table) -> bool:
    return abs(left.top - right.top) < 8 and abs(left.bottom - right.bottom) < 8


def _has_like_values(left: Table, right: Table) -> bool:
    """Whether the first column holds amounts like those before it. Bare numbers may be grades or years of service."""
    own = _usual_shape(right, 0)
    return bool(re.search(r"[^\w\s]", own)) and own in {_usual_shape(left, n) for n in range(1, len(left.rows[0]))}
