"""What a run leaves behind. This is the JSON that `ask --json` prints and the database keeps."""

from collections.abc import Callable, Collection
from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel

from deskmate.limits import MICROS, Limits, StopReason
from deskmate_domains.contract import Outcome, Proposal, Written

Status = Literal["answered", "quoted", "not_found", "needs_input", "awaiting_approval", "stopped", "failed"]
Mode = Literal["agent", "direct"]
REPLY, DELEGATE, HAND_OFF = "reply", "delegate", "hand_off"
_TEXTS = frozenset("goal answer gist text subject lines notes args result summary research draft edit".split())
EVAL = "eval"
"""The channel of the runs that `deskmate eval` starts."""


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
    fruitless: bool = False
    """A search that found no passage which the run did not have already."""
    depth: int = 0
    """Of a sub-agent's step: how many delegations led to it."""
    passages: list[int] = []
    """The numbers of those that it found."""
    faults: list[str] = []
    """For a reply: the kinds of problem that the check found."""
    waste: str | None = None
    """Why the step was wasted, if it was."""


class Source(BaseModel):
    n: int
    document: str
    title: str
    section: str
    quote: str
    page: str | None = None
    dated: date | None = None
    url: str | None = None
    country: str | None = None
    remarks: str = ""
    """The page, date and country in words."""


class Part(BaseModel):
    domain: str
    text: str


class Route(BaseModel):
    domain: str
    by: Literal["request", "pinned", "thread", "greeting", "examples", "data", "model", "guess", "sensitive", "handoff"]
    parts: list[Part] = []
    """Of a message that spans domains. The first is for `domain`, which delegates the others."""
    about_work: bool = False
    """For a guess: the doubt is only between domains, so the model may not turn the message away."""
    tokens: int = 0
    cost_usd: float = 0

    @property
    def domains(self) -> set[str]:
        return {self.domain, *(part.domain for part in self.parts)}


class Event(BaseModel):
    """Something that the log should show but that is no step, such as a retry."""

    after_step: int
    text: str


class Approval(BaseModel):
    id: str
    proposal: Proposal


class RunRecord(BaseModel):
    run_id: str
    thread: str
    channel: str
    user: str
    user_name: str = ""
    started_at: datetime
    goal: str
    domain: str
    routing: Route
    mode: Mode
    model: str | None
    prompt_version: str | None = None
    """A digest of the instructions, house rules and tools that the model was given."""
    sample: bool
    status: Status
    stop_reason: StopReason | None = None
    answer: str
    gist: str
    """What later runs in the thread are told of this reply."""
    private_note: str = ""
    """For the asker alone, so it is not stored with the run."""
    sources: list[Source] = []
    parts: dict[str, str] = {}
    written: Written | None = None
    notes: list[str] = []
    approval: Approval | None = None
    """What the run is waiting for."""
    handed_to: str | None = None
    """The domain that took over, in a run of its own."""
    handed_from: str | None = None
    """The id of the run that this one took over from."""
    model_calls: int
    cost_usd: float
    seconds: float
    steps: list[Step]
    events: list[Event] = []
    limits: Limits
    thread_steps_left: int
    thread_cost_left_usd: float
    abandoned: bool = False
    """It could not be brought to an end, so its steps are not known."""
    saw_handbook: bool = False
    restricted_to: list[str] = []
    """The user groups whose sources this run, or its history, has seen."""
    concern: Literal["harassment", "crisis"] | None = None
    """Set for a personal report. Such a run is kept out of review."""

    @property
    def in_dm(self) -> bool:
        return is_dm(self.channel)

    @property
    def slack_thread(self) -> str | None:
        """The timestamp of the thread's first message. None for a run from the terminal."""
        channel, _, ts = self.thread.partition(":")
        return ts if channel == self.channel and channel.isupper() else None

    def is_open_to(self, groups: Collection[str]) -> bool:
        return set(self.restricted_to) <= set(groups)

    def as_seen_by(self, groups: Collection[str]) -> "RunRecord":
        """A reviewer outside the groups gets the run's shape and cost, and none of its words."""
        if self.is_open_to(groups):
            return self
        return self.without_words(f"(Hidden: restricted to {', '.join(self.restricted_to)}.)")

    def without_words(self, hidden: str) -> "RunRecord":
        steps = [step.model_copy(update={"args": {}, "result": hidden, "summary": hidden}) for step in self.steps]
        routing = self.routing.model_copy(update={"parts": []})
        words = {"goal": hidden, "answer": hidden, "gist": hidden, "sources": [], "parts": {}, "notes": []}
        return self.model_copy(update=words | {"steps": steps, "routing": routing, "written": None, "approval": None})

    def reworded(self, change: Callable[[str], str]) -> "RunRecord":
        """With every text that a person, a tool or a model wrote put through `change`."""

        def walk(value: Any, is_text: bool) -> Any:
            if isinstance(value, dict):
                return {name: walk(inner, is_text or name in _TEXTS) for name, inner in value.items()}
            if isinstance(value, list):
                return [walk(inner, is_text) for inner in value]
            return change(value) if is_text and isinstance(value, str) else value

        return RunRecord.model_validate(walk(self.model_dump(), False))


def is_dm(channel: str) -> bool:
    return channel.startswith("D")


def to_micros(usd: float) -> int:
    return round(usd * MICROS)
