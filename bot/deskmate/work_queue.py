"""The durable queue: work is stored before it is acknowledged, runs in order, and survives a crash."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID
from pydantic import BaseModel
from sqlalchemy import URL

from deskmate.runs.journal import Journal, M

_QUEUE = "turns"
# Pinned, because DBOS never resumes work that was queued under another version.
_VERSION = "1"
_CONCURRENT = 50
_DRAIN_SECONDS = 20

Handler = Callable[[M, Journal], Awaitable[None]]


class _StoredJournal(Journal):
    async def once(self, name: str, kind: type[M], work: Callable[[], Awaitable[M]]) -> M:
        # As JSON, not as pickled objects, so that moving a class does not strand work in flight.
        # Unset fields are left out, because a layer of limits counts only what it sets.
        async def step() -> str:
            return (await work()).model_dump_json(exclude_unset=True)

        return kind.model_validate_json(await DBOS.run_step_async({"name": name}, step))


class WorkQueue:
    def __init__(self, database: URL) -> None:
        self._database = database
        self._handlers: dict[str, tuple[type[BaseModel], Handler[Any]]] = {}

        @DBOS.workflow(name="work")
        async def work(kind_name: str, payload: str) -> None:
            kind, handler = self._handlers[kind_name]
            await handler(kind.model_validate_json(payload), _StoredJournal())

        self._work = work

    def handle(self, kind: type[M], handler: Handler[M]) -> None:
        """The class's name is stored with queued work, so it must not change."""
        self._handlers[kind.__name__] = kind, handler

    async def put(self, work_id: str, lane: str, item: BaseModel) -> None:
        """An id runs once, however often it is put. A lane's work runs one item at a time.

        Older SQLite orders work from the same second by its id, so an id should start with a timestamp.
        """
        with SetWorkflowID(work_id), SetEnqueueOptions(queue_partition_key=lane):
            await DBOS.enqueue_workflow_async(_QUEUE, self._work, type(item).__name__, item.model_dump_json())
        DBOS.wake_queue(_QUEUE)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Resumes what an earlier process left unfinished. On the way out, running work gets time to end."""
        url = self._database.render_as_string(hide_password=False)
        DBOS(
            config={
                "name": "deskmate",
                "system_database_url": url,
                "application_version": _VERSION,
                "log_level": "WARNING",
            }
        )
        try:
            DBOS.launch()  # Inside the running loop, so that workflows share it.
            await DBOS.register_queue_async(
                _QUEUE, partition_concurrency=1, worker_concurrency=_CONCURRENT, polling_interval_sec=0.1
            )
            yield
        finally:
            loop = asyncio.get_running_loop()
            # DBOS replaces the loop's thread pool with its own, and shuts that down here.
            with ThreadPoolExecutor(1) as spare:
                destroy = partial(DBOS.destroy, destroy_registry=True, workflow_completion_timeout_sec=_DRAIN_SECONDS)
                await loop.run_in_executor(spare, destroy)
            loop.set_default_executor(ThreadPoolExecutor())
