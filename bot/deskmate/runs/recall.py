"""The first stage: who is asking, what the thread holds, and what is pending in it."""

from datetime import UTC, date, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, JsonValue
from pydantic_ai import ModelMessage, ModelMessagesTypeAdapter

from deskmate.record import Audience, Concern, RunRecord
from deskmate.runs.guard.core import Usage
from deskmate.runs.request import PlannedCall, Request
from deskmate.store.approvals import Approvals
from deskmate.store.runs import RunStore
from deskmate_domains.contract import Call, Exchange, Person, Question
from deskmate_tools.handbook import Passage
from deskmate_tools.handbook.passage import TRAIL
from deskmate_tools.people.person import People

HISTORY_RUNS = 6
HISTORY_LENGTH = 1200
"""Of each question and each reply, in characters."""
BORROWED = timedelta(minutes=30)


class SavedRun(BaseModel):
    """What an approval stores: the exact call, and all that the run needs to go on after it."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    request: Request
    call: PlannedCall
    step: int
    """The number of the step that proposed it."""
    goal: str
    history: list[Exchange] = []
    calls: list[Call] = []
    passages: dict[int, Passage] = {}
    usage: Usage = Usage()
    messages: list[JsonValue] = []
    """The agent's conversation, up to the call. Empty when code proposed the act.

    It is kept as JSON because the schema of pydantic-ai's messages is slow to build, and few runs need it.
    """
    call_id: str = ""

    @property
    def conversation(self) -> list[ModelMessage]:
        return ModelMessagesTypeAdapter.validate_python(self.messages)


class Context(BaseModel):
    """What a run knows before it reads its message."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    now: datetime
    person: Person = Person()
    history: list[Exchange] = []
    audience: Audience = Audience()
    """Of that history."""
    saw_handbook: bool = False
    steps_used: int = 0
    allowances: int = 0
    """How often an admin has raised the thread's limits."""
    pending: Question | None = None
    """What the bot's last reply to this person asked of them."""
    reported: Concern | None = None
    """Set when this person made a personal report in the thread, and nothing of theirs has been kept since."""
    paused: RunRecord | None = None
    saved: SavedRun | None = None
    """For a decision: the run that waited for it, and what its approval stored."""


def recall(request: Request, runs: RunStore, people: People, approvals: Approvals) -> Context:
    now = datetime.now(UTC)
    person = people.find(request.asker.id, request.asker.email, today_of(request, now))
    if request.given and request.given.person.country:
        person = request.given.person
    person = person if request.private else person.model_copy(update={"facts": []})
    first, steps_used = runs.so_far(request.thread, without=request.run_id)
    allowances = runs.allowances(request.thread) if first else 0
    context = Context(now=now, person=person, steps_used=steps_used, allowances=allowances)
    if request.decision:
        row, paused = approvals.find(request.decision.approval_id), runs.get(request.run_id)
        if not (row and paused):
            raise LookupError("The paused run is gone.")
        context.saved, context.paused = SavedRun.model_validate_json(row.paused), paused
        context.history, context.audience = context.saved.history, paused.audience
        context.saw_handbook = paused.saw_handbook
        return context

    # A reply under a DM's new message keeps the context which that message borrowed.
    began = first or now
    borrow = (request.channel, began - BORROWED, began) if request.borrows_context else None
    earlier = runs.context(request.thread, HISTORY_RUNS, borrow) if first or borrow else []
    usable = [record for record in earlier if _may_be_recalled(record, request)]
    context.history = [exchange_of(record) for record in usable]
    context.saw_handbook = any(record.saw_handbook for record in usable)
    for record in usable:
        context.audience |= record.audience
    if own := next((record for record in reversed(earlier) if record.user == request.asker.id), None):
        mine = (one for one in reversed(earlier) if (one.user, one.thread) == (own.user, request.thread))
        context.reported = next((one.concern for one in takewhile(lambda one: one.withheld, mine) if one.concern), None)
        context.pending = own.asked if own.asked and own in usable and runs.was_delivered(own.run_id) else None
    if request.given and (given := request.given.history):
        context.history = [*given, *context.history][-HISTORY_RUNS:]
        if not own:
            context.pending = next((one.asked for one in reversed(given) if one.author == request.asker.id), None)
    return context


def runs_recalled_by(record: RunRecord, runs: RunStore) -> list[RunRecord]:
    """The earlier runs that a stored run had as its history, as far as they are still kept."""
    began = runs.so_far(record.thread)[0] or record.started_at
    borrow = (record.channel, began - BORROWED, began) if record.in_dm else None
    earlier = runs.context(record.thread, HISTORY_RUNS, borrow, before=record.started_at)
    return [
        one
        for one in earlier
        if not (one.handed_to or one.moved_to_dm or one.withheld)
        and one.audience.admits(record.audience.domains, record.audience.groups)
    ]


def today_of(request: Request, now: datetime) -> date:
    """The asker's date when they sent the message."""
    return (request.sent_at or now).astimezone(ZoneInfo(request.asker.timezone)).date()


def exchange_of(record: RunRecord) -> Exchange:
    return Exchange(
        question=record.goal[:HISTORY_LENGTH],
        reply=record.gist[:HISTORY_LENGTH],
        domain=record.domain,
        status=record.status,
        written=record.written,
        author=record.user,
        author_name=record.user_name,
        intent=record.intent,
        asked=record.asked,
        confidential=bool(record.restricted_to) or record.personal,
        sources=[TRAIL.join(dict.fromkeys([source.title, source.section])) for source in record.sources],
    )


def _may_be_recalled(record: RunRecord, request: Request) -> bool:
    """Since then, the channel may have been shared with outsiders, or the asker may have left a group."""
    if record.handed_to or record.moved_to_dm or record.words_removed or record.run_id == request.handed_from:
        return False
    if record.withheld or (request.outsiders_can_read and record.saw_handbook):
        return False
    return request.asker.groups.issuperset(record.restricted_to)
