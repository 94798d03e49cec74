"""Reads the directory from a CSV or Excel file, as HR systems export it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from deskmate_tools import cells
from deskmate_tools.errors import ToolError
from deskmate_tools.people.columns import balance_columns, read_export, unit_in
from deskmate_tools.people.employee import Balance, Employee, Unit
from deskmate_tools.records import Imported, Record, read_records
from deskmate_tools.text import fold

_LEFT = "inactive,terminated,former,former employee,left,leaver,resigned,offboarded,archived,deactivated,no,false"
_TEXTS = ("name", "number", "region", "location", "contract", "working_pattern", "manager", "manager_number")


@dataclass(frozen=True)
class Conventions:
    """What a file may leave unsaid."""

    today: date
    as_of: date | None = None
    unit: Unit = "days"
    day_first: bool | None = None


@dataclass
class Staff(Imported[Employee]):
    leavers: set[str] = field(default_factory=set)


def read_directory(file: Path, conventions: Conventions) -> Staff:
    """Rows and sheets with the same address add up to one person. Where they disagree, the person is left out."""
    found: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    leavers = set()

    def read(record: Record) -> None:
        email = record.read("email", cells.read_email)
        if any(record.text(name).lower() in _LEFT.split(",") for name in ("status", "contract")):
            leavers.add(email)
        else:
            found[email][record.place] = _fields(record, conventions)

    rows = read_records(read_export(file, conventions.day_first), read)
    people = {}
    for email, places in found.items():
        try:
            people[email] = _joined(list(places.values()))
        except ToolError as error:
            rows.bad_rows |= dict.fromkeys(places, f"{email} is in several rows, with a different {error}")
    _link_managers(people)
    employees = [Employee(email=email, **fields) for email, fields in people.items()]
    # Whoever has a current row too left and came back.
    return Staff(employees, rows.bad_rows, rows.ignored_columns, rows.sheets, leavers - found.keys())


def _fields(record: Record, conventions: Conventions) -> dict[str, Any]:
    """Only those that the file has a column for."""
    fields: dict[str, Any] = {name: record.read(name, cells.read_text) for name in _TEXTS if name in record}
    if "start_date" in record:
        fields["start_date"] = record.read("start_date", partial(_day, record, conventions.today))
    if "manager_email" in record:
        fields["manager_email"] = record.read("manager_email", lambda text: cells.read_email(text) if text else None)
    if "country" in record:
        fields["country"], region = record.read("country", cells.read_country)
        fields |= {"region": region} if region else {}
    if "first_name" in record:
        names = (record.read(name, cells.read_text) for name in ("first_name", "last_name"))
        fields["name"] = " ".join(filter(None, names)) or fields.get("name")
    if "working_pattern" in record:
        pattern = fields["working_pattern"] or ""
        fields["work_days"] = cells.read_weekdays(pattern)
        if re.fullmatch(r"[\d.,]+ ?%?", pattern):  # 0.8 means nothing without its heading.
            fields["working_pattern"] = f"{pattern} ({record.heading('working_pattern')})"
    if kinds := balance_columns(record):
        fields["balances"] = _balances(record, kinds, conventions)
    return fields


def _balances(record: Record, kinds: dict[str, str], conventions: Conventions) -> list[Balance]:
    as_of = record.read("as_of", partial(_day, record, conventions.today)) or conventions.as_of or conventions.today
    balances = []
    for column, name in kinds.items():
        if text := record.text(column):
            unit = unit_in(f"{text} {record.text('unit')} {record.heading(column)}") or conventions.unit
            balances.append(Balance(name=name, amount=record.read(column, cells.read_amount), unit=unit, as_of=as_of))
    return balances


def _day(record: Record, today: date, text: str) -> date | None:
    day = record.day(text)
    if day and day.year > today.year + 5 and str(day.year) not in text:  # 1 March 75 is in the last century.
        day = day.replace(year=day.year - 100)
    if day and not 1930 <= day.year <= today.year + 5:
        raise ToolError("the year cannot be right")
    return day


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
