"""What a run leaves behind. This is the JSON that `ask --json` prints and the database keeps."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from deskmate.limits import MICROS, Limits, StopReason
from deskmate_domains.contract import Outcome

Status = Literal["answered", "quoted", "not_found", "needs_input", "awaiting_approval", "stopped", "failed"]
Mode = Literal["agent", "direct"]
REPLY = "reply"


class Step(BaseModel):
    n: int
    agent: str
    tool: str
    args: dict[str, Any]
    result: str
    """In full, as the model saw it."""
    summary: str
    outcome: Outcome
    tokens: int
    """Of the model call that led to this step. The first step of a batch carries them all."""
    running_cost_usd: float
    ms: int


class Source(BaseModel):
    n: int
    document: str
    title: str
    section: str
    quote: str


class Route(BaseModel):
    domain: str
    by: Literal["request", "pinned", "thread", "greeting", "examples", "data", "model", "guess"]
    tokens: int = 0
    cost_usd: float = 0


class Event(BaseModel):
    """Something that the log should show but that is no step, such as a retry."""

    after_step: int
    text: str


class RunRecord(BaseModel):
    run_id: str
    thread: str
    channel: str
    user: str
    started_at: datetime
    goal: str
    domain: str
    routing: Route
    mode: Mode
    model: str | None
    sample: bool
    status: Status
    stop_reason: StopReason | None = None
    answer: str
    gist: str
    """What later runs in the thread are told of this reply."""
    sources: list[Source] = []
    parts: dict[str, str] = {}
    notes: list[str] = []
    model_calls: int
    cost_usd: float
    seconds: float
    steps: list[Step]
    events: list[Event] = []
    limits: Limits
    thread_steps_left: int
    thread_cost_left_usd: float


def to_micros(usd: float) -> int:
    return round(usd * MICROS)
