"""Reads CSV and Excel files as rows of text, the way that they look in a spreadsheet."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from deskmate_tools.errors import ToolError
from deskmate_tools.text import decode

MAX_ROWS = 100_000
MAX_CELLS = 50 * MAX_ROWS
_ROWS_THAT_SHOW_A_WIDTH = 5
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")


@dataclass(frozen=True)
class Row:
    number: int
    """As the spreadsheet numbers it."""
    cells: list[str]
    bold: frozenset[int] = frozenset()
    """The positions of its bold cells."""
    merged: Mapping[int, int] = field(default_factory=dict)
    """For each position that lies in a merged area, a number that the area's other cells share."""
    is_cut: bool = False
    """The file ends in the middle of it."""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[Row]
    """Without the empty ones."""
    gaps: frozenset[int] = frozenset()
    """The positions before which an empty column was left out."""


def gaps_in(columns: list[int]) -> frozenset[int]:
    return frozenset(n for n in range(1, len(columns)) if columns[n] > columns[n - 1] + 1)


def read_sheets(name: str, data: bytes) -> list[Sheet]:
    """For importing records: a row that a filter hides is still one of them. Hidden sheets are left out."""
    if not name.lower().endswith(_WORKBOOKS):
        return [_csv(decode(data))]
    from deskmate_tools.workbooks import Workbook

    return Workbook(data).sheets()


def read_visible_sheets(name: str, data: bytes, raised: Callable[[str], str]) -> tuple[list[Sheet], list[str]]:
    """Without hidden or struck-out cells, and with warnings about what is missing. `raised` wraps superscripts."""
    if not name.lower().endswith(_WORKBOOKS):
        return [_csv(decode(data))], []
    from deskmate_tools.workbooks import Workbook

    book = Workbook(data, as_seen=True, raised=raised)
    return book.sheets(), book.warnings


def require_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise ToolError(f"it has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells")


def _csv(text: str) -> Sheet:
    if declared := re.match(r"sep=(.)\r?\n", text):
        return _separated(text[declared.end() :], declared[1])

    def regularity(separator: str) -> tuple[int, int]:
        """How many rows agree on a number of columns. A title or a decimal comma then misleads nobody."""
        widths = Counter(len(cells) for cells in _split(text[:20_000], separator) if len(cells) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    return _separated(text, max("\t;,|", key=regularity))


def _separated(text: str, separator: str) -> Sheet:
    """A program writes every row at full width and ends its lines, so a short, open last line was cut off."""
    widths: deque[int] = deque(maxlen=_ROWS_THAT_SHOW_A_WIDTH + 1)

    def measured() -> Iterator[list[str]]:
        for cells in _split(text, separator):
            widths.append(len(cells))
            yield cells

    sheet, is_open = _sheet(measured()), text[-1:] not in "\r\n" and text.rpartition("\n")[2].strip()
    *before, last = widths or [0]
    if is_open and sheet.rows and len(before) == _ROWS_THAT_SHOW_A_WIDTH and len(set(before)) == 1 and last < before[0]:
        sheet.rows[-1] = replace(sheet.rows[-1], is_cut=True)
    return sheet


def _split(text: str, separator: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise ToolError(f"it is not readable as CSV ({error})") from None


def _sheet(table: Iterable[list[str]]) -> Sheet:
    rows: dict[int, list[str]] = {}
    used: set[int] = set()
    for number, cells in enumerate(table, 1):
        if filled := [column for column, cell in enumerate(cells) if cell.strip()]:
            rows[number] = [" ".join(cell.split()) for cell in cells[: filled[-1] + 1]]
            used.update(filled)
            require_size(len(rows), len(used))
    columns = sorted(used)
    read = [Row(n, [cells[c] if c < len(cells) else "" for c in columns]) for n, cells in rows.items()]
    return Sheet("", read, gaps_in(columns))
