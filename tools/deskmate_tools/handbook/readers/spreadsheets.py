"""Reads CSV and Excel files as tables, without what their author has hidden."""

import re
from collections.abc import Iterator
from itertools import pairwise

from deskmate_tools.handbook.readers.content import Block, Content
from deskmate_tools.handbook.readers.notes import raised
from deskmate_tools.handbook.readers.tables import Cell, Row, grid_blocks, has_figures, is_amount, is_strong
from deskmate_tools.sheets import Sheet, read_visible_sheets

Area = dict[int, Row]
"""Part of a sheet: its filled rows, by their numbers."""


def read_spreadsheet(suffix: str, data: bytes) -> Content:
    sheets, warnings = read_visible_sheets(suffix, data, raised)
    return Content([block for sheet in sheets for block in _sheet_blocks(sheet)], warnings=warnings)


def _sheet_blocks(sheet: Sheet) -> Iterator[Block]:
    if sheet.name and not re.fullmatch(r"(?i)(sheet|tabelle|feuil|hoja|blad) ?\d*", sheet.name):
        yield Block(sheet.name, level=2)
    for band in _stacked(_area(sheet)):
        for side in _side_by_side(band, sheet.gaps):
            for table in [band] if side is band else _stacked(side):
                yield from _table_blocks(list(table.values()))


def _stacked(area: Area) -> Iterator[Area]:
    """Cuts at each empty row that a new header follows. Others only space out one table."""
    numbers, rows = list(area), list(area.values())
    wide = [n for n, row in enumerate(rows) if _width(row) > 1]
    start, header = 0, wide[0] if wide else 0
    for above, n in pairwise(wide):
        gaps = [k for k in range(above + 1, n + 1) if numbers[k] > numbers[k - 1] + 1]
        if (
            gaps
            and above > header
            and n + 1 < len(rows)
            and _is_header(rows[n], rows[n + 1], rows[above], rows[header])
        ):
            yield dict(zip(numbers[start : gaps[0]], rows[start : gaps[0]], strict=True))
            start, header = gaps[0], n
    yield dict(zip(numbers[start:], rows[start:], strict=True))


def _is_header(row: Row, below: Row, above: Row, header: Row) -> bool:
    if has_figures(row) and not is_strong(row):
        return False
    if is_strong(row):  # A total is bold too.
        return not is_strong(above) and (not has_figures(row) or not any(is_amount(cell) for cell in row))
    # Words in place of figures, such as "none" or "TBC", are values.
    names = [cell.text for cell, value in zip(row, below, strict=True) if has_figures([value])]
    are_names = all(name.isdecimal() or (name[:1].isupper() and name[1:] != name[1:].upper()) for name in names)
    over_figures = are_names and len(set(names)) == len(names) > 0
    elsewhere = sum(bool(cell.text) and not (a.text or b.text) for cell, a, b in zip(row, header, above, strict=True))
    return (over_figures and (has_figures(above) or _width(row) != _width(header))) or elsewhere > 1


def _side_by_side(area: Area, gaps: frozenset[int]) -> Iterator[Area]:
    """Cuts where another table starts. An empty column may also be a space inside one table."""
    rows = list(area.values())
    width = len(rows[0]) if rows else 0
    tops = [next((n for n, row in enumerate(rows) if row[column].text), None) for column in range(width)]
    edges = []
    for column, top in enumerate(tops):
        if column and top is not None:
            is_lower = top > (tops[column - 1] or 0) and rows[top][column].strong and not rows[top][column - 1].strong
            if column in gaps or tops[column - 1] is None or is_lower:
                edges.append(column)
    start = 0
    for edge, end in pairwise([*edges, width]):
        if _are_two_tables(_columns(area, start, edge), _columns(area, edge, end)):
            yield _columns(area, start, edge)
            start = edge
    yield _columns(area, start, width) if start else area


def _are_two_tables(left: Area, right: Area) -> bool:
    ours, theirs = ({n: row for n, row in side.items() if _width(row) > 1} for side in (left, right))
    if ours and right and not theirs:  # One column is a list of its own if its heading is not in the table's header.
        return min(right) > min(ours) + 1 and len(right) > 1 and any(cell.strong for cell in right[min(right)])
    if len(ours) < 2 or len(theirs) < 2:
        return False
    header, *body = theirs.values()
    if min(ours) != min(theirs):
        return is_strong(header) or not has_figures(header)
    if header[0].text == next(cell.text for cell in ours[min(ours)] if cell.text):
        return True
    names = [row[0].text for row in body if row[0].text and not is_amount(row[0])]
    has_labels = len(set(names)) == len(body)
    is_shorter = max(ours) != max(theirs) and max(theirs) - min(theirs) == len(body)
    return has_labels and (is_shorter or all(has_figures(row[1:]) for row in [*body, *list(ours.values())[1:]]))


def _columns(area: Area, start: int, end: int) -> Area:
    return {n: row[start:end] for n, row in area.items() if any(cell.text for cell in row[start:end])}


def _width(row: Row) -> int:
    """A title counts as one cell, however many it is merged over."""
    filled = [cell for cell in row if cell.text]
    return len(filled) if filled and filled[0] is not filled[-1] else 1


def _table_blocks(grid: list[Row]) -> Iterator[Block]:
    """Rows above the header, such as a title, become paragraphs."""
    used = [column for column, cells in enumerate(zip(*grid, strict=True)) if any(cell.text for cell in cells)]
    grid = [row[used[0] : used[-1] + 1] for row in grid]
    widths = list(map(_width, grid))
    widest = max(widths, default=0)
    start = next((n for n, width in enumerate(widths) if width > 1 and 2 * width > widest), len(grid))
    for n in range(start - 2):  # A narrower table that touches the main one.
        if is_strong(grid[n]) and not is_strong(grid[n + 1]) and widths[n] == widths[n + 1]:
            yield from _table_blocks(grid[:start])
            grid, start = grid[start:], 0
            break
    if start and widths[start - 1] > 1 and start < len(grid) and not grid[start][0].text:
        start -= 1  # The upper row of a header, with names over some columns only.
    for row in grid[:start]:
        yield Block(" ".join(cell.text for cell in dict.fromkeys(row) if cell.text))
    yield from grid_blocks(grid[start:])


def _area(sheet: Sheet) -> Area:
    merged: dict[int, Cell] = {}
    area = {}
    for row in sheet.rows:
        cells = [Cell(text, column in row.bold) for column, text in enumerate(row.cells)]
        for column, key in row.merged.items():
            cells[column] = merged.setdefault(key, cells[column])
        area[row.number] = cells
    return area
