"""A message to answer, whichever way it came."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from deskmate.ids import new_id
from deskmate.limits import Limits
from deskmate.record import Provenance
from deskmate_domains.contract import Asker, Exchange, Person
from deskmate_tools.handbook import Passage

MAX_MESSAGE_LENGTH = 8000


class Access(BaseModel):
    """What decides which passages a reply may show."""

    groups: frozenset[str] = frozenset()
    outsiders_can_read: bool = False
    is_admin: bool | None = None
    """Where it has been asked again, for an act."""


class PlannedCall(BaseModel):
    """A tool call that is settled before any model runs: a button's, or an approved one."""

    tool: str
    arguments: dict[str, Any] = {}


class _Trigger(BaseModel):
    def model_post_init(self, _context: object, /) -> None:
        self.model_fields_set.add("kind")  # A journal stores only the fields that are set.


class Message(_Trigger):
    """The asker wrote the text, or filled in a form."""

    kind: Literal["message"] = "message"
    opening: list[PlannedCall] = []
    """A form's calls. They are made first, and the domain then works on the text with their results."""
    not_a_report: str | None = None
    """The run that took it for a personal report, when the asker has said that it is a question."""


class PossibleReport(Message):
    """Screening found that it may be a personal report. Only a fit model can tell."""


class Button(_Trigger):
    """The asker clicked, so the run makes this call in place of asking a model."""

    kind: Literal["button"] = "button"
    call: PlannedCall


class Decision(_Trigger):
    """The asker's verdict on an act that a run proposed."""

    kind: Literal["decision"] = "decision"
    approval_id: str
    verdict: Literal["approved", "cancelled", "expired"]
    access_narrowed: bool = False
    """Since the proposal, the channel was shared with outsiders, or the asker left a group."""


class Rerouted(_Trigger):
    """An agent or the asker found that the message went to the wrong domain."""

    kind: Literal["rerouted"] = "rerouted"
    from_run: str
    not_a_report: str | None = None


Trigger = Message | Button | Decision | Rerouted


def started_by(call: PlannedCall | None, opening: Sequence[PlannedCall] = ()) -> Trigger:
    """For what a choice or a form came to."""
    return Button(call=call) if call else Message(opening=list(opening))


class Remark(BaseModel):
    """A message that the asker can see, and that was not addressed to the bot."""

    author: str
    text: str
    author_id: str = ""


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
    trigger: Trigger = Field(default=Message(), discriminator="kind")
    may_act: bool = True
    """False where nobody would be shown a proposal."""
    surroundings: Surroundings = Surroundings()
    provenance: Provenance = Provenance()
    """Of the run, the test case or the other thread that the text comes from."""
    given: Given | None = None
    delivered_later: bool = False
    """The reply will be queued, and a question in it is not pending until it has been posted."""

    def model_post_init(self, _context: object, /) -> None:
        self.model_fields_set.add("run_id")  # A journal stores only the fields that are set.

    @property
    def handed_from(self) -> str | None:
        return self.trigger.from_run if isinstance(self.trigger, Rerouted) else None

    @property
    def not_a_report(self) -> str | None:
        return self.trigger.not_a_report if isinstance(self.trigger, Message | Rerouted) else None

    def had_more_than(self, access: Access) -> bool:
        return bool(self.asker.groups - access.groups) or (access.outsiders_can_read and not self.outsiders_can_read)
