"""Reads one column of a page into lines, and into tables where its words line up without rules."""

import re
from itertools import pairwise
from statistics import median

from deskmate_tools.handbook.readers.pdf.page import (
    Box,
    Item,
    Page,
    Span,
    Table,
    around,
    extents,
    is_right_to_left,
    joined,
    lines_of,
)
from deskmate_tools.handbook.readers.tables import Cell, Row

Band = list[Span]
Column = tuple[float, float]
_DOUBT = "a table could not be read with confidence, so its lines were kept without their columns' names"


def read_unruled(rows: list[Band], page: Page) -> list[Item]:
    items: list[Item] = []
    start = 0
    while start < len(rows):
        end = _end_of_table(rows, start)
        own = rows[start:end]
        wide = [row for row in own if _is_split(row)]
        columns = _columns(wide)
        above, page.columns_above = page.columns_above, []
        fitted = {tuple(_covered(span, above)) for row in wide for span in row}
        if wide and len(fitted) == len(columns) and all(len(places) == 1 for places in fitted):
            columns = above
        is_prose = sum(row[-1].right <= columns[0][1] for row in own) > 2 * len(wide) if columns else True
        if columns is not above and (len(wide) < 2 or is_prose or _is_spaced_text(wide, columns)):
            items += lines_of(rows[start])
            end = start + 1
        elif table := _table(own, columns, page):
            items.append(table)
        else:
            page.doubts.add(_DOUBT)
            for row in own:
                items.append(line := joined(row, " | "))
                line.alone = True
        start = end
    return items


def _is_split(row: Band) -> bool:
    return any(b.left > a.right for a, b in pairwise(row))


def _gap(above: Band, below: Band) -> float:
    return around(below)[2] - around(above)[3]


def _is_bold(row: Band) -> bool:
    return all(span.bold for span in row)


def _end_of_table(rows: list[Band], start: int) -> int:
    """Where the rows that line up with this one end."""
    size = rows[start][0].size
    wide: list[Band] = []
    end = start
    for number, row in enumerate(rows[start:], start):
        if number > start and (_gap(rows[number - 1], row) > 2.4 * size or row[0].size > 1.15 * size):
            break
        if _is_split(row):
            if wide and _is_bold(row) and not _is_bold(wide[-1]) and not any(_is_figure(span) for span in row):
                break
            wide.append(row)
            end = number + 1
        elif not wide or any(len(_covered(span, _columns(wide[-6:]))) > 1 for span in row):
            break
        elif end == number and _gap(rows[number - 1], row) < 0.45 * size and _may_be_wrapped(row, wide):
            end = number + 1
    return max(end, start + 1)


def _may_be_wrapped(row: Band, wide: list[Band]) -> bool:
    return row[0].left > wide[-1][0].right or not row[0].text[0].isupper()


def _columns(wide: list[Band]) -> list[Column]:
    """From the rows with the most cells: the others may have merged ones."""
    counts = [len(extents(row)) for row in wide]
    columns = extents([span for row, count in zip(wide, counts, strict=True) if count == max(counts) for span in row])
    outside = [span for row in wide for span in row if not _covered(span, columns)]
    if len(wide) > 2 and counts[0] < counts[1] and columns:  # A name over two columns may stand between them.
        outside = [span for span in outside if span not in wide[0] or span.right < columns[0][0]]
    return sorted(columns + extents(outside))


def _covered(span: Span, columns: list[Column]) -> list[int]:
    return [number for number, (left, right) in enumerate(columns) if left < span.right and span.left < right]


def _is_spaced_text(wide: list[Band], columns: list[Column]) -> bool:
    """Justified lines have wide gaps too, but narrower than a table's, and in other places on each line."""
    if len(wide) < 4 and all(span.text[0].islower() and " " not in span.text for row in wide for span in row[1:]):
        return not _is_bold(wide[0]) and wide[-1][0].text[0].islower()
    gaps = [(b.left - a.right) / a.size for row in wide for a, b in pairwise(row)]
    stray = sum(len(_covered(span, columns)) > 1 for row in wide for span in row)
    is_ragged = len(columns) < 2 or stray > 0 or len({len(row) for row in wide}) > 1 or len(wide) < 3
    return median(gaps) < 2 and is_ragged and not _is_bold(wide[0]) and (len(wide) < 4 or stray > 1 or len(columns) < 2)


def _is_figure(span: Span) -> bool:
    return bool(re.match(r"\W{0,2}(?!(?:19|20)\d\d\b)\d", span.text))


def _is_amount(span: Span) -> bool:
    return _is_figure(span) and bool(re.fullmatch(r"\W{0,2}[\d.,]+ ?\w*%?", span.text))


