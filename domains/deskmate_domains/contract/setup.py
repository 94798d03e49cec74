"""What a domain lets an admin set up in the browser: its settings, and its tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sqlalchemy import Engine

from deskmate_tools.imports import Preview
from deskmate_tools.records import Answers, Layout

Entry = Literal[
    "text", "lines", "number", "money", "day", "named_days", "yes_no", "country", "region", "channel", "people", "ticks"
]


@dataclass(frozen=True)
class Setting:
    """One field of a form. It must hold no secret, and no address of a service."""

    key: str
    """The field of the domain's options. A dot steps into a table."""
    label: str
    entry: Entry = "text"
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    """Labels by value. One is chosen, or with the entry "ticks" any number."""
    columns: Sequence["Setting"] = ()
    """Make it a table. The first holds each row's name. One more without a key holds its value, or else its fields."""
    to_do: str = ""
    """Its line on the set-up checklist, until it has a value."""


@dataclass(frozen=True)
class Import:
    """A table that is filled from a spreadsheet."""

    layout: Layout
    hint: str
    preview: Callable[[Engine, Path, Answers, Mapping[str, str]], Preview]
    """Given also what was entered for `choices`, by key. A yes is "yes". It runs in a thread."""
    has_rows: Callable[[Engine], bool]
    choices: Sequence[Setting] = ()
    """Their keys and values are named as the command's flags are, so that a message about a flag can name the field."""
