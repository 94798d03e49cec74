"""What a run leaves behind. This is the JSON that `ask --json` prints and the database keeps."""

import traceback
from collections.abc import Callable
from datetime import date, datetime
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, computed_field

from deskmate.limits import MICROS, Limits, StopReason
from deskmate_domains.contract import Choice, File, Intent, Outcome, Proposal, Question, Written

Status = Literal["answered", "quoted", "not_found", "needs_input", "awaiting_approval", "stopped", "failed"]
Mode = Literal["agent", "direct"]
Layer = Literal["exact", "judge", "none", "words"]
"""Word rules decided only in runs that earlier releases stored."""
Support = Literal["supported", "unsupported", "no_claim"]
Concern = Literal["harassment", "crisis"]
Mark = Literal["dm", "personal", "report", "possible_report", "kept_out", "shared"]
"""A fact that bears on who may read. "personal" is for the asker's own records, and for words from another room."""
READ_FILE, WRITE_BACK = "read_file", "write_back"
REPLY, DELEGATE, HAND_OFF, PERSONAL_REPORT = "reply", "delegate", "hand_off", "personal_report"
_TEXTS = frozenset(
    "goal answer gaps caveats gist text quote subject lines notes args result summary parts message arguments data "
    "values".split()
)
_RUN_SHAPE = (
    "run_id started_at domain intent mode model prompt_version sample status stop_reason handed_to handed_from "
    "moved_to_dm model_calls judge_calls checked_by cost_usd seconds events limits thread_steps_left "
    "thread_cost_left_usd abandoned crash clicked partial"
).split()
_STEP_SHAPE = (
    "n agent tool outcome tokens running_cost_usd judge_cost_usd ms fruitless depth passages faults checked_by waste "
    "crash approval"
).split()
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


class SeenDocument(NamedTuple):
    """A document of the handbook, with all that may find it again after it has moved."""

    source: str
    """Empty when it is not known."""
    path: str
    title: str


class Provenance(BaseModel):
    """Where a run's words come from. Only facts: `store.privacy.views` works out from them who may read."""

    model_config = ConfigDict(frozen=True)

    message: str = ""
    """The first run of the same message. Handing it on, taking an offer and replaying it make further ones."""
    author: str = ""
    """Who wrote that message, when the asker only pointed to it."""
    others: frozenset[str] = frozenset()
    """The colleagues whose words it had in view."""
    threads: frozenset[str] = frozenset()
    """The other threads whose words it holds. They are one conversation with its own."""
    domains: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    """The user groups that its sources were restricted to at the time."""
    documents: frozenset[SeenDocument] = frozenset()
    marks: frozenset[Mark] = frozenset()
    knew_asker: bool = False
    """Its reply was written with the asker's directory facts, profile or files in view."""

    def __or__(self, other: "Provenance") -> "Provenance":
        """Of a text that holds the words of both."""
        return Provenance(
            **{
                name: mine | theirs if isinstance(mine, frozenset) else mine or theirs
                for (name, mine), (_name, theirs) in zip(self, other, strict=True)
            }
        )

    def as_history(self) -> "Provenance":
        """What a later run takes on by recalling this one. The marks stay with the conversation."""
        return self.model_copy(update={"message": "", "author": "", "marks": frozenset()})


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
    clicked: bool = False
    """A button started it, and no message."""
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
    gaps: list[str] = []
    """What the handbook did not answer, as general questions with no person in them."""
    partial: bool = False
    """Some of what was asked got no answer, even if no gap may be shown for it."""
    caveats: list[str] = []
    """Markdown: what came with the message and could not be read."""
    gist: str
    """What later runs in the thread are told of this reply."""
    private_note: str = ""
    """For the asker alone, so it is not stored with the run."""
    files: list[File] = []
    """Posted under the answer, and not stored with the run either."""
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
    """Whether it, or its history, holds passages."""
    concern: Concern | None = None
    """Set for a personal report."""
    provenance: Provenance = Provenance()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def restricted_to(self) -> list[str]:
        return sorted(self.provenance.groups)

    @property
    def is_report(self) -> bool:
        """Such a run is stored without its text, and nothing lists it."""
        return self.routing.by == "sensitive"

    @property
    def has_words(self) -> bool:
        return bool(self.goal or self.gist) and not self.is_report

    @property
    def in_dm(self) -> bool:
        return is_dm(self.channel)

    @property
    def slack_thread(self) -> str | None:
        """The timestamp of the thread's first message. None for a run from the terminal."""
        channel, _, ts = self.thread.partition(":")
        return ts if channel == self.channel and channel.isupper() else None

    def as_json(self) -> dict[str, Any]:
        """As commands and exports print it."""
        return self.model_dump(mode="json", exclude={"provenance"})

    def shape(self, instead: str = "") -> "RunRecord":
        """Its outcome, costs and steps, with this in place of every text. A field that is not listed is left out."""
        steps = [
            Step(
                **{name: getattr(step, name) for name in _STEP_SHAPE},
                args={},
                result=instead,
                summary=instead,
                sentences=[SentenceVerdict(text="", support=one.support) for one in step.sentences],
            )
            for step in self.steps
        ]
        return RunRecord(
            **{name: getattr(self, name) for name in _RUN_SHAPE},
            **dict.fromkeys(("thread", "channel", "user"), ""),
            **dict.fromkeys(("goal", "answer", "gist"), instead),
            routing=self.routing.model_copy(update={"parts": []}),
            steps=steps,
        )

    def without_words(self) -> "RunRecord":
        """As it is stored once its words have been removed."""
        whose = ("thread", "channel", "user", "user_name", "language", "saw_handbook", "concern", "provenance")
        return self.shape().model_copy(update={name: getattr(self, name) for name in whose})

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