def _table(rows: list[Band], columns: list[Column], page: Page) -> Table | None:
    """None when a value could belong to more than one column."""
    lines = rows
    if len(rows) > 3 and len(rows[1]) == 1 and rows[1][0].right < min(rows[0][0].left, rows[2][0].left):
        lines = [rows[1] + rows[0], *rows[2:]]  # The first column's name, centred between two header rows.
    upper: list[Row] = []
    if len(lines) > 2 and (spanning := _upper_header(lines[0], lines[1], columns, page.number)):
        upper, lines = [spanning], lines[1:]
    places = {span: _covered(span, columns) for line in lines for span in line}
    if len(columns) < 2 or any(len(places[span]) != 1 for line in lines if len(line) > 1 for span in line):
        return None
    backwards = is_right_to_left("".join(span.text for span in places))
    place = {span: (covered or [0])[0] for span, covered in places.items()}
    grid = list(upper)
    for group in _rows(lines, place, len(columns), len(columns) - 1 if backwards else 0, page.rules):
        cells = [lines_of(span for span in group if place[span] == column) for column in range(len(columns))]
        if len(grid) > len(upper) and any(len(own) > 1 and all(map(_is_amount, own)) for own in cells):
            return None  # Rows that a cell between them has drawn together.
        grid.append(
            [Cell("\n".join(s.text for s in own), _is_bold(own) and bool(own), page=page.number) for own in cells]
        )
        if len(group) == 1 and group[0].bold and place[group[0]] == 0:  # Such as "Europe", over the rows below it.
            grid[-1] = [grid[-1][0]] * len(columns)
    if sum(bool(cell.text) for row in grid for cell in row) < 0.45 * len(grid) * len(columns):
        return None
    grid = [row[::-1] for row in grid] if backwards else grid
    spans = [span for row in rows for span in row]
    return Table(*around(spans), grid, spans[0].order, columns)


def _upper_header(line: Band, below: Band, columns: list[Column], page: int) -> Row | None:
    """The first of two header rows, whose names each stand over several columns."""
    named = [number for span in below for number in _covered(span, columns)]
    groups = [span for span in line if span.right > columns[named[0]][0]] if named else []
    if not groups or len(groups) >= len(named) or any(map(_is_figure, below)) or _is_bold(line) != _is_bold(below):
        return None
    if all(len(_covered(span, columns)) == 1 for span in line) and named[0] == 0 and len(groups) < 2:
        return None
    cells = {span: Cell(span.text, span.bold, page=page) for span in line}
    is_flush = all(any(abs(span.left - left) < 2 for left, _ in columns) for span in groups)
    row = []
    for number, (left, right) in enumerate(columns):
        own = [span for span in line if number in _covered(span, columns)]
        before = [span for span in groups if span.left < right]
        nearest = min(groups, key=lambda span: abs(span.left + span.right - left - right))
        chosen = own[:1] or ([] if number == 0 else before[-1:] if is_flush else [nearest])
        row.append(cells[chosen[0]] if chosen else Cell())
    return row


def _lies_between(rule: Box, above: Band, below: Band) -> bool:
    left, right, top, bottom = around(below)
    return rule.left < left + 2 and right < rule.right + 2 and around(above)[3] - 2 < rule.top < (top + bottom) / 2


def _rows(lines: list[Band], place: dict[Span, int], width: int, first: int, rules: list[Box]) -> list[Band]:
    """Joins the lines of wrapped cells. More space parts rows than lines; where it does not, the words decide."""
    size = lines[0][0].size
    gaps = [_gap(above, line) for above, line in pairwise(lines)]
    tight = min(gaps, default=0) + 0.15 * size
    is_spaced = any(gap > tight for gap in gaps[1:]) and min(gaps) < 0.5 * size
    has_capitals = any(place[span] == first and span.text[0].isupper() for line in lines[1:] for span in line)
    ruled = [any(_lies_between(rule, above, line) for rule in rules) for above, line in pairwise(lines)]
    rows = [list(lines[0])]
    for (above, line), gap, has_rule in zip(pairwise(lines), gaps, ruled, strict=True):
        filled = {place[span] for span in line}
        fresh = {place[s] for s in line if not (s.text[0] == "(" or (has_capitals and s.text[0].islower()))}
        stacked = {place[s] for s in line if _is_figure(s)} & {place[s] for s in above if _is_figure(s)}
        is_label = first in fresh and first in {place[s] for s in rows[-1] if s.bold != line[0].bold}
        if has_rule or (_is_bold(above) != _is_bold(line) and (len(rows) == 1 or is_label)):
            is_new = True
        elif _is_bold(line) and len(rows) == 1 and not stacked and not any(map(_is_figure, line)):
            is_new = gap > 0.45 * size
        elif is_spaced or any(ruled[1:]):
            is_new = gap > tight or bool(stacked and first in fresh) or len(fresh) == width > 2
        else:
            is_new = gap > 0.5 * size or bool(stacked) or (first in fresh and len(filled) > 1)
        if is_new:
            rows.append([])
        rows[-1] += line
    return rows
