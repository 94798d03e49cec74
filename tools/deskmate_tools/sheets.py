"""Reads CSV and Excel files as rows of text, the way that they look in a spreadsheet."""

import csv
import io
import re
import zipfile
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from deskmate_tools.errors import ToolError
from deskmate_tools.text import decode

MAX_ROWS = 100_000
MAX_UNPACKED_BYTES = 500_000_000
_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Row:
    number: int
    """As the spreadsheet numbers it."""
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[Row]
    """Without the empty ones."""


def read_sheets(name: str, data: bytes) -> list[Sheet]:
    return _workbook(data) if name.lower().endswith((".xlsx", ".xlsm", ".xls")) else [_csv(decode(data))]


def require_office_file(data: bytes) -> None:
    """Word and Excel files are zip archives, unless they are encrypted or in the format from before 2007."""
    if data.startswith(_OLD_OR_ENCRYPTED):
        raise ToolError("it is encrypted or in an old format; save it as .docx or .xlsx, without a password")
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
    except zipfile.BadZipFile:
        raise ToolError("it is corrupt") from None
    if unpacked > MAX_UNPACKED_BYTES:
        raise ToolError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB")


def _csv(text: str) -> Sheet:
    if declared := re.match(r"sep=(.)\r?\n", text):
        return _sheet("", _split(text[declared.end() :], declared[1]))

    def regularity(separator: str) -> tuple[int, int]:
        """How many rows agree on a number of columns. A title or a decimal comma then misleads nobody."""
        widths = Counter(len(cells) for cells in _split(text[:20_000], separator) if len(cells) > 1)
        return max(((rows, width) for width, rows in widths.items()), default=(0, 0))

    return _sheet("", _split(text, max("\t;,|", key=regularity)))


def _split(text: str, separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ToolError(f"it is not readable as CSV ({error})") from None


def _workbook(data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    require_office_file(data)
    try:
        book = load_workbook(io.BytesIO(data), data_only=True)
    except Exception:  # The library raises whatever its XML parser met.
        raise ToolError("it is corrupt, or not an Excel file") from None
    sheets = []
    for page in book.worksheets:
        if page.sheet_state != "visible":
            continue
        _require_size(page.max_row, page.max_column)
        rows = [[_shown(cell) for cell in row] for row in page.iter_rows()]
        for merged in page.merged_cells.ranges:  # A label merged down the side belongs to each of its rows.
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        sheets.append(_sheet(page.title, rows))
    return [sheet for sheet in sheets if sheet.rows]


def _shown(cell: Any) -> str:
    value, style = cell.value, cell.number_format or ""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "minutes")
    if isinstance(value, time):
        return value.isoformat("minutes")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if "%" in style:
        return f"{value * 100:.12g}%"
    sign = re.search(r"\[\$([^-\]]+)|(?<!\[)([$£€¥₹])", style)
    return f"{(sign[1] or sign[2]) if sign else ''}{value:.12g}"


def _require_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > 50 * MAX_ROWS:
        raise ToolError(f"it has more than {MAX_ROWS:,} rows or {50 * MAX_ROWS:,} cells")


def _sheet(name: str, table: list[list[str]]) -> Sheet:
    width = max(map(len, table), default=0)
    _require_size(len(table), width)
    padded = [[" ".join(cell.split()) for cell in cells] + [""] * (width - len(cells)) for cells in table]
    used = [column for column in range(width) if any(cells[column] for cells in padded)]
    return Sheet(name, [Row(n, [cells[c] for c in used]) for n, cells in enumerate(padded, 1) if any(cells)])
