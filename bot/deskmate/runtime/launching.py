"""Starts and stops DBOS, in a way that works behind PgBouncer in transaction mode."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from functools import partial

from dbos import DBOS
from sqlalchemy import Engine

from deskmate.runtime.replicas import Replica
from deskmate.store.database import queue_engine
from deskmate.store.queue_history import TASKS, unfinished
from deskmate.store.retrying import DATABASE_ERRORS

# Pinned, because DBOS never resumes work that was queued under another version.
_VERSION = "1"
_DRAIN_SECONDS = 20
_LAUNCH_LOCK = 0x6465736C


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
        seconds = _DRAIN_SECONDS if await asyncio.to_thread(_may_have_work, engine) else 0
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
