"""What the columns of an HR export mean."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from deskmate_tools.cells import read_text
from deskmate_tools.people.employee import Unit
from deskmate_tools.records import Layout, Record, Table, read_tables

_OWN = "balance in column "
# Exports often have several headings for one thing, so each list is in order of preference.
_HEADINGS = {
    "email": "work email,work email address,email work,business email,company email,corporate email,primary work email,"
    "email primary work,employee email,primary email,email,email address,mail",
    "name": "full name,employee name,name,display name,preferred full name,legal name,last name first name,employee,"
    "worker",
    "first_name": "first name,given name,forename,preferred first name,legal first name",
    "last_name": "last name,surname,family name,legal last name",
    "number": "employee id,employee number,employee no,employee #,staff id,staff number,personnel number,id",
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
