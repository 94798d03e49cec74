"""Imports a table: finds its header, knows the usual names of its columns, and reads it row by row."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from deskmate_tools.dates import day_first_in, read_date
from deskmate_tools.errors import ToolError
from deskmate_tools.sheets import Row, Sheet, read_sheets
from deskmate_tools.text import fold, shorten

T = TypeVar("T")

MAX_BYTES = 20_000_000
HEADER_SEARCH = 20
_MOST_BAD_ROWS = 50
_BLANK = ("-", "--", "–", "—", "n/a", "#n/a", "none", "null", "0000-00-00")


class Answers(BaseModel, frozen=True):
    """What whoever imports a file says that it means."""

    columns: dict[str, str] = {}
    """Headings by field, from `Layout.choose`. An empty one leaves the field out."""
    statuses: dict[str, Literal["current", "left"]] = {}


Recall = Callable[[str], Answers]
"""Gives the answers for a table with this fingerprint."""


def no_answers(_fingerprint: str) -> Answers:
    return Answers()


@dataclass(frozen=True)
class Layout:
    """What one kind of table holds."""

    name: str
    headings: Mapping[str, str]
    """Each field's usual headings, separated by commas."""
    required: Sequence[Collection[str]]
    """A header has a field from each of these."""
    dates: Collection[str] = ()
    ranked: bool = False
    """Of two headings for a field, the one that is listed first is read. Otherwise the file is refused."""
    repeatable: Collection[str] = ()
    """Fields whose heading may come twice. Those columns are then left to the caller."""
    listed_as: Mapping[str, str] = field(default_factory=dict)
    """The fields that the table's `list --json` calls something else."""
    several: Collection[str] = ()
    """Fields that can be given any number of columns. Each is then known as `field:heading`."""

    @property
    def fields(self) -> dict[str, str]:
        """By the names that people know them by."""
        return {self.listed_as.get(name, name): name for name in (*self.headings, *self.several)}

    def choose(self, pairs: Iterable[str]) -> dict[str, str]:
        """`Answers.columns`, from texts such as "country=Land"."""
        chosen = {}
        for pair in pairs:
            typed, equals, heading = (part.strip() for part in pair.partition("="))
            name = self.fields.get(typed.lower(), typed.lower())
            if not equals or name not in self.fields.values():
                raise ToolError(f'"{shorten(pair, 60)}" must be FIELD=HEADING. The fields are {", ".join(self.fields)}')
            chosen[f"{name}:{heading}" if name in self.several else name] = heading
        return chosen


@dataclass(frozen=True)
class Table:
    sheet: str
    header: Row
    columns: Mapping[str, int]
    """The position of each field that the sheet has."""
    rows: list[Row]
    day_first: bool | None
    layout: Layout
    answers: Answers
    fingerprint: str
    """The same for every file of this kind with these headings."""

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
    tables: Sequence[Table] = ()

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each heading that was understood, with its field."""
        found = (
            (table.header.cells[at], table.layout.listed_as.get(name, name).partition(":")[0])
            for table in self.tables
            for name, at in sorted(table.columns.items(), key=lambda pair: pair[1])
        )
        return list(dict.fromkeys(found))

    @property
    def ignored_columns(self) -> list[str]:
        return list(dict.fromkeys(heading for table in self.tables for heading in table.ignored))

    def remarks(self) -> Iterator[str]:
        """What whoever imports should be told."""
        if len(self.tables) > 1:
            yield f"Sheets that I read: {', '.join(table.sheet for table in self.tables)}"
        if self.ignored_columns:
            yield f"Columns that I do not use or store: {', '.join(self.ignored_columns)}"
        places = list(self.bad_rows)
        yield from (f"{place}: {self.bad_rows[place]}" for place in places[:_MOST_BAD_ROWS])
        if more := places[_MOST_BAD_ROWS:]:
            yield f"Also left out: {', '.join(more)}"


def read_tables(file: Path, layout: Layout, day_first: bool | None = None, recall: Recall = no_answers) -> list[Table]:
    """One for each sheet that has a header. Without `day_first`, a table's own dates may tell."""
    sheets = _sheets(file)
    headings = {_plain(cell) for sheet in sheets for row in sheet.rows[:HEADER_SEARCH] for cell in row.cells}
    for heading in recall("").columns.values():
        if heading and _plain(heading) not in headings:
            raise ToolError(f'it has no column "{shorten(heading, 60)}"')
    if tables := [table for sheet in sheets if (table := _table(sheet, layout, day_first, recall))]:
        return tables
    wanted = (" or ".join(layout.headings[name].partition(",")[0] for name in names) for names in layout.required)
    missing = f"no header row has the column{'s' * (len(layout.required) > 1)} {', '.join(wanted)}"
    raise ToolError(f"{missing}. --column FIELD=HEADING names a column that is called something else")


def read_records(tables: Sequence[Table], read: Callable[[Record], T]) -> Imported[T]:
    """`read` raises `ToolError` for a bad row."""
    imported: Imported[T] = Imported(tables=tables)
    for table in tables:
        headings = table.header.cells
        for row in table.rows:
            place = f"Row {row.number}" + (f" of {table.sheet}" if len(tables) > 1 else "")
            try:
                if row.is_cut:
                    raise ToolError("the file ends in the middle of this row, so it may have been cut off")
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


def _table(sheet: Sheet, layout: Layout, day_first: bool | None, recall: Recall) -> Table | None:
    for position, header in enumerate(sheet.rows[:HEADER_SEARCH]):
        fingerprint = sha256(repr([layout.name, *sorted(filter(None, map(_plain, header.cells)))]).encode()).hexdigest()
        answers = recall(fingerprint)
        found = _positions(header, layout, answers.columns)
        if not all(found.keys() & set(names) for names in layout.required):
            continue
        for name, places in found.items():
            if len(places) > 1 and name not in layout.repeatable:
                twins = " and ".join(f'"{header.cells[at]}"' for at in places)
                raise ToolError(
                    f"the columns {twins} in row {header.number} mean the same; keep one, or choose with --column"
                )
        columns = {name: places[0] for name, places in found.items() if len(places) == 1}
        rows = [row for row in sheet.rows[position + 1 :] if row.cells != header.cells]
        if day_first is None:
            day_first = day_first_in(row.cells[columns[name]] for row in rows for name in columns.keys() & layout.dates)
        return Table(sheet.name, header, columns, rows, day_first, layout, answers, fingerprint)
    return None


def _positions(header: Row, layout: Layout, chosen: Mapping[str, str]) -> dict[str, list[int]]:
    """Of each field's columns. "Email (work)" is known as a whole, and "Balance (days)" without its brackets."""
    taken = set(map(_plain, chosen.values()))
    free = ["" if _plain(cell) in taken else fold(cell) for cell in header.cells]
    forms = [[_key(re.sub(brackets, "", cell)) for cell in free] for brackets in ("", r"\(.*?\)")]
    found = {}
    for name, headings in layout.headings.items():
        wanted = [_key(heading) for heading in headings.split(",")]
        matches = [[at for at, key in enumerate(keys) if key == one] for keys in forms for one in wanted]
        if matches := list(filter(None, matches)):
            found[name] = matches[0] if layout.ranked else sorted({at for places in matches for at in places})
    for name, heading in chosen.items():
        if not heading:
            found.pop(name, None)
        elif places := [at for at, cell in enumerate(header.cells) if _plain(cell) == _plain(heading)]:
            found[name] = places
    return found


def _plain(heading: str) -> str:
    return " ".join(fold(heading).split())


def _key(heading: str) -> str:
    return re.sub(r"[^\w#]|_", "", heading)
