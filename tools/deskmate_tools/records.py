"""Reads a spreadsheet as records, finding its header and knowing the usual names for each column."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from deskmate_tools.errors import ToolError
from deskmate_tools.sheets import Row, Sheet, read_sheets
from deskmate_tools.text import fold

MAX_BYTES = 20_000_000
_HEADER_SEARCH = 20


@dataclass(frozen=True)
class Records:
    rows: dict[int, dict[str, str]]
    """By the row's number in the spreadsheet."""
    headings: dict[str, str]
    """Each column's heading as it was written."""
    ignored: list[str]
    misshapen: dict[int, str]


def read_spreadsheet(file: Path) -> list[Sheet]:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ToolError(f"it is larger than {MAX_BYTES // 10**6} MB")
        return read_sheets(file.name, file.read_bytes())
    except OSError as error:
        raise ToolError(f"it cannot be read ({error.strerror})") from None


def read_records(file: Path, columns: Mapping[str, str], required: Collection[str]) -> Records:
    """`columns` gives each column's other names, separated by commas."""
    names = {_key(name): column for column, others in columns.items() for name in [column, *others.split(",")]}
    for sheet in read_spreadsheet(file):
        for position, row in enumerate(sheet.rows[:_HEADER_SEARCH]):
            header = [names.get(_key(cell)) if cell else None for cell in row.cells]
            if set(required) <= set(header):
                return _records(row, header, sheet.rows[position + 1 :])
    wanted = ", ".join(column.replace("_", " ") for column in required)
    raise ToolError(f"no header row has the columns {wanted}")


def _records(heading: Row, header: list[str | None], rows: list[Row]) -> Records:
    for column in filter(None, header):
        if header.count(column) > 1:
            twins = " and ".join(f'"{cell}"' for cell, one in zip(heading.cells, header, strict=True) if one == column)
            raise ToolError(f"the columns {twins} in row {heading.number} mean the same; keep one")
    records, misshapen = {}, {}
    for row in rows:
        if row.cells == heading.cells:
            continue
        if any(cell and not label for cell, label in zip(row.cells, heading.cells, strict=True) if heading.cells[0]):
            misshapen[row.number] = "a value has no column above it; a separator inside a value needs quotes"
        else:
            records[row.number] = {column: cell for column, cell in zip(header, row.cells, strict=True) if column}
    return Records(
        records,
        {column: cell for column, cell in zip(header, heading.cells, strict=True) if column},
        [cell for column, cell in zip(header, heading.cells, strict=True) if cell and not column],
        misshapen,
    )


def _key(heading: str) -> str:
    return re.sub(r"\(.*?\)|[\W_]", "", fold(heading))
