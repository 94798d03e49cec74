"""Each process shows that it is alive, and takes over the work of one that is not.

On PostgreSQL it shows that by beats. On SQLite, where `review --serve` may run beside the one bot, it holds a file's
lock, which the system frees however the process ends.
"""

import asyncio
import logging
import secrets
import threading
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path

from dbos import DBOS
from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import URL, Engine
from sqlmodel import Session, col, delete, select

from deskmate.errors import SetupError
from deskmate.runtime.history import TASKS, release, unfinished
from deskmate.store.database import queue_engine
from deskmate.store.tables import ReplicaRow
from deskmate.store.transactions import DATABASE_ERRORS
from deskmate.tuning import tuning
from deskmate_tools.sql import upsert

log = logging.getLogger(__name__)
_DEAD_AFTER = 10
"""Beats of this process since another's last. Counting those, not time, means that a database outage kills nobody."""
# Pinned, because DBOS never resumes work that was queued under another version.
_VERSION = "1"
_LAUNCH_LOCK = 0x6465736C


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
        while not self._leaving.wait(tuning.replica_beat):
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
            time.sleep(tuning.replica_beat)

    def _lock_of(self, name: str) -> BaseFileLock:
        return FileLock(f"{Path(str(self._engine.url.database)).resolve()}.alive-{name}", thread_local=False)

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


@asynccontextmanager
async def launched(engine: Engine, replica: Replica) -> AsyncIterator[None]:
    """On the way out, running work gets time to end."""
    own = queue_engine(engine)
    DBOS(
        config={
            "name": "deskmate",
            "system_database_url": engine.url.render_as_string(hide_password=False),
            "system_database_engine": own,
            "application_version": _VERSION,
            "executor_id": replica.id,
            "log_level": "WARNING",
            "use_listen_notify": False,  # Nothing here waits for a notification, and listening takes a session.
            "notification_listener_polling_interval_sec": 0.05,  # Its thread only sleeps, and stopping waits for it.
        }
    )
    if replica.tasks_only:
        DBOS.listen_queues([TASKS])
    try:
        await replica.join()
        with _one_replica_at_a_time(engine):
            DBOS.launch()  # Inside the running loop, so that workflows share it.
        yield
    finally:
        loop = asyncio.get_running_loop()
        replica.stop_watching()
        seconds = tuning.replica_drain if await asyncio.to_thread(_may_have_work, engine) else 0
        # DBOS replaces the loop's thread pool with its own, and shuts that down here.
        with ThreadPoolExecutor(1) as spare:
            destroy = partial(DBOS.destroy, destroy_registry=True, workflow_completion_timeout_sec=seconds)
            await loop.run_in_executor(spare, destroy)
        loop.set_default_executor(ThreadPoolExecutor())
        await replica.leave()
        own.dispose()


def _may_have_work(engine: Engine) -> bool:
    """Any wait that DBOS is given lasts a second at least. On PostgreSQL, another replica can add work at any time."""
    try:
        return engine.dialect.name == "postgresql" or bool(unfinished(engine))
    except DATABASE_ERRORS:
        return True


@contextmanager
def _one_replica_at_a_time(engine: Engine) -> Iterator[None]:
    """DBOS guards its migrations with a session's lock, and PgBouncer may give two replicas the same session."""
    if engine.dialect.name != "postgresql":
        yield
        return
    with engine.begin() as connection:
        # Polled: a statement that waited would hold a snapshot, and the other's CREATE INDEX CONCURRENTLY waits for it.
        while not connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_LAUNCH_LOCK})").scalar():
            time.sleep(0.2)
        yield


@contextmanager
def only_server(url: URL) -> Iterator[None]:
    """The system frees the lock when the process ends, however it ends. PostgreSQL needs none."""
    if url.get_backend_name() != "sqlite":
        yield
        return
    file = Path(str(url.database)).resolve()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(f"{file}.serving", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise SetupError(
            f"`deskmate serve` is already running on {file}. Stop it first. Only PostgreSQL can be shared."
        ) from None
    try:
        yield
    finally:
        lock.release()
