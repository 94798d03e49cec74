"""The ways in which the work on a message can end."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic_ai import ModelMessage

from deskmate.limits import StopReason
from deskmate.record import Approval, Concern, Crash, Source, Status
from deskmate.runs.request import PlannedCall
from deskmate_domains.contract import Choice, File, Question, Written


@dataclass(frozen=True)
class Reply:
    """What the asker is told, and the state in which that leaves the run."""

    status: Status
    answer: str
    gist: str = "(No answer was given.)"
    """What later runs are told of it."""
    sources: list[Source] = field(default_factory=list)
    stop_reason: StopReason | None = None
    partial: str = ""
    """Of a stopped run: its message without the reason, for when another part has given that already."""
    written: Written | None = None
    asked: Question | None = None
    choices: Sequence[Choice] = ()
    files: Sequence[File] = ()
    gaps: Sequence[str] = ()
    leaves_some_out: bool = False
    crash: Crash | None = None


@dataclass(frozen=True)
class Proposed:
    """An act waits for the asker's click."""

    approval: Approval
    call: PlannedCall
    step: int
    messages: Sequence[ModelMessage] = ()
    """The agent's, to go on from. There are none when code proposed the act."""
    call_id: str = ""
    words: str = ""
    """What the agent wrote beside its call. They have not been checked."""
    said: Reply | None = None
    """What the asker is told before the proposal."""


@dataclass(frozen=True)
class Reroute:
    """The whole message goes to another domain."""

    domain: str


@dataclass(frozen=True)
class MoveToDM:
    """The message needs the asker's own records, which a channel may not see."""


@dataclass(frozen=True)
class PersonalReport:
    concern: Concern


Ending = Reply | Proposed | Reroute | MoveToDM | PersonalReport


class EndedError(Exception):
    """Carries an ending out through a domain's own code, whose plan or pipeline stops at that call."""

    def __init__(self, ending: Ending) -> None:
        super().__init__()
        self.ending = ending
