"""A time limit that stands still while its work waits for Slack or the database."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Clock:
    patient: bool
    """Whether it stands still at all."""
    waited: float = 0
    running: asyncio.Timeout | None = None

    @asynccontextmanager
    async def limit(self, seconds: float) -> AsyncIterator[None]:
        async with asyncio.timeout(seconds) as self.running:
            token = _current.set((self, asyncio.current_task()))
            try:
                yield
            finally:
                _current.reset(token)


_current = ContextVar[tuple[Clock, object] | None]("clock", default=None)
"""With its task, because a task that the work starts inherits this, and may outlive the limit."""


@contextmanager
def off_the_clock() -> Iterator[None]:
    clock, task = _current.get() or (None, None)
    timeout = clock.running if clock and clock.patient and task is asyncio.current_task() else None
    if not (clock and timeout) or timeout.expired() or (deadline := timeout.when()) is None:
        yield
        return
    now = asyncio.get_running_loop().time
    start = now()
    timeout.reschedule(None)
    try:
        yield
    finally:
        clock.waited += now() - start
        timeout.reschedule(deadline + now() - start)
