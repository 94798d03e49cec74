"""Reads the directory from a CSV or Excel file, as HR systems export it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Engine

from deskmate_tools import cells
from deskmate_tools.countries import country_code
from deskmate_tools.errors import ToolError
from deskmate_tools.imports import LargeRemoval, Preview, Question, UnknownStatus, UnknownUnit, recalling
from deskmate_tools.people.balance_columns import (
    balances_in,
    is_high_for_days,
    is_money,
    kinds_in,
    too_high_for_days,
    with_balances,
)
from deskmate_tools.people.directory import Directory
from deskmate_tools.people.employee import Balance, Employee, Unit, name_key, number_key
from deskmate_tools.people.headings import PEOPLE
from deskmate_tools.people.leavers import UnknownStatusError, has_left, with_statuses
from deskmate_tools.records import Answers, Imported, Recall, Record, no_answers, read_records, read_tables
from deskmate_tools.regions import parts_of, region_in
from deskmate_tools.text import count
from deskmate_tools.working_week import read_week

_MOST_NAMED = 5
_WORKLOAD = ("days_a_week", "weekly_hours", "fte", "workload", "time_type")
_SUMMED_UP = {
    "country": "a country",
    "manager_email": "a manager",
    "start_date": "a start date",
    "department": "a department",
}
_TEXTS = (
    "name",
    "employee_number",
    "job_title",
    "department",
    "cost_centre",
    "region",
    "location",
    "contract",
    "working_pattern",
    "manager",
    "manager_number",
)


@dataclass(frozen=True)
class Conventions:
    """What a file may leave unsaid."""

    today: date
    as_of: date | None = None
    unit: Unit | None = None
    day_first: bool | None = None


@dataclass
class Staff(Imported[Employee]):
    leavers: set[str] = field(default_factory=set)
    questions: list[Question] = field(default_factory=list)
    kinds: set[str] = field(default_factory=set)
    """The kinds of leave that have a column, so that an empty cell clears one."""
    money: set[str] = field(default_factory=set)
    """The kinds of balance whose rows were passed over."""


def preview_people(
    engine: Engine, file: Path, conventions: Conventions, answers: Answers, *, replace: bool = False
) -> Preview:
    """With `replace`, it removes everyone who is not in the file."""
    directory = Directory(engine)
    known = directory.everyone()
    staff = read_directory(file, conventions, recalling(engine, answers), known)
    # A bad row may be someone who still works here. After a cut, any removal needs a yes.
    is_cut = any(row.is_cut for table in staff.tables for row in table.rows[-1:])
    whole = replace and len(staff.bad_rows) == is_cut
    update = partial(directory.update, staff.items, staff.leavers, replace=whole, kinds=staff.kinds)
    changes = update(trial=True)
    summary = list(_summary(staff))
    if changes.taken_over:
        summary.append(f"Someone new has the address, and inherits nothing: {_some(changes.taken_over)}.")
    if changes.absent:
        how = "Fix the bad rows, and --replace will remove the rest." if replace else "--replace removes them."
        summary.append(f"Kept {count(changes.absent, 'employee')} whom this file did not give. {how}")
    is_large = changes.removed > 0 if is_cut else changes.removes_many(len(known))
    good, bad = count(len(staff.items), "employee"), count(len(staff.bad_rows), "bad row")
    is_empty = not staff.items and (replace or not staff.leavers)
    return Preview(
        staff,
        summary,
        store=lambda: f"Imported {good}; {bad} left out. The directory: {update()}.",
        questions=[*staff.questions, *[LargeRemoval(changes.removed, len(known))] * is_large],
        refusal="The file has no current employee that I can read. Nothing was changed." if is_empty else "",
        is_partial=bool(staff.bad_rows or staff.questions),
    )


def read_directory(
    file: Path, conventions: Conventions, recall: Recall = no_answers, known: Sequence[Employee] = ()
) -> Staff:
    """Rows and sheets with the same address add up to one person. Where they disagree, the person is left out.

    A manager who is not in the file is looked for among those who are `known`.
    """
    tables = [with_statuses(with_balances(one)) for one in read_tables(file, PEOPLE, conventions.day_first, recall)]
    staff = Staff(tables=tables, kinds={name for table in tables for name in kinds_in(table).values()})
    found: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    left_in: dict[str, set[str]] = defaultdict(set)
    stayed_in: dict[str, set[str]] = defaultdict(set)
    unitless: list[tuple[str, Decimal]] = []

    def read(record: Record) -> None:
        try:
            is_gone = has_left(record, conventions.today)
        except UnknownStatusError as unknown:
            staff.questions.append(UnknownStatus(unknown.status))
            raise
        if is_gone and not record.text("email"):  # Companies take a leaver's address away.
            return
        email = record.read("email", cells.read_email)
        if is_gone:
            left_in[email].add(record.table.sheet)
            return
        found[email][record.place] = _fields(record, conventions) | _balances(record, conventions, unitless)
        stayed_in[email].add(record.table.sheet)
        staff.money |= {record.text("leave_type")} if is_money(record) else set()

    staff.bad_rows = read_records(tables, read).bad_rows
    # Beside a current row, the old one is from an earlier time. But a sheet of balances brings nobody back.
    listing = {
        table.sheet for table in tables if table.columns.keys() & {"status", "leaving_date", "has_left", "contract"}
    }
    staff.leavers = {email for email, sheets in left_in.items() if not stayed_in[email] & (sheets | listing)}
    doubtful, people = too_high_for_days(unitless), dict[str, dict[str, Any]]()
    for email, places in found.items():
        try:
            people |= {} if email in staff.leavers else {email: _joined(list(places.values()), doubtful)}
        except ToolError as error:
            staff.bad_rows |= dict.fromkeys(places, f"{email} is in several rows, with a different {error}")
    _link_managers(people, [one for one in known if one.email not in staff.leavers])
    staff.items = [Employee(email=email, **fields) for email, fields in people.items()]
    staff.questions = [*dict.fromkeys(staff.questions), *map(UnknownUnit, doubtful)]
    staff.kinds -= set(doubtful)
    return staff


def _summary(staff: Staff) -> Iterator[str]:
    """What was understood, so that a column that was missed shows."""

    def having(name: str, what: str) -> str:
        number = sum(bool(getattr(one, name)) for one in staff.items)
        return f"{number:,} {'has' if number == 1 else 'have'} {what}" if number else f"nobody has {what}"

    if staff.items:
        yield f"In this file, {'; '.join(having(*pair) for pair in _SUMMED_UP.items())}."
    if staff.leavers:
        yield f"It names {count(len(staff.leavers), 'leaver')}, whom the directory will not hold."
    if unlinked := sorted({one.manager_name for one in staff.items if one.manager_name and not one.manager_email}):
        yield f"I found no one current employee for these managers, so they are not linked: {_some(unlinked)}."
    if staff.money:
        yield f"These balances are money, and are not stored: {_some(sorted(staff.money))}."
    balances = [balance for employee in staff.items for balance in employee.balances]
    if kinds := dict.fromkeys(f"{balance.name} in {balance.unit}" for balance in balances):
        first, last = min(one.as_of for one in balances), max(one.as_of for one in balances)
        yield f"Balances as of {first if first == last else f'{first} to {last}'}: {', '.join(kinds)}."
    in_days = ((one.email, balance) for one in staff.items for balance in one.balances if balance.unit == "days")
    if high := [f"{email} ({one.name}: {one.amount})" for email, one in in_days if is_high_for_days(one.amount)]:
        yield f"These balances are high for days, so check them: {_some(high)}."


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return "; ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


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
    fields |= _from_the_holiday_calendar(record.text("holiday_calendar"), fields.get("country"))
    if "first_name" in record:
        first, last = (record.read(name, cells.read_text) for name in ("first_name", "last_name"))
        whole = fields.get("name") or ""
        if "last_name" not in record:  # Beside a first name, "Name" may be the family's.
            first, last = (None if (first or "") in whole else first), whole
        fields["name"] = " ".join(filter(None, [first, last])) or whole or None
    if "working_pattern" in record:
        fields["work_days"] = read_week(fields["working_pattern"] or "").days
        fields["working_pattern"] = _with_its_heading(record, "working_pattern")
    if workload := [_with_its_heading(record, name) for name in _WORKLOAD if name in record]:
        fields["workload"] = "; ".join(filter(None, workload)) or None
    return fields


def _with_its_heading(record: Record, name: str) -> str | None:
    """0.8 means nothing without it."""
    text = record.read(name, cells.read_text)
    if not (text and re.fullmatch(r"[\d.,]+ ?%?", text)):
        return text
    meaning = {"days_a_week": "days a week", "weekly_hours": "hours a week", "fte": "FTE", "workload": "FTE"}
    return f"{text} ({meaning.get(name) or record.heading(name)})"


def _from_the_holiday_calendar(text: str, country: str | None) -> dict[str, str]:
    """Such as "Germany (Bayern) public holidays". It comes before a country and state, which may be the home's."""
    bare = re.sub(r"(?i)(?:public |bank )?holidays?|calendar|feiertage\w*", "", text)
    pieces = [piece.strip() for piece in re.split(r"[,()]| [-–] ", bare)]
    if not (named := country_code(pieces[0]) or country):
        return {}
    region = next(filter(None, (region_in(named, piece) for piece in reversed(pieces))), None)
    return {"country": named} | ({"region": parts_of(named).get(region, region)} if region else {})


