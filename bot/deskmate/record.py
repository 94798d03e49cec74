"""What a run leaves behind. This is the JSON that `ask --json` prints and the database keeps."""

import traceback
from collections.abc import Callable, Collection
from datetime import date, datetime
from pathlib import PurePath
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

from deskmate.limits import MICROS, Limits, StopReason
from deskmate_domains.contract import Choice, Intent, Outcome, Proposal, Question, Written

Status = Literal["answered", "quoted", "not_found", "needs_input", "awaiting_approval", "stopped", "failed"]
Mode = Literal["agent", "direct"]
Layer = Literal["exact", "judge", "none", "words"]
"""Word rules decided only in runs that earlier releases stored."""
Support = Literal["supported", "unsupported", "no_claim"]
Concern = Literal["harassment", "crisis"]
READ_FILE = "read_file"
REPLY, DELEGATE, HAND_OFF, PERSONAL_REPORT = "reply", "delegate", "hand_off", "personal_report"
_TEXTS = frozenset(
    "goal answer caveats gist text quote subject lines notes args result summary parts message arguments data".split()
)
EVAL = "eval"
"""The channel of the runs that `deskmate eval` starts."""


class Crash(BaseModel):
    """The kind of an unexpected error and where it happened. Its message is left out: it can quote anything."""

    kind: str
    where: list[str] = []
    """The innermost calls, as "folder/file.py:line in function"."""

    @classmethod
    def of(cls, error: BaseException) -> "Crash":
        frames = traceback.extract_tb(error.__traceback__)
        # The deepest frames are often a library's, so the last of the bot's own goes with them.
        ours = [frame for frame in frames[:-2] if "site-packages" not in frame.filename or "deskmate" in frame.filename]
        places = [("/".join(PurePath(f.filename).parts[-2:]), f.lineno, f.name) for f in [*ours[-1:], *frames[-2:]]]
        return cls(kind=type(error).__name__, where=[f"{file}:{line} in {name}" for file, line, name in places])

    def __str__(self) -> str:
        return f"{self.kind} at {' > '.join(self.where)}" if self.where else self.kind


class Audience(BaseModel):
    """Who may read a run's words, beside its asker. Every page, search, export and test case asks `admits`."""

    domains: frozenset[str] = frozenset()
    """Those whose words it holds, borrowed history and hand-offs included. A reader must review them all."""
    groups: frozenset[str] = frozenset()
    """The user groups whose sources it has seen. A reader must be in them all."""
    asker_only: bool = False

    def __or__(self, other: "Audience") -> "Audience":
        """The audience of a text that holds the words of both."""
        return Audience(
            domains=self.domains | other.domains,
            groups=self.groups | other.groups,
            asker_only=self.asker_only or other.asker_only,
        )

    def refusal(self, domains: Collection[str] | None, groups: Collection[str]) -> str | None:
        """What this reader sees in place of the words, if they are not admitted. None for `domains` means all."""
        if self.asker_only:
            return "(Hidden: it is personal to the asker.)"
        if not self.groups.issubset(groups):
            return f"(Hidden: restricted to {', '.join(sorted(self.groups))}.)"
        if domains is not None and not self.domains.issubset(domains):
            return "(Hidden: it holds words from a domain that you do not review.)"
        return None

    def admits(self, domains: Collection[str] | None, groups: Collection[str]) -> bool:
        return self.refusal(domains, groups) is None


class SentenceVerdict(BaseModel):
    """What the check made of one sentence of a reply."""

    text: str
    support: Support | Literal["unchecked"]
    """Only a judge finds a sentence supported. The other layers find faults, and leave the rest unchecked."""
    passage: int | None = None
    """The number of the passage that `quote` is from. None when it is from a tool result."""
    quote: str = ""
    """The supporting sentence, cut from its source by code."""


class Step(BaseModel):
    """One tool call, or one reply and its check."""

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
    judge_cost_usd: float = 0
    """The part of this step's cost that went to the judge."""
    ms: int
    fruitless: bool = False
    """A search that found no passage which the run did not have already."""
    depth: int = 0
    """Of a sub-agent's step: how many delegations led to it."""
    passages: list[int] = []
    """The numbers of those that it found."""
    faults: list[str] = []
    """For a reply: the kinds of problem that the check found."""
    checked_by: Layer | None = None
    sentences: list[SentenceVerdict] = []
    """For a reply: the check's verdict on each sentence."""
    waste: str | None = None
    """Why the step was wasted, if it was."""
    crash: Crash | None = None
    approval: str | None = None
    """For an act that was tried: the approval that allowed it."""


class Source(BaseModel):
    """A passage that the answer cites or quotes."""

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
    """What a message asks of one domain."""

    domain: str
    text: str


