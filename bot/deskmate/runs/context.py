"""What a run needs to know of its thread."""

from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from deskmate.app import App
from deskmate.record import RunRecord
from deskmate.routing.sensitive import Concern
from deskmate.runs.request import MAX_MESSAGE_LENGTH, Request
from deskmate_domains.contract import Exchange

HISTORY_RUNS = 6
HISTORY_LENGTH = 1200
"""Of each question and each reply, in characters."""
BORROWED = timedelta(minutes=30)


class Context(BaseModel):
    now: datetime
    history: list[Exchange] = []
    steps_used: int = 0
    allowances: int = 0
    """How often an admin has raised the thread's limits."""
    saw_handbook: bool = False
    restricted_to: list[str] = []
    concern: Concern | None = None
    """Of this message, or of a personal report that it follows in the thread."""


def load_context(app: App, request: Request) -> Context:
    now = datetime.now(UTC)
    # A reply under a DM's new message keeps the context which that message borrowed.
    first, steps_used = app.runs.so_far(request.thread)
    began = first or now
    borrow = (request.channel, began - BORROWED, began) if request.borrows_context else None
    earlier = app.runs.context(request.thread, HISTORY_RUNS, borrow) if first or borrow else []
    reports = [r.concern for r in earlier if r.concern and (r.thread, r.user) == (request.thread, request.asker.id)]
    concern = app.sensitivity.concern(request.text[:MAX_MESSAGE_LENGTH]) or next(reversed(reports), None)
    usable = [record for record in earlier if _may_be_recalled(record, request)]
    return Context(
        now=now,
        history=[
            Exchange(
                question=r.goal[:HISTORY_LENGTH],
                reply=r.gist[:HISTORY_LENGTH],
                domain=r.domain,
                status=r.status,
                written=r.written,
            )
            for r in usable
        ],
        steps_used=steps_used,
        allowances=app.runs.allowances(request.thread) if first else 0,
        restricted_to=sorted({group for record in usable for group in record.restricted_to}),
        saw_handbook=any(record.saw_handbook for record in usable),
        concern=concern,
    )


def _may_be_recalled(record: RunRecord, request: Request) -> bool:
    """Since then, the channel may have been shared with outsiders, or the asker may have left a group."""
    if record.handed_to or record.run_id == request.handed_from:
        return False
    if record.concern or (request.outsiders_can_read and record.saw_handbook):
        return False
    return request.asker.groups.issuperset(record.restricted_to)
