"""Picks up work that has neither an ending nor a live worker.

DBOS drops work when a write of its own fails, as on a full disk. That work's thread would be blocked until a restart.
"""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine

from deskmate.store import queue_history
from deskmate.store.retrying import retry_in_thread

log = logging.getLogger(__name__)

_LOOK_SECONDS = 5


class Sweep:
    """Looks after this process's own work. A dead replica's is taken over by `Replica`."""

    def __init__(self, engine: Engine, replica: str) -> None:
        self._engine = engine
        self._replica = replica
        self._running: set[str] = set()
        self._ended: set[str] = set()
        self._idle: set[str] = set()

    @contextmanager
    def working_on(self, work_id: str) -> Iterator[None]:
        self._running.add(work_id)
        self._idle.discard(work_id)
        try:
            yield
        finally:
            self._running.discard(work_id)
            self._ended.add(work_id)

    async def keep_looking(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            try:
                await self._look()
            except Exception:
                log.exception("The queue could not be swept")

    async def _look(self) -> None:
        """Only what was idle at the last look too is lost: the rest may be just starting or ending."""
        ended_before = set(self._ended)
        work = await retry_in_thread(queue_history.unfinished, self._engine)
        idle = {one.work_id for one in work if one.replica == self._replica} - self._running
        lost, self._idle = idle & self._idle, idle
        self._ended -= ended_before - idle
        if lost:
            log.warning("Picking up %d pieces of work that had no worker.", len(lost))
            await retry_in_thread(self._release, lost)
            self._idle -= lost

    def _release(self, lost: set[str]) -> None:
        queue_history.release(self._engine, self._replica, lost & self._ended, "done")
        queue_history.release(self._engine, self._replica, lost - self._ended - self._running, "dropped")
