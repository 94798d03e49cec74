"""What the agents of one run share, and the ways in which a run can be interrupted."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from pydantic_ai import ModelMessage

from deskmate.models.provider import Provider
from deskmate.record import Approval, Concern
from deskmate.runs.guard.core import Guard
from deskmate.runs.request import PlannedCall, Request
from deskmate_domains.contract import (
    Exchange,
    Expects,
    Intent,
    Person,
)
from deskmate_tools.handbook import Passage


@dataclass
class Pause:
    """An act was proposed, and waits for the asker."""

    approval: Approval
    call: PlannedCall
    step: int
    messages: list[ModelMessage] = field(default_factory=list)
    call_id: str = ""


@dataclass(frozen=True)
class HandOff:
    """The whole message goes to another domain."""

    domain: str


@dataclass(frozen=True)
class MoveToDM:
    """The message needs the asker's own records, which a channel may not see."""


@dataclass(frozen=True)
class PersonalReport:
    """An agent found that the message is a personal report."""

    concern: Concern


Interruption = Pause | HandOff | MoveToDM | PersonalReport


@dataclass
class Shared:
    """What the agents that work on one message have in common."""

    request: Request
    guard: Guard
    person: Person
    history: Sequence[Exchange]
    intent: Intent
    today: date
    provider: Provider | None
    judge: Provider | None
    judge_max_tokens: int
    doubtful: bool = False
    """The message may be a personal report, so a model must read it before anything is asked or shown."""
    numbers: dict[Passage, int] = field(default_factory=dict)
    """So that a number means one passage in the whole reply."""
    interruption: Interruption | None = None
    """Once it is set, no more steps are taken."""
    personal: bool = False
    """Whether the run has used the asker's own records."""
    checked_by: Literal["exact", "judge", "none", "words"] | None = None


@dataclass(frozen=True)
class ApprovedAct:
    """What an act can see of its approval while it runs."""

    approval: Approval
    retrying: bool
    send: Callable[[Expects], Awaitable[None]]
