"""The one value that a domain exports, under the entry point group `deskmate.domains`."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from pydantic import BaseModel
from pydantic_ai import Agent
from sqlalchemy import Engine
from typer import Typer

from deskmate_domains.contract.capabilities import Command, HomeSection, Job, Offer, Register, Storage, Terminal
from deskmate_domains.contract.form import Form
from deskmate_domains.contract.messages import Decider, File, Message, TeamDecision
from deskmate_domains.contract.roles import Roles
from deskmate_domains.contract.run import Asker, Choice, Resources, Run
from deskmate_domains.contract.setup import Import, Setting
from deskmate_domains.contract.tool import Tool
from deskmate_tools.handbook import Passage
from deskmate_tools.language import _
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
    wants: str | None = None
    """The fact that the question asks for, such as "country". The bot then keeps the answer, in `run.person`."""
    choices: Sequence[Choice] = ()
    files: Sequence[File] = ()
    """Posted under the reply."""


class NoOptions(BaseModel):
    pass


def plain_findings(run: Run) -> Findings:
    results = [call.result for call in run.calls if call.outcome == "ok"]
    return Findings(
        text="\n\n".join(literal(result.text) for result in results if result.text and not result.passages),
        passages=[passage for result in results for passage in result.passages][:3],
    )


@dataclass(frozen=True, kw_only=True)
class Routing:
    """Which messages a domain gets, beyond what its examples say."""

    recognises: Callable[[Resources, str], bool] | None = None
    """Whether the company's own data speaks of this message. Asked, in a thread, when examples leave doubt."""
    default: bool = False
    """It gets the messages that no domain clearly claims, and its agent hands on those that are not its own."""
    needs_handbook: bool = False
    """Answers must cite it, and the domain does not run where people from another organisation can read."""


@dataclass(frozen=True, kw_only=True)
class Workflow:
    """How a domain works on a message."""

    limits: Mapping[str, Any] = field(default_factory=dict)
    """Defaults for this domain. Any limit that the operator sets comes first."""
    opening: Callable[[Run], Awaitable[None]] | None = None
    """Tool calls to make before the first model call. Their results go with the question.

    If `findings` then has a question, it is put to the asker, and no model is called.
    """
    plan: Callable[[Run], Awaitable[None]] | None = None
    """Direct mode's tool calls. It may start mid-run. Without one, the domain needs a model."""
    pipeline: Callable[[Run, Roles], Awaitable[None]] | None = None
    """Several agents in sequence, in place of `agent` alone. The reply is the last text that passed the check."""
    review: Callable[[Run, str], Sequence[str]] = lambda _run, _reply: ()
    """The domain's own reasons to reject a reply, beside the answer check's. It runs in a thread."""


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """What code shows the asker, beside or in place of a model's words."""

    findings: Callable[[Run], Findings] = plain_findings
    """Shown in direct mode, after a failed check and in a stop message."""
    card: Callable[[Run], Findings] = lambda _run: Findings()
    """What code puts under a checked answer."""
    private_note: Callable[[Run], str] = lambda _run: ""
    """Markdown for the asker's eyes only, when the run is not private."""
    not_found: Callable[[Run], str] = lambda _run: _("I couldn't find an answer to that.")
    offer: Offer | None = None


@dataclass(frozen=True, kw_only=True)
class Interfaces:
    """The ways to a domain other than a message."""

    commands: Sequence[Command] = ()
    forms: Mapping[str, Form] = field(default_factory=dict)
    """Those that a `Choice` may open, by name."""
    terminal_commands: Callable[[Terminal], Typer] | None = None
    """Builds commands and groups, which join the `deskmate` command."""
    home: Callable[[Resources, Asker], Sequence[HomeSection] | Awaitable[Sequence[HomeSection]]] = (
        lambda _resources, _asker: ()
    )
    """Its part of this person's App Home. Unless it is async, it runs in a thread."""
    register: Register | None = None
    on_decision: Callable[[Resources, TeamDecision], Awaitable[Message]] | None = None
    """Gives what the asker is told of an approver's verdict. It may run twice. `ToolError` refuses the verdict."""
    decider: Callable[[Resources, str], Decider | None] = lambda _resources, _approval_id: None
    """Asked in a thread at each click, and while a request waits. None leaves it where it is. `ToolError` ends it."""
    remind_after: Callable[[Any], timedelta] | None = None
    """Given the options: how long a request waits before its approver is reminded, once."""


@dataclass(frozen=True, kw_only=True)
class Operation:
    """A domain's settings, data and life in the process."""

    options: type[BaseModel] = NoOptions
    """Settings of its own. Each field is read from `DESKMATE_<FIELD>` or the domain's table in the file."""
    settings: Sequence[Setting] = ()
    """Those of its options that an admin may change in the browser, while the bot runs."""
    imports: Sequence[Import] = ()
    hosts: Callable[[Any], Iterable[str]] = lambda _options: ()
    """Given the options, the base URLs that its tools may reach."""
    storage: Storage = field(default_factory=Storage)
    has_data: Callable[[Engine], bool] = lambda _engine: False
    """Whether real data was added, which ends the terminal's use of the sample company."""
    lifespan: Callable[[Resources], AbstractAsyncContextManager[object]] = lambda _resources: nullcontext()
    """Entered before the first run, and left when the process ends."""
    warm_up: Callable[[], object] = lambda: None
    """Loads what would otherwise hold up the first message, when the bot starts to serve."""
    jobs: Sequence[Job] = ()
    health_checks: Mapping[str, Callable[[Resources], Awaitable[str]]] = field(default_factory=dict)
    """For `doctor`: each says what it found, or raises `ToolError`, or `NotSetUpError` for a mere note."""


@dataclass(frozen=True, kw_only=True)
class Domain(Routing, Workflow, Presentation, Interfaces, Operation):
    """A subject that the bot can help with. Its optional fields are those of its five bases."""

    name: str
    description: str
    """What people can ask, in one line. It appears in the help and in the routing prompt."""
    examples: Sequence[str]
    """Messages that belong here. Routing learns from them, and the help shows the first."""
    agent: Agent[None, str]
    """Carries the name and instructions. The bot supplies the model.

    A tool on the agent itself counts as an act, unless its metadata says `{"effect": "read"}` or `"draft"`.
    """
    tools: Sequence[Tool] = ()
