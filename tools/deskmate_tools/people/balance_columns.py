"""Finds the leave balances in an export, and tells them from money and whatever else has a balance."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from statistics import median

from deskmate_tools.cells import DAYS, HOURS, read_amount, read_text
from deskmate_tools.countries import CURRENCIES
from deskmate_tools.errors import ToolError
from deskmate_tools.people.employee import Unit
from deskmate_tools.records import Record, Table
from deskmate_tools.text import fold

_OWN = "balances:"
_BALANCE = re.compile(r"(?i)\b(balance|remaining|left|available|saldo|solde|kontostand|verbleibend\w*|restants?)\b")
_NO_BALANCE = re.compile(
    r"\b(date|datum|reason|opening|starting|beginning|previous|probation|notice|contract)\b|^left\b"
)
_LEAVE = re.compile(
    r"\b(leave|holidays?|vacations?|pto|sick\w*|time ?off|toil|lieu|annual|personal|flexi?\w*|overtime|comp|absence|"
    r"bereavement|[mp]aternity|parental|carers?|volunteer\w*|sabbatical|rtt|vacaciones|conges?)\b|urlaub|gleitzeit"
)
_MONEY = re.compile(
    r"\b(salary|pay|payout|budget|advance|loan|bonus|expenses?|stipend|cost|value|liability|cash|pension|funds?|"
    r"spending|wallet|card|gehalt|vorschuss|darlehen)\b|[$€£¥₹]"
)
_UNIT = re.compile(rf"\b(?:in )?(?:({DAYS})|{HOURS})\b|\((?:(d)|h)\)|(?:^|\d ?)(?:(d)|h)$", re.IGNORECASE)
_HIGH_FOR_ONE, _HIGH_FOR_MOST = 100, 40


def with_balances(table: Table) -> Table:
    """An export has a row for each person and kind of leave, or else a column for each kind."""
    if {"leave_type", "balance"} <= table.columns.keys():
        return table
    columns = {name: at for name, at in table.columns.items() if name not in ("leave_type", "balance")}
    chosen = table.columns.get("balance") if "balance" in table.answers.columns else None
    found = {
        f"{_OWN}{at}": at
        for at, heading in enumerate(table.header.cells)
        if at == chosen or (at not in columns.values() and _is_a_leave_balance(_words(heading)))
    }
    return replace(table, columns=columns | found)


def kinds_in(table: Table) -> dict[str, str]:
    """The name of each kind of leave that has a column of its own, by its field."""
    own = {name: at for name, at in table.columns.items() if name.startswith(_OWN)}
    return {name: _leave_name(_words(table.header.cells[at])) for name, at in own.items()}


def balances_in(record: Record) -> list[tuple[str, Decimal | None, Unit | None]]:
    """Each one's kind of leave, its amount, and its unit if the file gives that."""
    kinds, stated = kinds_in(record.table), record.text("unit")
    if "balance" in record:
        kind = record.read("leave_type", read_text) or "Leave"
        kinds |= {} if is_money(record) else {"balance": kind}
        if "balance" in kinds and stated and record.text("balance") and not _unit_in(stated):
            raise ToolError(f'{record.heading("unit")} "{stated[:40]}": write days or hours')
    found = []
    for column, name in kinds.items():
        if text := record.text(column):
            sources = (text, _words(record.heading(column)), stated, "".join(re.findall(r"\(.*\)", name)))
            found.append((name, record.read(column, read_amount), next(filter(None, map(_unit_in, sources)), None)))
    return found


def is_money(record: Record) -> bool:
    """Of a row that holds one balance."""
    kind, unit = record.text("leave_type"), record.text("unit")
    is_no_leave = _MONEY.search(fold(kind)) and not (_unit_in(unit) or _LEAVE.search(fold(kind)))
    return "balance" in record and bool(is_no_leave or _names_a_currency(f"{kind} {unit.upper()}"))


def too_high_for_days(balances: Iterable[tuple[str, Decimal]]) -> list[str]:
    """Of the kinds of leave that have no unit."""
    amounts = defaultdict(list)
    for name, amount in balances:
        amounts[name].append(amount)
    return [name for name, all_ in amounts.items() if max(all_) > _HIGH_FOR_ONE and median(all_) > _HIGH_FOR_MOST]


def is_high_for_days(amount: Decimal | None) -> bool:
    return amount is not None and amount > _HIGH_FOR_ONE


def _is_a_leave_balance(heading: str) -> bool:
    text = fold(heading)
    if _NO_BALANCE.search(text) or _MONEY.search(text) or _names_a_currency(heading):
        return False
    says_leave = _LEAVE.search(text) or _unit_in(text) or _leave_name(heading) in ("Leave", "Current")
    return bool((_BALANCE.search(text) and says_leave) or "resturlaub" in text or "urlaubssaldo" in text)


def _names_a_currency(text: str) -> bool:
    return any(word in CURRENCIES for word in re.findall(r"\w+", text)) or bool(re.search(r"[$€£¥₹]", text))


def _unit_in(text: str) -> Unit | None:
    match = _UNIT.search(fold(text).replace("_", " "))
    return None if not match else "days" if any(match.groups()) else "hours"


def _words(heading: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))


def _leave_name(heading: str) -> str:
    name = " ".join(re.sub(r"[()\[\]:.–-]", " ", _BALANCE.sub("", _UNIT.sub("", heading))).split()) or "Leave"
    return name if name.isupper() and len(name) <= 4 else name.capitalize()