def _balances(record: Record, conventions: Conventions, unitless: list[tuple[str, Decimal]]) -> dict[str, Any]:
    """Adds to `unitless` those that are only assumed to be days."""
    if not ("balance" in record or kinds_in(record.table)):
        return {}
    as_of = record.read("as_of", partial(_day, record, conventions.today)) or conventions.as_of or conventions.today
    found = [(name, amount, unit or conventions.unit) for name, amount, unit in balances_in(record)]
    unitless += [(name, amount) for name, amount, unit in found if amount is not None and not unit]
    return {
        "balances": [Balance(name=name, amount=left, unit=unit or "days", as_of=as_of) for name, left, unit in found]
    }


def _day(record: Record, today: date, text: str) -> date | None:
    day = record.day(text)
    if day and day.year > today.year + 5 and str(day.year) not in text:  # 1 March 75 is in the last century.
        day = day.replace(year=day.year - 100)
    if day and not 1930 <= day.year <= today.year + 5:
        raise ToolError("the year cannot be right")
    return day


def _joined(rows: list[dict[str, Any]], without: Sequence[str]) -> dict[str, Any]:
    person: dict[str, Any] = {}
    balances: dict[tuple[str, Unit], Balance] = {}
    for fields in rows:
        for name, value in fields.items():
            if name == "balances":
                if any(balances.setdefault((one.name, one.unit), one) != one for one in value):
                    raise ToolError("balance")
                person[name] = [one for one in balances.values() if one.name not in without]
            elif person.get(name) is None:
                person[name] = value
            elif value is not None and _comparable(value) != _comparable(person[name]):
                raise ToolError(name.replace("_", " "))
    return person


