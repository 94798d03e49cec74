"""A setting as a form holds it, which is rows of texts, and the way from there to its value and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from deskmate.review.actions import RefusedError, require_country
from deskmate.review.names import Roster
from deskmate_domains.contract import Setting
from deskmate_tools.countries import country_name
from deskmate_tools.dates import read_date
from deskmate_tools.errors import ToolError
from deskmate_tools.regions import read_region
from deskmate_tools.text import fold, shorten

Rows = list[list[str]]
"""A table has a text for each column. A list has one in each row, and any other setting has one row."""
LONGEST_TEXT, LONGEST_LINES = 200, 8000


def has_many(setting: Setting) -> bool:
    return bool(setting.columns) or setting.entry in ("people", "ticks")


def columns_of(setting: Setting) -> Sequence[Setting]:
    return setting.columns or [setting]


def to_rows(setting: Setting, value: Any) -> Rows:
    """From its JSON. People and channels are IDs."""
    if not setting.columns:
        items = (value or (setting.choices if setting.entry == "ticks" else ())) if has_many(setting) else [value]
        return [[_text(setting, item)] for item in items]
    first, *others = setting.columns
    return [
        [_text(first, name), *(_text(column, own[column.key] if column.key else own) for column in others)]
        for name, own in value.items()
    ]


def to_value(setting: Setting, rows: Rows) -> Any:
    """Its JSON, or None for the default."""
    if setting.entry == "ticks" and not rows:
        raise RefusedError("Tick at least one.")
    if not setting.columns:
        return ([row[0] for row in rows] or None) if has_many(setting) else _value(setting, rows[0][0])
    table: dict[str, Any] = {}
    for name, *cells in rows:
        fields = {column.key: _value(column, cell) for column, cell in zip(setting.columns[1:], cells, strict=True)}
        if not name or fields.get("", name) is None:
            raise RefusedError(f"A row lacks its {setting.columns[1 if name else 0].label.lower()}.")
        if fold(name) in map(fold, table):
            raise RefusedError(f"Two rows have the same {setting.columns[0].label.lower()}.")
        table[name] = fields[""] if "" in fields else {key: one for key, one in fields.items() if one is not None}
    return table or None


@dataclass(frozen=True)
class Spelling:
    """Between what is stored and what people read and type, which is names."""

    rosters: Mapping[str, Roster]
    """By entry."""

    def shown(self, setting: Setting, rows: Rows) -> Rows:
        return [[self._shown(*pair) for pair in zip(columns_of(setting), row, strict=True)] for row in rows]

    def in_words(self, setting: Setting, rows: Rows) -> str:
        """For the audit trail, and for a setting that cannot be changed."""
        columns = columns_of(setting)
        lines = (
            " ".join(filter(None, (one.choices.get(cell, cell) for one, cell in zip(columns, row, strict=True))))
            for row in self.shown(setting, rows)
        )
        return "; ".join(filter(None, lines)) or "nothing"

    def read(self, setting: Setting, typed: Rows, now: Rows) -> Rows:
        in_use = frozenset(cell for row in now for cell in row)
        rows = [
            [self._read(column, cell.strip(), in_use) for column, cell in zip(columns_of(setting), row, strict=True)]
            for row in typed
        ]
        return rows if setting.columns else [row for at, row in enumerate(rows) if row not in rows[:at]]

    def _shown(self, column: Setting, cell: str) -> str:
        if cell and column.entry in self.rosters:
            return self.rosters[column.entry].label(cell)
        return country_name(cell) if cell and column.entry == "country" else cell

    def _read(self, column: Setting, typed: str, in_use: frozenset[str]) -> str:
        if len(typed) > (longest := LONGEST_LINES if column.entry in ("lines", "named_days") else LONGEST_TEXT):
            raise RefusedError(f"It is longer than {longest:,} characters.")
        if not typed:
            return ""
        if column.choices and typed not in column.choices:
            raise RefusedError("Choose from the list.")
        if column.entry in self.rosters:
            return self.rosters[column.entry].find(typed, in_use)
        if column.entry == "region" and typed not in in_use:
            if not (region := read_region(typed)):
                raise RefusedError(f'No country or region is called "{shorten(typed, 40)}".')
            return region
        return (require_country(typed) or "") if column.entry == "country" else typed


def _text(column: Setting, value: Any) -> str:
    if column.entry == "yes_no":
        return "yes" if value else "no"
    if value is None:
        return ""
    if column.entry == "money":
        return f"{value['amount']} {value['currency']}"
    if column.entry == "named_days":
        return "\n".join(f"{day} {name}".strip() for day, name in value.items())
    if column.entry == "channel":
        return str(value).upper()  # Environment variables lose their case.
    return str(value).removesuffix(".0") if column.entry == "number" else str(value)


def _value(column: Setting, text: str) -> Any:
    if column.entry == "yes_no":
        return text == "yes"
    if text and column.entry == "named_days":
        pairs = (line.strip().partition(" ") for line in text.splitlines() if line.strip())
        return {_day(day): name.strip() for day, _, name in pairs}
    return text or None


def _day(typed: str) -> str:
    try:
        return read_date(typed.rstrip(",:")).isoformat()
    except ToolError:
        raise RefusedError(f'Start each line with a day, such as 2031-12-24, and not "{shorten(typed, 40)}".') from None
