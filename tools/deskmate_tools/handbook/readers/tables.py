"""Turns a grid of cells from any type of file into rows that each carry their own header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from deskmate_tools.handbook.readers.content import Block, Links, table_row

PICTURE = "(picture)"
PICTURES_WARNING = "a table has pictures that I cannot read; if they are ticks or crosses, type them"
_LONGEST_CAPTION = 100
_MOST_HEADER_ROWS = 3


@dataclass(eq=False, slots=True)
class Cell:
    """A merged cell is one object that stands in each place that it covers."""

    text: str = ""
    strong: bool = False
    """Set as a header is: marked as one, bold or shaded."""
    links: Links = field(default_factory=list)
    page: int | None = None


Row = list[Cell]


@dataclass
class _Part:
    """A header, or none, with the rows below it."""

    header: list[Row] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)


def grid_blocks(grid: Sequence[Row]) -> Iterator[Block]:
    for part in _parts(grid):
        header, rows = _columns(part)
        above = f"{table_row(header)}\n|{'---|' * len(header)}" if any(header) else ""
        if above and not rows:
            yield _block(table_row(header), part.header[0])
        rows = _with_groups(rows)
        caption = ""
        for row, below in pairwise([*rows, []]):
            if not _is_banner(row):
                text = table_row([cell.text for cell in row])
                yield _block(text, row, f"{caption}\n\n{above}".lstrip() if above else "")
            elif above and below and not _is_banner(below) and len(row[0].text) <= _LONGEST_CAPTION:
                caption = row[0].text  # Such as "Europe", over the rows that it applies to.
            else:
                yield _block(row[0].text, row)


def flattened(grid: Sequence[Row]) -> str:
    """A table on one line, for one that lies inside another's cell."""
    lines = []
    for part in _parts(grid):
        header, rows = _columns(part)
        if not rows:
            lines.append(", ".join(filter(None, header)))
        for row in rows:
            named = [("", row[0])] if _is_banner(row) else zip(header, row, strict=True)
            lines.append(", ".join(f"{name}: {cell.text}" if name else cell.text for name, cell in named if cell.text))
    return "; ".join(lines)


def is_strong(row: Row) -> bool:
    filled = {cell for cell in row if cell.text}
    return len(filled) > 1 and all(cell.strong for cell in filled)


def has_figures(row: Row) -> bool:
    """Years and labels such as "Grade 2" do not count: headers have those."""
    return any(re.match(r"\W*(?:[A-Z]{3} ?)?(?!(?:19|20)\d\d\b)\d", cell.text) for cell in row)


def is_amount(cell: Cell) -> bool:
    """Such as "£12.50" or "3 days", but not a range such as "0-2 years", which names a row."""
    return has_figures([cell]) and bool(re.fullmatch(r"\W*(?:[A-Z]{3} ?)?\d[\d., ]*[^\d+–-]*", cell.text))


def _parts(grid: Sequence[Row]) -> Iterator[_Part]:
    width = max(map(len, grid), default=0)
    rows = [row + [Cell() for _ in range(width - len(row))] for row in grid if any(cell.text for cell in row)]
    part = _Part()
    for position, (row, below) in enumerate(pairwise([*rows, []])):
        if part.header and not part.rows and _continues_header(part.header, row, below):
            part.header.append(row)
        elif not part.header and not part.rows and _is_banner(row):
            yield _Part(rows=[row])
        elif not part.header and not part.rows:
            (part.rows if _has_no_header(rows[position : position + 5]) else part.header).append(row)
        elif _starts_table(part, row, below):
            titles = [part.rows.pop()] if part.rows and _is_title(part.rows[-1]) else []
            yield part
            yield from (_Part(rows=[[cell]]) for title in titles for cell in title[:1])
            part = _Part([row])
        else:
            part.rows.append(row)
    if part.header or part.rows:
        yield part


def _is_banner(row: Row) -> bool:
    return len(set(row)) == 1


def _is_title(row: Row) -> bool:
    return bool(row[0].text) and all(cell is row[0] or not cell.text for cell in row)


def _with_groups(rows: list[Row]) -> list[Row]:
    """Gives rows the group that is named once, beside the first of them or in a row above, as if cells were merged."""
    if len(rows) < 2 or len(rows[0]) < 2:
        return rows
    _fill_down(rows)
    alone = {n: row for n, row in enumerate(rows) if _is_title(row) and not _is_banner(row)}
    over_rows = {n for n in alone if n + 1 < len(rows) and rows[n + 1][0].text not in ("", rows[n][0].text)}
    # Without bold, a name with nothing beside it may be a row without values, unless such rows divide the whole table.
    divides = 0 in alone and len(alone) > 1 and over_rows == alone.keys() and not any(n + 1 in alone for n in alone)
    for n in over_rows:
        is_set_off = rows[n][0].strong and (n + 1 in alone or not rows[n + 1][0].strong)
        if divides or is_set_off or rows[n][0].text.endswith(":"):
            rows[n] = [rows[n][0]] * len(rows[n])
    return rows