def _comparable(value: object) -> object:
    return name_key(value) if isinstance(value, str) else value


def _link_managers(people: dict[str, dict[str, Any]], known: Iterable[Employee]) -> None:
    """A file names a manager by address, number or name, or as "Name (number)". Only one person may fit."""
    everyone = {one.email: one.model_dump(include={"name", "employee_number"}) for one in known}
    everyone |= {email: everyone.get(email, {}) | fields for email, fields in people.items()}
    by_name, by_number = defaultdict(list), defaultdict(list)
    for email, fields in everyone.items():
        by_name[name_key(fields.get("name") or "")].append(email)
        by_number[number_key(fields.get("employee_number") or "")].append(email)
    for email, fields in people.items():
        if not fields.keys() & {"manager", "manager_email", "manager_number"}:
            continue
        name, number = fields.pop("manager", None) or "", fields.pop("manager_number", None) or ""
        keys = [number_key(one) for one in (number, *re.findall(r"[(\[](.*?)[)\]]", name), name)]
        numbered = next((by_number[key] for key in keys if key and by_number[key]), [])
        named = by_name[name_key(name)] if name_key(name) else []
        if any(char.isdigit() for char in number + name):  # A namesake with another number is someone else.
            named = [one for one in named if not everyone[one].get("employee_number")] + [*set(named) & {*numbered}]
        same = set(numbered) & set(named) if named and numbered else set(numbered or named)
        manager = fields.get("manager_email") or cells.email_in(name) or (same.pop() if len(same) == 1 else None)
        name = everyone.get(manager or "", {}).get("name") or name or ("" if manager else number)
        is_own = manager == email  # As some systems have it for the head of the company.
        fields["manager_email"], fields["manager_name"] = (None, None) if is_own else (manager, name or None)
