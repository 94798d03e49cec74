"""Tells from a row of an export whether someone still works here."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date

from deskmate_tools.errors import ToolError
from deskmate_tools.records import Record, Table
from deskmate_tools.text import fold

_LEFT = re.compile(
    r"\b(terminated|termed|inactive?|inaktiv|inactivo|inactif|retired|retiree|resigned|former|ex|left|leaver|exited|"
    r"offboarded|archived|deactivated|deceased|dismissed|separated|departed|redundant|laid off|ausgeschieden|"
    r"ausgetreten|ehemalig\w*)\b"
)
_CURRENT = re.compile(
    r"\b(active?|aktiv|activo|actif|current|employed|hired|rehired|onboarding|offboarding|pre ?hire|future start|"
    r"probation\w*|probezeit|notice|on leave|leave of absence|(parental|[mp]aternity|sick|garden|unpaid) leave|"
    r"sabbatical|elternzeit|mutterschutz|abwesend|beurlaubt|auszeit|ruhend|(full|part) ?time|permanent)\b|^leave$"
)
_HEDGED = re.compile(r"\b(not|non|no|never|nicht|pending|to be|will|soon)\b")
_YES, _NO = ("yes", "y", "true", "1", "ja", "wahr", "x"), ("no", "n", "false", "0", "nein", "falsch")
_ONLY_A_STATUS = ("active", "aktiv", "inactive", "inaktiv")


class UnknownStatusError(ToolError):
    def __init__(self, status: str) -> None:
        super().__init__(f'I don\'t know whether the status "{status}" is that of a current employee')
        self.status = status


def with_statuses(table: Table) -> Table:
    """Settles the columns whose headings mean different things in different exports."""
    columns = dict(table.columns)
    if _ends_a_period(table):
        del columns["leaving_date"]
    if (at := columns.get("employment_status")) is not None:  # The contract in some systems.
        is_status = any(fold(row.cells[at]) in _ONLY_A_STATUS for row in table.rows)
        if (name := "status" if is_status else "contract") not in columns:
            columns[name] = columns.pop("employment_status")
    return replace(table, columns=columns)


def _ends_a_period(table: Table) -> bool:
    """In a report on leave, an "End date" that every row has is not the end of everyone's employment."""
    if (at := table.columns.get("leaving_date")) is None or "leaving_date" in table.answers.columns:
        return False
    is_on_leave = any(name.startswith("balance") for name in table.columns)
    return is_on_leave and fold(table.header.cells[at]).startswith("end") and all(row.cells[at] for row in table.rows)


def has_left(record: Record, today: date) -> bool:
    """A leaving date decides, unless they were hired again after it. They work here until the end of that day."""
    try:
        last_day = record.read("leaving_date", record.day)
    except ToolError:
        if _by_status(record):
            return True
        raise
    if last_day and last_day >= today:
        return last_day.year > today.year + 5 and _by_status(record)  # Some systems write 9999 for no date.
    if last_day and last_day.year > 1900 and not _was_hired_after(record, last_day):
        return True
    return _by_status(record)


def _was_hired_after(record: Record, day: date) -> bool:
    for name in ("rehire_date", "start_date"):
        with suppress(ToolError):
            if (record.read(name, record.day) or day) > day:
                return True
    return False


def _by_status(record: Record) -> bool:
    others = (_meaning(record, name) for name in ("contract", "employment_status"))
    if fold(record.text("has_left")) in _YES or "left" in others:
        return True
    if (status := record.text("status")) and not _meaning(record, "status"):
        raise UnknownStatusError(status[:60])
    return _meaning(record, "status") == "left"


def _meaning(record: Record, name: str) -> str | None:
    text = fold(record.text(name))
    if told := next((said for one, said in record.table.answers.statuses.items() if fold(one) == text), None):
        return told
    if name == "status" and text in (*_YES, *_NO):
        return "current" if text in _YES else "left"
    words = " ".join(re.findall(r"[^\W_]+", text))
    left, current = bool(_LEFT.search(words)), bool(_CURRENT.search(words))
    return None if left == current or _HEDGED.search(words) else "left" if left else "current"
