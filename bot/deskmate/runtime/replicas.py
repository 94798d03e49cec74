"""Each process shows that it is alive, and takes over the work of one that is not.

On PostgreSQL it shows that by beats. On SQLite, where `review --serve` may run beside the one bot, it holds a file's
lock, which the system frees however the process ends.
"""

import asyncio
import logging
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

from dbos import DBOS
from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select

from deskmate.store.queue_history import TASKS, release, unfinished
from deskmate.store.retrying import DATABASE_ERRORS
from deskmate.store.tables import ReplicaRow
from deskmate_tools.sql import upsert

log = logging.getLogger(__name__)

_BEAT_SECONDS = 2
_DEAD_AFTER = 10
"""Beats of this process since another's last. Counting those, not time, means that a database outage kills nobody."""


class Replica:
    def __init__(self, engine: Engine, *, tasks_only: bool) -> None:
        self._engine = engine
        self.tasks_only = tasks_only
        self._shared = engine.dialect.name == "postgresql"
        # SQLite has one bot. Under the same id, it picks its own work up as soon as it restarts.
        self.id = secrets.token_hex(8) if self._shared or tasks_only else "local"
        self._presence: BaseFileLock | None = None
        self._leaving = threading.Event()
        self._watching = threading.Event()
        self._seen: dict[str, tuple[int, int]] = {}
        """For each replica, its count of beats, and this one's count when that was first seen."""

    async def join(self) -> None:
        if self._shared:
            await asyncio.to_thread(self._beat)
            # Threads, so that neither a busy event loop nor a long takeover delays a beat.
            threading.Thread(target=self._keep_beating, daemon=True).start()
        else:
            self._presence = self._lock_of(self.id)
            await asyncio.to_thread(self._presence.acquire)

    def watch_the_others(self) -> None:
        self._watching.set()
        threading.Thread(target=self._keep_watching, daemon=True).start()

    def stop_watching(self) -> None:
        self._watching.clear()

    async def leave(self) -> None:
        """Without a row, whatever it did not finish is taken over at once."""
        self._leaving.set()
        if self._presence:
            self._presence.release()
            if self.tasks_only:  # Its id is never used again.
                await asyncio.to_thread(Path(self._presence.lock_file).unlink, missing_ok=True)
        if self._shared:
            with suppress(*DATABASE_ERRORS):
                await asyncio.to_thread(self._remove, [self.id])

    def _keep_beating(self) -> None:
        while not self._leaving.wait(_BEAT_SECONDS):
            with suppress(*DATABASE_ERRORS):
                self._beat()

    def _beat(self) -> None:
        row = upsert(self._engine, ReplicaRow).values(id=self.id, beats=0)
        with self._engine.begin() as connection:
            connection.execute(row.on_conflict_do_update(index_elements=["id"], set_={"beats": ReplicaRow.beats + 1}))

    def _keep_watching(self) -> None:
        while self._watching.is_set():
            try:
                if self._shared:
                    self._take_over()
                else:
                    self._take_over_on_sqlite()
            except Exception as error:  # The next look may go better, and there must be one.
                log.warning("The other replicas could not be checked (%s).", type(error).__name__)
            time.sleep(_BEAT_SECONDS)

    def _lock_of(self, name: str) -> BaseFileLock:
        folder = Path(f"{Path(str(self._engine.url.database)).resolve()}.alive")
        folder.mkdir(mode=0o700, exist_ok=True)
        return FileLock(folder / name, thread_local=False)

    def _take_over_on_sqlite(self) -> None:
        for name in {work.replica for work in unfinished(self._engine) if work.queue == TASKS}:
            if name and name != self.id:
                # Held meanwhile, so that a bot that is starting again cannot have begun that work.
                with suppress(Timeout), self._lock_of(name).acquire(blocking=False):
                    self._take_tasks_of(name)

    def _take_tasks_of(self, name: str) -> None:
        """Its Slack work stays as it is, for a bot."""
        if tasks := [work.work_id for work in unfinished(self._engine) if (work.queue, work.replica) == (TASKS, name)]:
            release(self._engine, name, tasks, "crash")

    def _take_over(self) -> None:
        # In this order: a replica has its row before it takes any work.
        working = {work.replica for work in unfinished(self._engine)}
        with Session(self._engine) as session:
            beats = dict(session.exec(select(ReplicaRow.id, ReplicaRow.beats)).all())
        own = beats.get(self.id, 0)  # It starts again from 0 if another took this one for dead.
        self._seen = {
            name: (count, min(own, self._seen[name][1]) if self._seen.get(name, (None,))[0] == count else own)
            for name, count in beats.items()
        }
        alive = {self.id, *(name for name, (_, since) in self._seen.items() if own - since < _DEAD_AFTER)}
        dead = sorted(name for name in working - alive if name)
        if self.tasks_only:
            for name in dead:
                self._take_tasks_of(name)
        elif dead:
            log.warning("Taking over %d unfinished pieces of work.", len(DBOS.recover_workflows(dead)))
        if silent := list(beats.keys() - alive):
            self._remove(silent)

    def _remove(self, names: list[str]) -> None:
        with Session(self._engine) as session, session.begin():
            session.exec(delete(ReplicaRow).where(col(ReplicaRow.id).in_(names)))
