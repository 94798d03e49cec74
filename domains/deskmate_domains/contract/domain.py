"""The one value that a domain exports, under the entry point group `deskmate.domains`."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from pydantic import BaseModel
from pydantic_ai import Agent
from sqlalchemy import Engine

from deskmate_domains.contract.form import Form
from deskmate_domains.contract.roles import Roles
from deskmate_domains.contract.run import Resources, Run
from deskmate_domains.contract.tool import Tool
from deskmate_tools.handbook import Passage
from deskmate_tools.text import literal


@dataclass(frozen=True)
class Findings:
    """A run's tool results, arranged by code for people to read."""

    text: str = ""
    """Markdown."""
    passages: Sequence[Passage] = ()
    """Quoted word for word below the text."""
    missing: Sequence[str] = ()
    """The parts of the request that have no result yet, for a stopped run's message."""
    question: str | None = None
    """What the asker must say before the work can go on."""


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


@dataclass(frozen=True)
class Offer:
    """A button under a reply that did not answer. It proposes one of the domain's acts, with the question."""

    label: str
    tool: str
    argument: str


class NoOptions(BaseModel):
    pass


def plain_findings(run: Run) -> Findings:
    results = [call.result for call in run.calls if call.outcome == "ok"]
    return Findings(
        text="\n\n".join(literal(result.text) for result in results if result.text and not result.passages),
        passages=[passage for result in results for passage in result.passages][:3],
    )


@dataclass(frozen=True, kw_only=True)
class Domain:
    name: str
    description: str
    """What people can ask, in one line. It appears in the help and in the routing prompt."""
    examples: Sequence[str]
    """Messages that belong here. Routing learns from them, and the help shows the first."""
    agent: Agent[None, str]
    """Carries the name and instructions. The bot supplies the model and the tools."""
    tools: Sequence[Tool] = ()
    limits: Mapping[str, Any] = field(default_factory=dict)
    """Defaults for this domain. Any limit that the operator sets comes first."""
    commands: Sequence[Command] = ()
    jobs: Sequence[Job] = ()

    opening: Callable[[Run], Awaitable[None]] | None = None
    """Tool calls to make before the first model call. Their results go with the question.

    If `findings` then has a question, it is put to the asker, and no model is called.
    """
    plan: Callable[[Run], Awaitable[None]] | None = None
    """Direct mode's tool calls. It may start mid-run. Without one, the domain needs a model."""
    pipeline: Callable[[Run, Roles], Awaitable[None]] | None = None
    """Several agents in sequence, in place of `agent` alone. The reply is the last text that passed the check."""
    offer: Offer | None = None
    findings: Callable[[Run], Findings] = plain_findings
    """Shown in direct mode, after a failed check and in a stop message."""
    card: Callable[[Run], Findings] = lambda _: Findings()
    """What code puts under a checked answer."""
    private_note: Callable[[Run], str] = lambda _: ""
    """Markdown for the asker's eyes only, when the run is not private."""
    review: Callable[[Run, str], Sequence[str]] = lambda _run, _reply: ()
    """The domain's own reasons to reject a reply, beside the answer check's. It runs in a thread."""
    not_found: Callable[[Run], str] = lambda _: "I couldn't find an answer to that."
    needs_handbook: bool = False
    """Answers must cite it, and the domain does not run where people from another organisation can read."""

    options: type[BaseModel] = NoOptions
    """Settings of its own. Each field is read from `DESKMATE_<FIELD>` or the domain's table in the file."""
    hosts: Callable[[Any], Iterable[str]] = lambda _: ()
    """Given the options, the base URLs that its tools may reach."""
    warm_up: Callable[[], object] = lambda: None
    """Loads what would otherwise hold up the first message, when the bot starts to serve."""
    recognises: Callable[[Resources, str], bool] | None = None
    """Whether the company's own data speaks of this message. Asked, in a thread, when examples leave doubt."""
    has_data: Callable[[Engine], bool] = lambda _: False
    """Whether real data was added, which ends the terminal's use of the sample company."""
    health_checks: Mapping[str, Callable[[Resources], Awaitable[str]]] = field(default_factory=dict)
    """For `doctor`: each says what it found, or raises `ToolError`."""