class Route(BaseModel):
    """Where a message went, and why."""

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
    cost_usd: float = 0
    """Of a model call that gave nothing."""


class Approval(BaseModel):
    """An act that waits for its asker's click."""

    id: str
    proposal: Proposal


class RunRecord(BaseModel):
    """One message, its answer, and how the run got there."""

    run_id: str
    thread: str
    channel: str
    user: str
    user_name: str = ""
    started_at: datetime
    goal: str
    domain: str
    routing: Route
    intent: Intent = "new"
    language: str = "en"
    """Of its fixed messages and buttons."""
    mode: Mode
    model: str | None
    prompt_version: str | None = None
    """A digest of the instructions, house rules and tools that the model was given."""
    sample: bool
    status: Status
    stop_reason: StopReason | None = None
    answer: str
    caveats: list[str] = []
    """Markdown: what came with the message and could not be read."""
    gist: str
    """What later runs in the thread are told of this reply."""
    private_note: str = ""
    """For the asker alone, so it is not stored with the run."""
    sources: list[Source] = []
    parts: dict[str, str] = {}
    written: Written | None = None
    notes: list[str] = []
    choices: list[Choice] = []
    asked: Question | None = None
    """What it asked of its asker."""
    approval: Approval | None = None
    """What the run is waiting for."""
    handed_to: str | None = None
    """The domain that took over, in a run of its own."""
    handed_from: str | None = None
    """The id of the run that this one took over from."""
    moved_to_dm: bool = False
    """It needed personal records, so a run in the asker's DM takes its place."""
    model_calls: int
    judge_calls: int = 0
    checked_by: Layer | None = None
    """The layer that decided on the last reply."""
    cost_usd: float
    seconds: float
    steps: list[Step]
    events: list[Event] = []
    limits: Limits
    thread_steps_left: int
    thread_cost_left_usd: float
    abandoned: bool = False
    """It could not be brought to an end, so its steps are not known."""
    crash: Crash | None = None
    saw_handbook: bool = False
    restricted_to: list[str] = []
    """The user groups whose sources this run, or its history, has seen."""
    domains_seen: list[str] = []
    """The domains whose words this run, or its history, holds."""
    asker_only: bool = False
    words_removed: bool = False
    """At its asker's wish."""
    personal: bool = False
    """It used the asker's own records, so not even their consent shares it."""
    concern: Concern | None = None
    """Set for a personal report."""
    withheld: bool = False
    """A personal report, or a message that may be one. Its text is not kept, and it stays out of review."""

    @model_validator(mode="after")
    def _a_report_is_withheld(self) -> Self:
        self.withheld = self.withheld or self.concern is not None
        return self

    @property
    def audience(self) -> Audience:
        domains = frozenset({*self.domains_seen, *self.routing.domains})
        return Audience(domains=domains, groups=frozenset(self.restricted_to), asker_only=self.asker_only)

    @property
    def in_dm(self) -> bool:
        return is_dm(self.channel)

    @property
    def slack_thread(self) -> str | None:
        """The timestamp of the thread's first message. None for a run from the terminal."""
        channel, _, ts = self.thread.partition(":")
        return ts if channel == self.channel and channel.isupper() else None

    def as_seen_by(self, groups: Collection[str], domains: Collection[str] | None = None) -> "RunRecord":
        """For a reader outside its audience: the run's shape and cost, and none of its words."""
        if not (hidden := self.audience.refusal(domains, groups)):
            return self
        steps = [
            step.model_copy(update={"args": {}, "result": hidden, "summary": hidden, "sentences": []})
            for step in self.steps
        ]
        words: dict[str, Any] = dict.fromkeys(("goal", "answer", "gist"), hidden) | {"parts": {}, "private_note": ""}
        words |= {name: [] for name in ("sources", "notes", "choices", "caveats")} | dict.fromkeys(
            ("written", "approval", "asked")
        )
        return self.model_copy(
            update=words | {"steps": steps, "routing": self.routing.model_copy(update={"parts": []})}
        )

    def reworded(self, change: Callable[[str], str]) -> "RunRecord":
        """With every text that a person, a tool or a model wrote put through `change`."""

        def walk(value: Any, is_text: bool) -> Any:
            if isinstance(value, dict):
                return {
                    name: walk(inner, name != "domain" and (is_text or name in _TEXTS)) for name, inner in value.items()
                }
            if isinstance(value, list):
                return [walk(inner, is_text) for inner in value]
            return change(value) if is_text and isinstance(value, str) else value

        return RunRecord.model_validate(walk(self.model_dump(), False))


def is_dm(channel: str) -> bool:
    return channel.startswith("D")


def to_micros(usd: float) -> int:
    return round(usd * MICROS)