def _fill_down(rows: list[Row]) -> None:
    """Only in the columns that name rows. Elsewhere an empty cell means that there is no value."""
    body = [row for row in rows if not _is_banner(row)]
    if body and not body[0][0].text and not has_figures(body[0]) and not body[0][1].text:  # The columns' units.
        del body[0]
    for column in range(len(rows[0]) - 1):
        starts = body[:1] + [b for a, b in pairwise(body) if column and a[column - 1].text != b[column - 1].text]
        empty = [row for row in body if not row[column].text]
        names_rows = not any(has_figures(row[column : column + 2]) for row in body) and len(starts) < len(body)
        is_total = empty == body[-1:] and all(has_figures([cell]) for row in empty for cell in row if cell.text)
        if not all(row[column].text or _is_title(row) for row in starts) or is_total or (column and not names_rows):
            return
        for above, row in pairwise(rows):
            is_data = not is_strong(row) and not _is_banner(above) and any(cell.text for cell in row[column + 1 :])
            if not row[column].text and is_data and (not column or row[column - 1].text == above[column - 1].text):
                row[column] = replace(above[column], page=None)


def _has_no_header(rows: list[Row]) -> bool:
    """Whether the first row is data already, such as "Owner | People team" or "New Year | 1 January"."""
    if len(rows) < 2 or len(rows[0]) < 2 or rows[0][1].strong:
        return False
    if len(rows[0]) > 2:
        return has_figures(rows[0][:1]) and has_figures(rows[1][:1]) and shape(rows[0][1]) == shape(rows[1][1])
    first, second = (shape(row[1]) for row in rows[:2])
    is_like_the_next = first == second and "0" in first and not re.fullmatch(r"(19|20)\d\d", rows[0][1].text)
    return is_like_the_next or all(name.strong or name.text.endswith(":") for name, _ in rows)


def _continues_header(header: list[Row], row: Row, below: Row) -> bool:
    above = header[-1]
    if len(header) == _MOST_HEADER_ROWS or not below or _is_banner(row):
        return False
    splits = any(
        a is b and c is not d and d.text for (a, b), (c, d) in zip(pairwise(above), pairwise(row), strict=True)
    )
    fills = any(cell.text and not over.text for over, cell in zip(above[1:], row[1:], strict=True))
    is_unlabelled = row[0] is above[0] or not row[0].text
    if is_strong(row) and not is_strong(below) and not has_figures(row):
        return splits or fills or is_unlabelled
    if splits:
        return is_unlabelled or is_strong(row) or (not above[0].text and not has_figures(row))
    return fills and is_unlabelled and not has_figures(row)


def _starts_table(part: _Part, row: Row, below: Row) -> bool:
    if part.header and [cell.text for cell in row] == [cell.text for cell in part.header[0]]:
        return True
    if not (part.rows and below) or _is_banner(row):
        return False
    above = part.rows[-1]
    if is_strong(row) and not is_strong(above):
        has_body = not is_strong(below) or _continues_header([row], below, below) or len(set(row)) < len(row)
        # A total is bold too, but its figures look like those around it, and not like "0-2 years".
        figures = [(shape(row[n]), shape(above[n]), shape(below[n])) for n in range(len(row)) if has_figures([row[n]])]
        return has_body and all("a" in own and own not in around for own, *around in figures)
    # Without any styling, only words between two different kinds of figures show a new table.
    if has_figures(row):
        return False
    changes = [
        shape(a) != shape(b) and has_figures([a]) and has_figures([b]) and bool(cell.text)
        for a, cell, b in zip(above[1:], row[1:], below[1:], strict=True)
    ]
    return len(changes) > 1 and 2 * sum(changes) > len(changes)


def shape(cell: Cell) -> str:
    """Such as "£0 a" for "£1,200 gross"."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d[\d,.]*", "0", cell.text))


def _columns(part: _Part) -> tuple[list[str], list[Row]]:
    """Each column's name, from all the header's rows, and the rows without the columns that add nothing."""
    everything = part.header + part.rows
    wanted = [
        column
        for column in range(len(everything[0]))
        if any(row[column].text and (column == 0 or row[column] is not row[column - 1]) for row in everything)
    ]
    levels = [[row[column].text for column in wanted] for row in part.header]
    for level in levels[:-1]:  # A name that is not merged still covers the empty cells to its right.
        for column in range(2, len(level)):
            level[column] = level[column] or level[column - 1]
    names = [" / ".join(dict.fromkeys(filter(None, (level[n] for level in levels)))) for n in range(len(wanted))]
    return names, [[row[column] for column in wanted] for row in part.rows]


def _block(text: str, row: Row, header: str = "") -> Block:
    links = [link for cell in dict.fromkeys(row) for link in cell.links]
    pages = sorted({cell.page for cell in row if cell.page})
    return Block(text, links=links, table_header=header, pages=tuple(pages))
