"""A message to answer, whichever way it came."""

import hashlib
import secrets
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from deskmate.limits import Limits
from deskmate.record import Audience
from deskmate_domains.contract import Asker, Exchange, Person
from deskmate_tools.handbook import Passage

MAX_MESSAGE_LENGTH = 8000


def new_id() -> str:
    return secrets.token_hex(8)


def derived_id(*parts: str) -> str:
    """An id that is the same on every replay."""
    return hashlib.sha256(":".join(parts).encode()).hexdigest()[:16]


class Access(BaseModel):
    """What decides which passages a reply may show."""

    groups: frozenset[str] = frozenset()
    outsiders_can_read: bool = False


class PlannedCall(BaseModel):
    """A tool call that is settled before any model runs: a button's, or an approved one."""

    tool: str
    arguments: dict[str, Any] = {}


class Decision(BaseModel):
    """The asker's verdict on an act that a run proposed."""

    approval_id: str
    verdict: Literal["approved", "cancelled", "expired"]
    access_narrowed: bool = False
    """Since the proposal, the channel was shared with outsiders, or the asker left a group."""


class Remark(BaseModel):
    """A message that the asker can see, and that was not addressed to the bot."""

    author: str
    text: str


class Surroundings(BaseModel):
    """What came with a message. It is shown to the model, and never stored with the run."""

    remarks: list[Remark] = []
    """The thread so far, and forwarded and linked messages. They are context, never evidence."""
    files: list[Passage] = []
    """From the asker's own files."""
    caveats: list[str] = []
    """For the asker: what could not be read."""


class Given(BaseModel):
    """What a made-up asker brings, in place of what is stored about a real one."""

    person: Person = Person()
    history: list[Exchange] = []
    """Earlier turns, which come before the thread's own."""


class Request(BaseModel):
    """A message, with who sent it and where."""

    run_id: str = Field(default_factory=new_id)
    text: str
    thread: str
    channel: str
    asker: Asker
    private: bool
    sent_at: datetime | None = None
    """What "tomorrow" is counted from, if the message waited in the queue."""
    outsiders_can_read: bool = False
    borrows_context: bool = False
    """Whether the channel's recent runs count as history, as for a new message in a DM."""
    domain: str | None = None
    limits: Limits = Limits()
    handed_from: str | None = None
    """The run that was wrongly routed. This one takes its place in `domain`."""
    may_act: bool = True
    """False where nobody would be shown a proposal."""
    takes_offer: bool = False
    """The asker chose the domain's offer, so the run only proposes that act."""
    surroundings: Surroundings = Surroundings()
    call: PlannedCall | None = None
    """The asker clicked a choice, so the run makes this call in place of asking a model."""
    opening: list[PlannedCall] = []
    """A form's calls. They are made first, and the domain then works on the text with their results."""
    decision: Decision | None = None
    """Set when a paused run goes on."""
    inherits: Audience = Audience()
    """Of the run or test case that the text comes from."""
    given: Given | None = None
    delivered_later: bool = False
    """The reply will be queued, and a question in it is not pending until it has been posted."""
    not_a_report: bool = False
    """The asker said that this is a question, after it was taken for a personal report."""

    def model_post_init(self, _context: object, /) -> None:
        self.model_fields_set.add("run_id")  # A journal stores only the fields that are set.

    def had_more_than(self, access: Access) -> bool:
        return bool(self.asker.groups - access.groups) or (access.outsiders_can_read and not self.outsiders_can_read)
