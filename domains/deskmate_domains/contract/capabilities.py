"""The values with which a domain adds commands, jobs, buttons, a part of the App Home and tables of its own."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, Protocol

from sqlalchemy import Engine
from sqlmodel import Session, SQLModel

from deskmate_domains.contract.form import Form
from deskmate_domains.contract.run import Choice, Resources
from deskmate_tools.people.calendars import Company


@dataclass(frozen=True)
class Command:
    """A slash command. It starts a thread whose first message is `goal`, with `{text}` filled in."""

    name: str
    description: str
    usage: str
    goal: str
    forms: Mapping[str, Form] = field(default_factory=dict)
    """By the text after the command that opens each. The empty text is the command alone."""


@dataclass(frozen=True)
class Job:
    """Recurring work while the bot serves. After a crash it may run twice."""

    name: str
    every: Callable[[Any], timedelta]
    """Given the domain's options."""
    run: Callable[[Resources], Awaitable[None]]
    at_start: bool = False
    """Whether it also runs when the bot starts, if it has not run in this period."""


@dataclass(frozen=True)
class Offer:
    """A button under a reply that did not answer. It proposes one of the domain's acts, with the question."""

    label: str
    tool: str
    argument: str


@dataclass(frozen=True)
class HomeSection:
    """A part of one person's App Home."""

    title: str
    text: str
    """Markdown."""
    hint: str = ""
    choices: Sequence[Choice] = ()
    """Buttons that open forms. What is submitted starts a thread in their DM."""


@dataclass(frozen=True)
class Register:
    """The company's own records in a domain, as a page of the console with an export. Its reviewers see every row."""

    title: str
    columns: Sequence[str]
    shown: Sequence[str]
    """The columns that fit on the page."""
    statuses: Sequence[str]
    rows: Callable[[Resources, str | None, date | None, date | None], Sequence[Mapping[str, object]]]
    """Given a status, and the first and last day."""


@dataclass(frozen=True)
class Storage:
    """A domain's own tables."""

    tables: Sequence[type[SQLModel]] = ()
    migrations: str | None = None
    """The folder of its Alembic revisions, as "package:folder". They run at start-up, after the bot's own."""
    erase: Callable[[Session, str, str | None], Sequence[str]] = lambda _session, _member_id, _email: ()
    """Deletes what it holds of one person, and says what that was, such as "2 bookings"."""
    prune: Callable[[Session, datetime], None] = lambda _session, _cutoff: None
    """Deletes what is older than the retention period allows. It runs once a day."""
    tools_about_colleagues: Collection[str] = ()
    """Erasing someone also takes the words out of others' runs in which one of these tools named them."""


class Terminal(Protocol):
    """What a domain's terminal commands are handed."""

    def database(self) -> AbstractContextManager[Engine]:
        """Opens it. A `ToolError` inside is printed, and ends the command with exit code 2."""

    def options(self) -> Any:
        """The domain's own settings."""

    def company(self) -> Company:
        """Its region and offices."""

    def say(self, text: str) -> None: ...

    def say_json(self, value: object) -> None: ...

    def complain(self, text: str) -> None:
        """On standard error."""
