"""Reads the directory from a CSV or Excel file, as HR systems export it."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from deskmate_tools.errors import ToolError
from deskmate_tools.people import cells
from deskmate_tools.people.columns import Header, find_header, unit_in
from deskmate_tools.people.employee import Balance, Employee, Unit
from deskmate_tools.records import read_spreadsheet
from deskmate_tools.sheets import Row
from deskmate_tools.text import fold, shorten

T = TypeVar("T")


@dataclass(frozen=True)
class Conventions:
    """What a file may leave unsaid."""

    today: date
    as_of: date | None = None
    unit: Unit = "days"
    day_first: bool | None = None


@dataclass
class Imported:
    employees: list[Employee] = field(default_factory=list)
    leavers: set[str] = field(default_factory=set)
    bad_rows: dict[str, str] = field(default_factory=dict)
    """By where each is, such as "Row 7"."""
    ignored_columns: list[str] = field(default_factory=list)


def read_directory(file: Path, conventions: Conventions) -> Imported:
    """Rows and sheets with the same address add up to one person. Where they disagree, the person is left out."""
    tables = _tables(file)
    imported = Imported(ignored_columns=list(dict.fromkeys(one for _, header, _ in tables for one in header.ignored)))
    found: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for sheet, header, rows in tables:
        reader = _RowReader(header, rows, conventions)
        for row in rows:
            place = f"Row {row.number}" + (f" of {sheet}" if len(tables) > 1 else "")
            try:
                email = reader.cell(row, "email", cells.read_email)
                if reader.cell(row, "status", cells.has_left) or reader.cell(row, "contract", cells.has_left):
                    imported.leavers.add(email)
                else:
                    found[email][place] = reader.fields(row)
            except ToolError as error:
                imported.bad_rows[place] = str(error)
    people = {}
    for email, places in found.items():
        try:
            people[email] = _joined(list(places.values()))
        except ToolError as error:
            imported.bad_rows |= dict.fromkeys(places, f"{email} is in several rows, with a different {error}")
    imported.leavers -= found.keys()  # They left and came back.
    _link_managers(people)
    imported.employees = [Employee(email=email, **fields) for email, fields in people.items()]
    return imported


def _tables(file: Path) -> list[tuple[str, Header, list[Row]]]:
    tables = [
        (sheet.name, header, [r for r in sheet.rows if r.number > header.row.number and r.cells != header.row.cells])
        for sheet in read_spreadsheet(file)
        if (header := find_header(sheet.rows))
    ]
    if not tables:
        raise ToolError('no header row has a column for the work email, such as "Work email"')
    return tables


class _RowReader:
    def __init__(self, header: Header, rows: list[Row], conventions: Conventions) -> None:
        self._header, self._conventions = header, conventions
        dated = [header.columns[name] for name in ("start_date", "as_of") if name in header.columns]
        self._day_first = conventions.day_first
        if self._day_first is None:
            self._day_first = cells.day_first_in(row.cells[at] for row in rows for at in dated)

    def cell(self, row: Row, column: str | int, read: Callable[[str], T]) -> T:
        at = column if isinstance(column, int) else self._header.columns.get(column)
        if at is None:
            return read("")
        try:
            return read("" if cells.is_blank(row.cells[at]) else row.cells[at])
        except ToolError as error:
            raise ToolError(f'{self._header.row.cells[at]} "{shorten(row.cells[at], 40)}": {error}') from None

    def fields(self, row: Row) -> dict[str, Any]:
        """Only those that the file has a column for."""
        headings, columns = self._header.row.cells, self._header.columns
        if headings[0] and any(cell and not heading for cell, heading in zip(row.cells, headings, strict=True)):
            raise ToolError("a value has no column above it; a separator inside a value needs quotes")
        texts = ("name", "number", "region", "location", "contract", "working_pattern", "manager", "manager_number")
        readers: dict[str, Callable[[str], object]] = dict.fromkeys(texts, cells.read_text) | {
            "start_date": self._day,
            "manager_email": lambda text: cells.read_email(text) if text else None,
        }
        fields: dict[str, Any] = {name: self.cell(row, name, read) for name, read in readers.items() if name in columns}
        if "country" in columns:
            fields["country"], region = self.cell(row, "country", cells.read_country)
            fields |= {"region": region} if region else {}
        if "first_name" in columns:
            names = (self.cell(row, name, cells.read_text) for name in ("first_name", "last_name"))
            fields["name"] = " ".join(filter(None, names)) or fields.get("name")
        if "working_pattern" in columns:
            pattern = fields["working_pattern"] or ""
            fields["work_days"] = cells.read_weekdays(pattern)
            if re.fullmatch(r"[\d.,]+ ?%?", pattern):  # 0.8 means nothing without its heading.
                fields["working_pattern"] = f"{pattern} ({headings[columns['working_pattern']]})"
        if self._header.balances or "balance" in columns:
            fields["balances"] = self._balances(row)
        return fields

    def _day(self, text: str) -> date | None:
        return cells.read_day(text, self._day_first, self._conventions.today)

    def _balances(self, row: Row) -> list[Balance]:
        names = self._header.balances or {
            self._header.columns["balance"]: self.cell(row, "leave_type", cells.read_text) or "Leave"
        }
        as_of = self.cell(row, "as_of", self._day) or self._conventions.as_of or self._conventions.today
        balances = []
        for at, name in names.items():
            if self.cell(row, at, str):
                stated = unit_in(f"{row.cells[at]} {self.cell(row, 'unit', str)} {self._header.row.cells[at]}")
                amount = self.cell(row, at, cells.read_amount)
                balances.append(Balance(name=name, amount=amount, unit=stated or self._conventions.unit, as_of=as_of))
        return balances


def _joined(rows: list[dict[str, Any]]) -> dict[str, Any]:
    person: dict[str, Any] = {}
    balances: dict[tuple[str, Unit], Balance] = {}
    for fields in rows:
        for name, value in fields.items():
            if name == "balances":
                if any(balances.setdefault((one.name, one.unit), one) != one for one in value):
                    raise ToolError("balance")
                person[name] = list(balances.values())
            elif person.get(name) is None:
                person[name] = value
            elif value is not None and _comparable(value) != _comparable(person[name]):
                raise ToolError(name.replace("_", " "))
    return person


def _comparable(value: object) -> object:
    return _name_key(value) if isinstance(value, str) else value


def _link_managers(people: dict[str, dict[str, Any]]) -> None:
    """A file names a manager by address, number or name. A name counts only if one person has it."""
    known: dict[str, list[str]] = defaultdict(list)
    for email, fields in people.items():
        for key in (_name_key(fields.get("name") or ""), f"#{fields.pop('number', None) or ''}"):
            known[key].append(email)
    for fields in people.values():
        if fields.keys() & {"manager", "manager_email", "manager_number"}:
            name, number = fields.pop("manager", None) or "", fields.pop("manager_number", None)
            same = known[f"#{number}"] if number else known[_name_key(name)] if name else []
            manager = fields.get("manager_email") or cells.email_in(name) or (same[0] if len(same) == 1 else None)
            fields["manager_email"] = manager
            fields["manager_name"] = people.get(manager or "", {}).get("name") or name or None


def _name_key(name: str) -> str:
    """The same for "Ann Archer" and "Archer, Ann"."""
    return " ".join(sorted(re.findall(r"\w+", fold(name))))
