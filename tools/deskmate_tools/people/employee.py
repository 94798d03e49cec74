"""One entry of the directory."""

import re
from datetime import date
from decimal import Decimal
from typing import Literal

from babel.dates import format_date
from dateutil.relativedelta import relativedelta
from pydantic import BaseModel

from deskmate_tools.countries import country_name
from deskmate_tools.language import _, current_language, ngettext
from deskmate_tools.text import fold

Unit = Literal["days", "hours"]


class Balance(BaseModel):
    name: str
    """The kind of leave."""
    amount: Decimal | None
    """None for leave with no fixed allowance."""
    unit: Unit = "days"
    as_of: date

    def __str__(self) -> str:
        if self.amount is None:
            return _("{leave}: no fixed allowance").format(leave=self.name)
        amount, day = spell_amount(self.amount, self.unit), spell_day(self.as_of)
        return _("{leave}: {amount} left as of {day}").format(leave=self.name, amount=amount, day=day)


class Employee(BaseModel):
    email: str
    """The work address, in lower case. It is all that links an entry to someone in Slack."""
    name: str | None = None
    employee_number: str | None = None
    job_title: str | None = None
    department: str | None = None
    cost_centre: str | None = None
    country: str | None = None
    region: str | None = None
    """A state or province, for its public holidays."""
    location: str | None = None
    start_date: date | None = None
    contract: str | None = None
    working_pattern: str | None = None
    work_days: list[int] | None = None
    """Monday is 0. None unless the working pattern names its days."""
    workload: str | None = None
    """Weekly hours, a share of full time or the like, each with its column's heading."""
    manager_name: str | None = None
    manager_email: str | None = None
    balances: list[Balance] = []
    """From an imported file. An HR system's are looked up each time, and never stored here."""

    def facts(self, today: date) -> list[str]:
        """What is known, one fact a line. Length of service is worked out here, so that no model has to."""
        facts = {
            _("Employee number"): self.employee_number,
            _("Job title"): self.job_title,
            _("Department"): self.department,
            _("Cost centre"): self.cost_centre,
            _("Country"): self.country and country_name(self.country),
            _("Region"): self.region,
            _("Location"): self.location,
            _("Start date"): self.start_date and _started(self.start_date, today),
            _("Contract"): self.contract,
            _("Working pattern"): self.working_pattern,
            _("Workload"): self.workload != self.working_pattern and self.workload,
            _("Manager"): self.manager_name or self.manager_email,
        }
        return [f"{label}: {value}" for label, value in facts.items() if value]


def name_words(name: str) -> list[str]:
    """Without a number or a remark in brackets."""
    return re.findall(r"\w+", fold(re.sub(r"[(\[].*?[)\]]", "", name)))


def name_key(name: str) -> str:
    """The same for "Ann Archer", "Archer, Ann" and "Ann Archer (1042)"."""
    return " ".join(sorted(name_words(name)))


def number_key(number: str) -> str:
    """Of an employee number. A spreadsheet drops the zeros in front, and may add a decimal place."""
    return number.strip().lower().removesuffix(".0").lstrip("#0")


def spell_day(day: date, *, weekday: bool = False) -> str:
    if (language := current_language()) == "en":
        return format_date(day, f"{'EEEE ' * weekday}d MMMM y", locale="en")
    return format_date(day, "full" if weekday else "long", locale=language)


def spell_amount(amount: Decimal, unit: Unit) -> str:
    number = f"{(round(amount, 2) + 0).normalize():f}"
    form = 1 if number == "1" else 2
    if unit == "hours":
        return ngettext("{number} hour", "{number} hours", form).format(number=number)
    return ngettext("{number} day", "{number} days", form).format(number=number)


def _started(start: date, today: date) -> str:
    if start > today:
        return spell_day(start)
    served = relativedelta(today, start)
    years = ngettext("{number} year", "{number} years", served.years).format(number=served.years)
    months = ngettext("{number} month", "{number} months", served.months).format(number=served.months)
    length = f"{years}, {months}" if served.years and served.months else years if served.years else months
    return _("{day} (completed service: {length})").format(day=spell_day(start), length=length)
