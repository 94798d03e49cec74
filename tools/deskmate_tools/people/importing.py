"""Reads the directory from a CSV or Excel file, as HR systems export it."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from deskmate_tools import cells
from deskmate_tools.cells import read_text
from deskmate_tools.errors import ToolError
from deskmate_tools.people.employee import Balance, Employee, Unit
from deskmate_tools.records import Imported, Layout, Record, Table, read_records, read_tables
from deskmate_tools.text import fold
from deskmate_tools.working_week import read_week

_OWN = "balance in column "
# Exports often have several headings for one thing, so each list is in order of preference.
_HEADINGS = {
    "email": "work email,work email address,email work,business email,company email,corporate email,primary work email,"
    "email primary work,employee email,primary email,email,email address,mail",
    "name": "full name,employee name,name,display name,preferred full name,legal name,last name first name,employee,"
    "worker",
    "first_name": "first name,given name,forename,preferred first name,legal first name",
    "last_name": "last name,surname,family name,legal last name",
    "employee_number": "employee id,employee number,employee no,employee #,staff id,staff number,personnel number,id",
    "job_title": "job title,business title,position,role",
    "department": "department,team",
    "cost_centre": "cost centre,cost center",
    "country": "work country,country of work,country of employment,work location country,location country,"
    "office country,country,country code,country region",
    "region": "work state,state,province,state province,region,canton",
    "location": "work location,location,office,office location,workplace,site,work city",
    "start_date": "continuous service date,hire date,date of hire,employment start date,start date,date of joining,"
    "joining date,join date,date joined,date hired,original hire date,started,joined,hired,start",
    "contract": "contract,contract type,employment type,employee type,worker type,employment status",
    "working_pattern": "working pattern,work pattern,work schedule,working days,work days,schedule,days per week,"
    "weekly hours,hours per week,weekly working hours,working hours,fte,time type",
    "manager_email": "manager email,manager work email,manager email address,managers email,line manager email,"
    "supervisor email,reports to email",
    "manager": "manager,manager name,line manager,reports to,reporting to,supervisor,supervisor name",
    "manager_number": "manager id,manager employee id,supervisor id,reports to id",
    "status": "status,employee status,active",
    "leave_type": "leave type,time off type,absence type,type of leave,time off policy,leave policy,policy",
    "balance": "current balance,balance,remaining balance,available balance,closing balance,ending balance,"
    "leave balance,remaining,available,days remaining,remaining days,days left,hours remaining",
    "unit": "unit,units,balance unit",
    "as_of": "balance date,balance as of,balances as of,balance as at,as of,as of date,as at,report date",
}
_BALANCE = re.compile(r"\b(balance|remaining|left|available)\b", re.IGNORECASE)
_NO_BALANCE = re.compile(r"\b(date|reason|opening|starting|previous)\b|^left\b", re.IGNORECASE)
_UNIT = re.compile(r"\b(?:in )?(?:(days?)|hours?|hrs?)\b|\((?:(d)|h)\)", re.IGNORECASE)
_LAYOUT = Layout(_HEADINGS, [["email"]], dates=("start_date", "as_of"), ranked=True, repeatable=("balance",))


def read_export(file: Path, day_first: bool | None) -> list[Table]:
    return [_with_balances(table) for table in read_tables(file, _LAYOUT, day_first)]


def balance_columns(record: Record) -> dict[str, str]:
    """The fields that each hold a balance, with the name of its kind of leave."""
    if "balance" in record:
        return {"balance": record.read("leave_type", read_text) or "Leave"}
    return {name: _leave_name(_words(record.heading(name))) for name in record.table.columns if name.startswith(_OWN)}


def unit_in(text: str) -> Unit | None:
    match = _UNIT.search(text.replace("_", " "))
    return None if not match else "days" if match[1] or match[2] else "hours"


def _with_balances(table: Table) -> Table:
    """An export has a row for each person and kind of leave, or else a column for each kind."""
    if {"leave_type", "balance"} <= table.columns.keys():
        return table
    columns = {name: at for name, at in table.columns.items() if name not in ("leave_type", "balance")}
    words = {at: _words(cell) for at, cell in enumerate(table.header.cells) if at not in columns.values()}
    balances = {
        f"{_OWN}{at}": at for at, text in words.items() if _BALANCE.search(text) and not _NO_BALANCE.search(text)
    }
    return replace(table, columns=columns | balances)


def _words(heading: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))


def _leave_name(heading: str) -> str:
    name = " ".join(re.sub(r"[()\[\]:–-]", " ", _BALANCE.sub("", _UNIT.sub("", heading))).split()) or "Leave"
    return name if name.isupper() and len(name) <= 4 else name.capitalize()


_LEFT = "inactive,terminated,former,former employee,left,leaver,resigned,offboarded,archived,deactivated,no,false"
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
        fields["work_days"] = read_week(pattern).days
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
        for key in (_name_key(fields.get("name") or ""), f"#{fields.get('employee_number') or ''}"):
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
