"""What a domain's code can see and do during a run."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Protocol, TypeVar, cast

import httpx
from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import Engine

from deskmate_domains.contract.messages import Messenger
from deskmate_tools.embedding import Embedder
from deskmate_tools.errors import BadInputError
from deskmate_tools.handbook import Handbook, Passage
from deskmate_tools.people.calendars import Company
from deskmate_tools.people.person import Person

TERMINAL = "terminal"
"""The channel and the user of every run that starts in the terminal."""

COMMA_SEPARATED = BeforeValidator(
    lambda value: re.findall(r"[^\s,\[\]\"']+", value) if isinstance(value, str) else value
)
"""Lets a variable hold a list."""

MemberIds = Annotated[list[Annotated[str, Field(pattern=r"^[UW][A-Z0-9]+$")]], COMMA_SEPARATED]
"""For a setting that names people by their Slack member IDs."""

_CHANNEL_ID = r"^[CG][A-Z0-9]+$"
ChannelId = Annotated[str, Field(pattern=_CHANNEL_ID)]


def _from_pairs(value: object) -> object:
    if not isinstance(value, str):
        return value
    pairs = [item.partition("=") for item in value.split(",") if item.strip()]
    if not all(name.strip() and equals for name, equals, _id in pairs):
        raise ValueError("write each channel as its name and its ID, such as announcements=C0123ABCD")
    return {name.strip(): channel.strip() for name, _equals, channel in pairs}


NAMED_CHANNELS = BeforeValidator(_from_pairs)
"""Lets a variable hold channels' IDs by name."""

Expects = Literal["reply", "decision", "nothing"]
"""What should come back from a message. With nothing, it is posted as Markdown, in a channel that the asker is in."""

T = TypeVar("T")
Outcome = Literal["ok", "repeat", "error", "timeout", "refused"]
Intent = Literal["new", "follow_up", "answer", "decision"]
"""How a message relates to its thread. An answer is to a question that the bot put to this same person."""


class Asker(BaseModel):
    id: str
    name: str
    timezone: str = "UTC"
    is_admin: bool = False
    """Of the workspace. So is whoever uses the terminal."""
    groups: frozenset[str] = frozenset()
    """Which of the user groups that restrict a source they belong to. Empty unless the run is private."""
    email: str | None = None
    """Their work address, where Slack gives it."""
    locale: str | None = None
    """Such as de-DE."""
    channels: frozenset[str] = frozenset()
    """For `Domain.home` only: which they are in, of the channels in the domain's `…_channel` options."""


class Facts(BaseModel):
    """What a researcher found and the check let through, without citation numbers."""

    lines: list[str] = []
    checked: bool = True
    """False for a general topic, where the points have no source."""
    judged: bool = True
    """False when the judge gave no ruling on them."""


class Written(BaseModel):
    """A pipeline's text, with what it rests on."""

    text: str
    facts: Facts
    judged: bool = True
    """False for a draft that the judge gave no ruling on. It must not be posted."""


class Choice(BaseModel):
    """A button under a reply. The asker's click sends `message` in the thread, to the same domain."""

    label: str
    message: str
    tool: str | None = None
    """Called with `arguments` in place of any model. The reply is then the domain's `findings`, or a proposal."""
    arguments: dict[str, Any] = {}
    form: str | None = None
    """One of the domain's `forms`. The click opens it instead, and its submission goes on in the same thread."""
    values: dict[str, str] = {}
    """What the form's fields start with. A value that has no field reaches `submit` as it is."""
    options: dict[str, list[str]] = {}
    """By field, the choices that only a run can know."""
    domain: str | None = None
    """Set by the bot, when the reply is led by another domain."""


class Proposal(BaseModel):
    """Exactly what an act will send, and where. The asker approves this."""

    where: str
    """A Slack channel's ID, or any other destination in words."""
    text: str
    subject: str = ""
    """The text's own question, without the asker's name. An answer is filed under it."""
    recipient_email: str | None = None
    """A colleague who gets it as a DM. `where` is then the channel for when Slack does not know them."""
    about: str = ""
    """The member ID of a colleague whose matter it is. Like the asker, they cannot decide it."""
    button: str = ""
    """What the asker's button says, such as "Request leave". By default it is Send, or Confirm outside Slack."""
    at: datetime | None = None
    """For a message that expects nothing back: when to post it, in the asker's time zone."""
    is_a_post: bool = False
    """Its text is Markdown, and is shown as it will look."""
    editable: bool = False
    """Whether the asker may change the text before it is sent."""
    choices: list[Choice] = []
    """Forms with which the asker may correct it. Sending one cancels this proposal."""
    data: dict[str, Any] = {}
    """JSON that the act needs in order to do exactly what was shown."""

    @property
    def channel(self) -> str | None:
        return self.where if re.fullmatch(_CHANNEL_ID, self.where) else None


class Question(BaseModel):
    """What the bot asked, and is waiting to be told."""

    text: str
    wants: str | None = None
    """One of `common.asked_facts`, which the bot keeps once the asker gives it."""
    tool: str | None = None
    """Called with `arguments`, in place of any model, once that fact has been given."""
    arguments: dict[str, Any] = {}


class NeedsAnswerError(BadInputError):
    """Raised by a tool or a proposal. The run ends with this question, which no model rewords or answers."""

    def __init__(self, question: Question, choices: Sequence[Choice] = ()) -> None:
        super().__init__(question.text)
        self.question, self.choices = question, list(choices)


