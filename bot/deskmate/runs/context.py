"""What a run needs to know of its thread."""

from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from deskmate.app import App
from deskmate.runs.request import Request
from deskmate_domains.contract import Exchange

HISTORY_RUNS = 6
HISTORY_LENGTH = 1200
"""Of each question and each reply, in characters."""
BORROWED = timedelta(minutes=30)


class Context(BaseModel):
    now: datetime
    history: list[Exchange] = []
    steps_used: int = 0


def load_context(app: App, request: Request) -> Context:
    now = datetime.now(UTC)
    # A reply under a DM's new message keeps the context which that message borrowed.
    began = app.runs.began(request.thread) or now
    borrow = (request.channel, began - BORROWED, began) if request.borrows_context else None
    history = [
        Exchange(
            question=record.goal[:HISTORY_LENGTH],
            reply=record.gist[:HISTORY_LENGTH],
            domain=record.domain,
            status=record.status,
        )
        for record in app.runs.context(request.thread, HISTORY_RUNS, borrow)
        # A channel may have been shared with outsiders since the handbook was quoted in it.
        if not (request.outsiders_can_read and record.sources)
    ]
    return Context(now=now, history=history, steps_used=app.runs.steps_in(request.thread))
