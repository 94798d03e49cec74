"""Recovers work: `Sweep` what DBOS dropped, and `Suspects` what a crash cut off.

`Suspects` finds the work that takes the process down, and delays as little else as it can.
All that was running went down with the culprit, which crashes at the same point every time. So work is cleared as soon
as it stores a new result. Of the work that has been cut off twice at one point, only what was active last is set
apart: it waits for the rest, which runs together. If the process goes down even so, they all take that step alone.

New messages are never held back for such a try. A crash that also cut off other work proves nothing, so that try is
made again when the process is idle.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Engine
from sqlmodel import col, select

from deskmate.runtime import history
from deskmate.runtime.journal import StoredJournal
from deskmate.store.tables import LastTryRow
from deskmate.store.transactions import retry_in_thread
from deskmate.tuning import tuning
from deskmate_tools.sql import upsert

Work = Callable[[], Awaitable[None]]
_Group = Literal["unsuspected", "together"]
_SET_APART = 3
_MARKS = ("", "#excused", "#second", "#excused-again", "#third")
"""What is stored for one point of one piece of work, in order: a try alone, then that its crash was excused."""
log = logging.getLogger(__name__)


class Suspects:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._gathered: list[tuple[float, str]] = []
        self._running = Counter[_Group]()
        self._alone = asyncio.Lock()
        self._other_came_back = 0.0
        """When work last came back that was running, and not waiting, at its crash."""

    async def start(self, work: Work) -> None:
        """Does work that has not been tried before."""
        await self._run("unsuspected", work)

    async def resume(self, journal: StoredJournal, attempt: int, work: Work) -> bool:
        """Does work that was cut off. False, with nothing done, if it has taken the process down all by itself."""
        crashes = await journal.resume(attempt)
        if crashes <= 2:
            self._other_came_back = time.time()
        if crashes < 2:
            await self._run("unsuspected", work)
        elif crashes == 2 and not await self._was_active_last(journal):
            await self._run("together", work)
        else:
            return await self._try_alone(journal, work)
        return True

    async def _run(self, group: _Group, work: Work) -> None:
        self._running[group] += 1
        try:
            await work()
        finally:
            self._running[group] -= 1

    async def _was_active_last(self, journal: StoredJournal) -> bool:
        if not self._gathered:
            asyncio.get_running_loop().call_later(2 * tuning.recovery_gathering, setattr, self, "_gathered", [])
        gathered, own = self._gathered, (journal.last_stored or float("inf"), journal.work_id)
        gathered.append(own)
        await asyncio.sleep(tuning.recovery_gathering)
        return sum(other > own for other in gathered) < _SET_APART

    async def _try_alone(self, journal: StoredJournal, work: Work) -> bool:
        marks = [f"{journal.work_id}:{journal.results}{mark}" for mark in _MARKS]
        times = await retry_in_thread(self._times, marks)
        if (stored := len(times)) % 2:  # A crash came during its last try.
            if stored == len(marks) or not await self._had_company(max(times)):
                return False
            await retry_in_thread(self._store, marks[stored])
            stored += 1
        await asyncio.sleep(tuning.recovery_gathering)
        latest = time.monotonic() + tuning.recovery_idle_wait
        while stored and (self._running.total() or self._alone.locked()) and time.monotonic() < latest:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        async with self._alone:
            while self._running["together"]:  # noqa: ASYNC110 (rare, and an event would need more care than it saves)
                await asyncio.sleep(0.1)
            await retry_in_thread(self._store, marks[stored])
            working, cleared = asyncio.ensure_future(work()), asyncio.ensure_future(journal.advanced.wait())
            await asyncio.wait([working, cleared], return_when=asyncio.FIRST_COMPLETED)
            cleared.cancel()
        await self._run("unsuspected", lambda: working)
        return True

    async def _had_company(self, tried_at: datetime) -> bool:
        """Whether running work has come back since that try, and so was cut off too."""
        await asyncio.sleep(4 * tuning.recovery_gathering)
        return self._other_came_back > tried_at.timestamp()

    def _times(self, marks: list[str]) -> list[datetime]:
        with self._engine.connect() as connection:
            return list(connection.scalars(select(LastTryRow.created_at).where(col(LastTryRow.work_id).in_(marks))))

    def _store(self, mark: str) -> None:
        row = upsert(self._engine, LastTryRow).values(work_id=mark, created_at=datetime.now(UTC))
        with self._engine.begin() as connection:
            connection.execute(row.on_conflict_do_nothing())


class Sweep:
    """Picks up this process's work that has neither an ending nor a live worker.

    DBOS drops work when a write of its own fails, as on a full disk. That work's thread would be blocked until a
    restart. A dead replica's work is taken over by `Replica`.
    """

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
            await asyncio.sleep(tuning.recovery_look)
            try:
                await self._look()
            except Exception:
                log.exception("The queue could not be swept")

    async def _look(self) -> None:
        """Only what was idle at the last look too is lost: the rest may be just starting or ending."""
        ended_before = set(self._ended)
        work = await retry_in_thread(history.unfinished, self._engine)
        idle = {one.work_id for one in work if one.replica == self._replica} - self._running
        lost, self._idle = idle & self._idle, idle
        self._ended -= ended_before - idle
        if lost:
            log.warning("Picking up %d pieces of work that had no worker.", len(lost))
            await retry_in_thread(self._release, lost)
            self._idle -= lost

    def _release(self, lost: set[str]) -> None:
        history.release(self._engine, self._replica, lost & self._ended, "done")
        history.release(self._engine, self._replica, lost - self._ended - self._running, "dropped")