class Exchange(BaseModel):
    """An earlier question in the thread and its reply, without passages or citation numbers."""

    question: str
    reply: str
    domain: str
    status: str
    written: Written | None = None
    """For a pipeline's reply: its whole text, to revise."""
    author: str = ""
    """The member ID of whoever asked."""
    author_name: str = ""
    intent: Intent = "new"
    asked: Question | None = None
    """Set when the reply was a question to that person."""
    confidential: bool = False
    """Its reply may rest on a restricted source or on personal records, so do not pass it on."""
    sources: list[str] = []
    """The headings of the passages that the reply cited or quoted."""


class Computed(BaseModel):
    """Marks a result that rests on numbers which the model chose. It is evidence only if each has a source."""

    value: Decimal | None
    inputs: list[Decimal]
    counts_days: bool = False


class ToolResult(BaseModel):
    text: str = ""
    """What the model reads and the log shows. A `read` tool's text is evidence for the answer's figures."""
    passages: list[Passage] = []
    """The run numbers these and shows them to the model. They are evidence only where cited."""
    prevailing: list[Passage] = []
    """Those of `passages` that override the others, for the people whom they are for. The judge sees them uncited."""
    mentions: list[Passage] = []
    """A passage of each document that the result names without quoting, so that its restrictions hold for the run."""
    is_search: bool = False
    """Its text only remarks on a search, as that it found nothing, and so backs no answer."""
    private: bool = False
    """It holds something that is the asker's alone, such as their budget. Reviewers do not get the reply."""
    computed: Computed | None = None
    names: list[str] = []
    """Those that any sentence may use without citing them, such as the company's own."""
    choices: list[Choice] = []
    """Of an act: buttons under what it says."""
    data: dict[str, Any] = {}
    """JSON for the domain's own use. Neither the model nor the log sees it."""


class Call(BaseModel):
    """A finished tool call. When it did not go well, the result's text says why."""

    tool: str
    args: dict[str, Any]
    outcome: Outcome
    result: ToolResult
    fault: Literal["malformed", "input"] | None = None
    """For an error that was the caller's: the tool never ran, or it could not use what it was given."""


@dataclass
class Resources:
    """What one domain is handed for the life of the process.

    Read its fields when you need them: the bot replaces them when an admin changes a setting or ends the sample.
    """

    database: Engine
    handbook: Handbook
    embedder: Embedder | None
    http: httpx.AsyncClient
    """Reaches only the domain's `hosts`."""
    options: Any
    """An instance of the domain's `options` model."""
    sample: bool
    """Whether to use the made-up company's data."""
    country: str | None = None
    """The company's, such as DE or GB-ENG."""
    messenger: Messenger = field(default_factory=Messenger)
    company: Company = field(default_factory=Company)
    """Its region and offices, from which `Calendars` works out each person's holidays."""
    operator_contact: str | None = None
    """What `http` tells each service about who runs the bot."""
    _shared: dict[object, object] = field(default_factory=dict)

    def shared(self, build: Callable[["Resources"], T]) -> T:
        """What `build` made the first time that it was asked for, such as a client with a cache."""
        if build not in self._shared:
            self._shared[build] = build(self)
        return cast(T, self._shared[build])


class Run(Protocol):
    """One domain at work on one message.

    After a crash, a run is replayed from its stored results. So only tools may do I/O or read the clock.
    """

    @property
    def id(self) -> str:
        """The same on a replay and after an approval. Keep it out of tool results."""

    @property
    def thread(self) -> str: ...

    @property
    def intent(self) -> Intent: ...

    @property
    def person(self) -> Person:
        """The asker. Its `facts` are empty unless the run is private."""

    @property
    def has_model(self) -> bool:
        """Whether a model is set. If so, it decides what words mean, and a word rule must not."""

    @property
    def is_trial(self) -> bool:
        """Whether a made-up person asks, in Try it or a test. What it stores must count as no real record."""

    @property
    def typed(self) -> bool:
        """Whether a button or a form made the first calls. Code must then not read the goal for its meaning."""

    @property
    def passages(self) -> Mapping[int, Passage]:
        """Those that this run's tools have found, by the numbers that the model sees."""

    @property
    def approval_id(self) -> str:
        """For an act: names this one approval, so it serves as an idempotency key."""

    @property
    def proposal(self) -> Proposal:
        """For an act: what the asker approved."""

    @property
    def retrying(self) -> bool:
        """For an idempotent act: an earlier try was cut off, and may have taken effect."""

    @property
    def goal(self) -> str: ...

    @property
    def asker(self) -> Asker: ...

    @property
    def private(self) -> bool:
        """True only in a one-to-one DM or the terminal. Elsewhere, tools must leave private data out."""

    @property
    def now(self) -> datetime:
        """When the message was sent."""

    @property
    def today(self) -> date:
        """In the asker's time zone."""

    @property
    def history(self) -> Sequence[Exchange]: ...

    @property
    def resources(self) -> Resources: ...

    @property
    def tools(self) -> Collection[str]:
        """The names of those that this run may use."""

    @property
    def calls(self) -> Sequence[Call]: ...

    async def send_approved(self, expects: Expects, message: Proposal | None = None) -> None:
        """For an act: post the approved proposal to its Slack channel, once. What comes back goes to the thread.

        An act that does its work elsewhere gives the `message` that its proposal announced.
        """

    async def call(self, tool: str, /, **arguments: Any) -> Call:
        """Run one of the domain's tools as a step. When a limit refuses it, the run ends there.

        So it does at an act, which is proposed to the asker, and at a personal tool outside a DM.
        """
