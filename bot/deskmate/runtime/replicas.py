"""On PostgreSQL, each process shows that it is alive, and takes over the work of one that is not."""

import asyncio
import logging
import secrets
import threading
import time
from contextlib import suppress

from dbos import DBOS
from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select

from deskmate.store.retrying import DATABASE_ERRORS
from deskmate.store.tables import ReplicaRow
from deskmate_tools.sql import upsert

log = logging.getLogger(__name__)

_BEAT_SECONDS = 2
_DEAD_AFTER = 10
"""Beats of this process since another's last. Counting those, not time, means that a database outage kills nobody."""


class Replica:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._shared = engine.dialect.name == "postgresql"
        # SQLite has one process. Under the same id, it picks its own work up as soon as it restarts.
        self.id = secrets.token_hex(8) if self._shared else "local"
        self._leaving = threading.Event()
        self._watching = threading.Event()
        self._seen: dict[str, tuple[int, int]] = {}
        """For each replica, its count of beats, and this one's count when that was first seen."""

    async def join(self) -> None:
        if self._shared:
            await asyncio.to_thread(self._beat)
            # Threads, so that neither a busy event loop nor a long takeover delays a beat.
            threading.Thread(target=self._keep_beating, daemon=True).start()

    def watch_the_others(self) -> None:
        if self._shared:
            self._watching.set()
            threading.Thread(target=self._keep_watching, daemon=True).start()

    def stop_watching(self) -> None:
        self._watching.clear()

    async def leave(self) -> None:
        """Without a row, whatever it did not finish is taken over at once."""
        self._leaving.set()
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
                self._take_over()
            except Exception as error:  # The next look may go better, and there must be one.
                log.warning("The other replicas could not be checked (%s).", type(error).__name__)
            time.sleep(_BEAT_SECONDS)

    def _take_over(self) -> None:
        # In this order: a replica has its row before it takes any work.
        working = {w.executor_id for w in DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)}
        with Session(self._engine) as session:
            beats = dict(session.exec(select(ReplicaRow.id, ReplicaRow.beats)).all())
        own = beats.get(self.id, 0)  # It starts again from 0 if another took this one for dead.
        self._seen = {
            name: (count, min(own, self._seen[name][1]) if self._seen.get(name, (None,))[0] == count else own)
            for name, count in beats.items()
        }
        alive = {self.id, *(name for name, (_, since) in self._seen.items() if own - since < _DEAD_AFTER)}
        if dead := sorted(name for name in working - alive if name):
            log.warning("Taking over %d unfinished pieces of work.", len(DBOS.recover_workflows(dead)))
        if silent := list(beats.keys() - alive):
            self._remove(silent)

    def _remove(self, names: list[str]) -> None:
        with Session(self._engine) as session, session.begin():
            session.exec(delete(ReplicaRow).where(col(ReplicaRow.id).in_(names)))
