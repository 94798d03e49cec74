"""Imports a table: finds its header, knows the usual names of its columns, and reads it row by row."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Generic, TypeVar

from deskmate_tools.dates import day_first_in, read_date
from deskmate_tools.errors import ToolError
from deskmate_tools.sheets import Row, Sheet, read_sheets
from deskmate_tools.text import fold, shorten

T = TypeVar("T")

MAX_BYTES = 20_000_000
_HEADER_SEARCH = 20
_MOST_BAD_ROWS = 50
_BLANK = ("-", "--", "–", "—", "n/a", "#n/a", "none", "null", "0000-00-00")


@dataclass(frozen=True)
class Layout:
    """What one kind of table holds."""

    headings: Mapping[str, str]
    """Each field's usual headings, separated by commas."""
    required: Sequence[Collection[str]]
    """A header has a field from each of these."""
    dates: Collection[str] = ()
    ranked: bool = False
    """Of two headings for a field, the one that is listed first is read. Otherwise the file is refused."""
    repeatable: Collection[str] = ()
    """Fields whose heading may come twice. Those columns are then left to the caller."""


@dataclass(frozen=True)
class Table:
    sheet: str
    header: Row
    columns: Mapping[str, int]
    """The position of each field that the sheet has."""
    rows: list[Row]
    day_first: bool | None

    @property
    def ignored(self) -> list[str]:
        return [cell for at, cell in enumerate(self.header.cells) if cell and at not in self.columns.values()]


@dataclass(frozen=True)
class Record:
    """One row. A field that has no column reads as an empty cell."""

    table: Table
    row: Row
    place: str
    """Such as "Row 7"."""

    def __contains__(self, name: str) -> bool:
        return name in self.table.columns

    def heading(self, name: str) -> str:
        return self.table.header.cells[self.table.columns[name]] if name in self else ""

    def as_typed(self, name: str) -> str:
        return self.row.cells[self.table.columns[name]] if name in self else ""

    def text(self, name: str) -> str:
        """Empty for "n/a" and the like."""
        return "" if self.as_typed(name).lower() in _BLANK else self.as_typed(name)

    def read(self, name: str, reader: Callable[[str], T]) -> T:
        """A fault names the column as the file spells it."""
        try:
            return reader(self.text(name))
        except ToolError as error:
            raise ToolError(f'{self.heading(name)} "{shorten(self.as_typed(name), 40)}": {error}') from None

    def day(self, text: str) -> date | None:
        """A reader of dates, which knows how this table writes them."""
        return read_date(text, self.table.day_first) if text else None


@dataclass
class Imported(Generic[T]):
    items: list[T] = field(default_factory=list)
    bad_rows: dict[str, str] = field(default_factory=dict)
    """By their places."""
    ignored_columns: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)

    def remarks(self) -> Iterator[str]:
        """What whoever imports should be told."""
        if len(self.sheets) > 1:
            yield f"Sheets that I read: {', '.join(self.sheets)}"
        if self.ignored_columns:
            yield f"Columns that I do not use or store: {', '.join(self.ignored_columns)}"
        places = list(self.bad_rows)
        yield from (f"{place}: {self.bad_rows[place]}" for place in places[:_MOST_BAD_ROWS])
        if more := places[_MOST_BAD_ROWS:]:
            yield f"Also left out: {', '.join(more)}"


def read_tables(file: Path, layout: Layout, day_first: bool | None = None) -> list[Table]:
    """One for each sheet that has a header. Without `day_first`, a table's own dates may tell."""
    if tables := [table for sheet in _sheets(file) if (table := _table(sheet, layout, day_first))]:
        return tables
    wanted = (" or ".join(layout.headings[name].partition(",")[0] for name in names) for names in layout.required)
    raise ToolError(f"no header row has the column{'s' * (len(layout.required) > 1)} {', '.join(wanted)}")


def read_records(tables: Sequence[Table], read: Callable[[Record], T]) -> Imported[T]:
    """`read` raises `ToolError` for a bad row."""
    ignored = dict.fromkeys(heading for table in tables for heading in table.ignored)
    imported: Imported[T] = Imported(ignored_columns=list(ignored), sheets=[table.sheet for table in tables])
    for table in tables:
        headings = table.header.cells
        for row in table.rows:
            place = f"Row {row.number}" + (f" of {table.sheet}" if len(tables) > 1 else "")
            try:
                if headings[0] and any(cell and not above for cell, above in zip(row.cells, headings, strict=True)):
                    raise ToolError("a value has no column above it; a separator inside a value needs quotes")
                imported.items.append(read(Record(table, row, place)))
            except ToolError as error:
                imported.bad_rows[place] = str(error)
    return imported


def _sheets(file: Path) -> list[Sheet]:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ToolError(f"it is larger than {MAX_BYTES // 10**6} MB")
        return read_sheets(file.name, file.read_bytes())
    except OSError as error:
        raise ToolError(f"it cannot be read ({error.strerror})") from None


def _table(sheet: Sheet, layout: Layout, day_first: bool | None) -> Table | None:
    for position, header in enumerate(sheet.rows[:_HEADER_SEARCH]):
        found = _positions(header, layout)
        if not all(found.keys() & set(names) for names in layout.required):
            continue
        for name, places in found.items():
            if len(places) > 1 and name not in layout.repeatable:
                twins = " and ".join(f'"{header.cells[at]}"' for at in places)
                raise ToolError(f"the columns {twins} in row {header.number} mean the same; keep one")
        columns = {name: places[0] for name, places in found.items() if len(places) == 1}
        rows = [row for row in sheet.rows[position + 1 :] if row.cells != header.cells]
        if day_first is None:
            day_first = day_first_in(row.cells[columns[name]] for row in rows for name in columns.keys() & layout.dates)
        return Table(sheet.name, header, columns, rows, day_first)
    return None


def _positions(header: Row, layout: Layout) -> dict[str, list[int]]:
    """Of each field's columns. "Email (work)" is known as a whole, and "Balance (days)" without its brackets."""
    forms = [[_key(re.sub(brackets, "", fold(cell))) for cell in header.cells] for brackets in ("", r"\(.*?\)")]
    found = {}
    for name, headings in layout.headings.items():
        wanted = [_key(heading) for heading in headings.split(",")]
        matches = [[at for at, key in enumerate(keys) if key == one] for keys in forms for one in wanted]
        if matches := list(filter(None, matches)):
            found[name] = matches[0] if layout.ranked else sorted({at for places in matches for at in places})
    return found


def _key(heading: str) -> str:
    return re.sub(r"[^\w#]|_", "", heading)
