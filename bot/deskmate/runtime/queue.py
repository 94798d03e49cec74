"""The durable queues: work is stored before it is acknowledged, runs in order, and survives a crash.

Turns have a fixed number of workers. Deliveries have a queue of their own with no such bound, because they only wait.
Tasks, which the review pages start, have a third, because a process with no Slack must take up those and nothing else.
"""

import asyncio
import contextvars
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID
from pydantic import BaseModel
from sqlalchemy import Engine

from deskmate.ids import new_id
from deskmate.runtime.history import DELIVERIES, TASKS, TURNS, tries, unfinished
from deskmate.runtime.inbox import Inbox
from deskmate.runtime.journal import Journal, M, StoredJournal
from deskmate.runtime.recovery import Suspects, Sweep
from deskmate.runtime.replicas import Replica, launched
from deskmate.store.transactions import DATABASE_ERRORS, retry_in_thread, retry_on_outage, work_waits_for_the_database
from deskmate.tuning import tuning

log = logging.getLogger(__name__)

_UNFINISHED = ["ENQUEUED", "PENDING"]
_SOMEONE_WAITS = re.compile(r"[CDG]\w+:\d|command:")
"""The lanes of threads and of slash commands. The others hold jobs, logs and tidying up."""
_TIMESTAMP = re.compile(r"\d{10}\.\d+")
_turn_queued_at = contextvars.ContextVar[float]("turn_queued_at")

Handler = Callable[[M, Journal], Awaitable[str | None]]


@dataclass(frozen=True)
class _Kind:
    model: type[BaseModel]
    handler: Handler[Any]
    give_up: Callable[[Any], Awaitable[None]]


@dataclass(frozen=True)
class QueueLoad:
    length: int
    oldest_message: float
    """In seconds, of those that have been stored and not yet answered."""


async def _tell_nobody(_item: BaseModel) -> None:
    """For work that no one is waiting on."""


async def _outside_any_work(call: Coroutine[Any, Any, None]) -> None:
    """In an empty context, or DBOS would store the call by its position in the work that is making it."""
    await asyncio.create_task(call, context=contextvars.Context())


class WorkQueue:
    def __init__(self, engine: Engine, *, tasks_only: bool = False) -> None:
        self._engine = engine
        self._inbox = Inbox(engine)
        self._kinds: dict[str, _Kind] = {}
        self._deliveries: dict[str, tuple[type[BaseModel], Callable[[Any], Awaitable[None]]]] = {}
        self._replica = Replica(engine, tasks_only=tasks_only)
        self._tasks: set[asyncio.Task[str | None]] = set()
        self._stopping = False
        self._suspects = Suspects(engine)
        self._sweep = Sweep(engine, self._replica.id)

        @DBOS.workflow(name="work")
        async def work(kind_name: str, payload: str) -> None:
            with self._sweep.working_on(work_id := str(DBOS.workflow_id)):
                await self._do(work_id, self._kinds[kind_name], payload)

        @DBOS.workflow(name="deliver", max_recovery_attempts=None)
        async def deliver(kind_name: str, payload: str) -> None:
            model, handler = self._deliveries[kind_name]
            with self._sweep.working_on(str(DBOS.workflow_id)):
                await retry_on_outage(lambda: handler(model.model_validate_json(payload)))

        @DBOS.workflow(name="task")
        async def task(kind_name: str, payload: str) -> str | None:
            with self._sweep.working_on(work_id := str(DBOS.workflow_id)):
                self._tasks.add(doing := asyncio.create_task(self._do(work_id, self._kinds[kind_name], payload)))
                doing.add_done_callback(self._tasks.discard)
                if self._stopping:
                    doing.cancel()
                return await doing

        self._workflows: dict[str, Callable[[str, str], Coroutine[Any, Any, str | None]]]
        self._workflows = {TURNS: work, DELIVERIES: deliver, TASKS: task}

    def handle(self, kind: type[M], handler: Handler[M], give_up: Callable[[M], Awaitable[None]] | None = None) -> None:
        """Sets what does the work of this kind. The class's name is stored with queued work, so it must not change.

        `give_up` runs for work that fails, or has taken the process down three times.
        """
        self._kinds[kind.__name__] = _Kind(kind, handler, give_up or _tell_nobody)

    def handle_delivery(self, kind: type[M], handler: Callable[[M], Awaitable[None]]) -> None:
        """Sets what posts items of this kind. It may be given one twice, so it must send through the outbox."""
        self._deliveries[kind.__name__] = kind, handler
        self.handle(kind, lambda item, _journal: handler(item))  # For an item that a release queued as a turn.

    async def deliver(self, lane: str, item: BaseModel, once_as: str | None = None) -> None:
        """Queues a delivery, behind those of its lane. With `once_as` for an id, a second copy is dropped."""
        # The second time is for `backlog`: an answer has been waiting since its question was queued.
        work_id = once_as or f"{time.time():.6f}:{new_id()}:{_turn_queued_at.get(time.time()):.1f}"
        await self._enqueue(work_id, lane, type(item).__name__, item.model_dump_json(), DELIVERIES)

    async def put(self, work_id: str, lane: str, item: BaseModel) -> None:
        """Queues work. An id runs once, however often it is put. A lane's work runs one item at a time.

        Older SQLite orders work from the same second by its id, so an id should start with a timestamp.
        """
        await self._enqueue(work_id, lane, type(item).__name__, item.model_dump_json())

    async def put_task(self, work_id: str, lane: str, item: BaseModel) -> None:
        """Like `put`, for long work that needs no Slack. Stopping does not wait for it: the next process goes on."""
        await self._enqueue(work_id, lane, type(item).__name__, item.model_dump_json(), TASKS)

    async def result(self, work_id: str, patience: float) -> str | None:
        """What a task's handler returned, if it ends within that many seconds."""
        latest = time.monotonic() + patience
        while (work := await DBOS.get_workflow_status_async(work_id)) and time.monotonic() < latest:
            if work.status not in _UNFINISHED:
                if work.error:
                    raise work.error
                return work.output
            await asyncio.sleep(0.05)
        return None

    async def put_soon(self, work_id: str, lane: str, item: BaseModel) -> None:
        """As durable as `put`, and far quicker when many come at once."""
        await self._inbox.add(work_id, lane, type(item).__name__, item.model_dump_json())

    async def forget(self, work_id: str) -> None:
        """Deletes the queue's copy of a piece of work, once that has ended."""

        async def delete() -> None:
            while (work := await DBOS.get_workflow_status_async(work_id)) and work.status in _UNFINISHED:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            await DBOS.delete_workflows_async([work_id])

        await _outside_any_work(delete())

    async def is_busy(self, lane: str) -> bool:
        return any(work.lane == lane for work in await retry_in_thread(unfinished, self._engine))

    def backlog(self) -> QueueLoad:
        stored, queued, now = self._inbox.work_ids(), unfinished(self._engine), time.time()
        since = [max(map(float, _TIMESTAMP.findall(work_id)), default=now) for work_id in stored]
        for work in queued:
            if _SOMEONE_WAITS.match(work.lane):
                follows = re.search(r":(\d{10}\.\d)$", work.work_id)
                since.append(float(follows[1]) if follows else work.queued_at)
        return QueueLoad(len(stored) + len(queued), max(0, now - min(since, default=now)))

    async def can_store(self) -> bool:
        """Whether a message could be stored now, and no work is waiting to store its own results."""
        try:
            await asyncio.to_thread(self._inbox.try_writing)
        except DATABASE_ERRORS:
            return False
        return not work_waits_for_the_database()

    async def _enqueue(self, work_id: str, lane: str, kind: str, payload: str, queue: str = TURNS) -> None:
        async def enqueue() -> None:
            with SetWorkflowID(work_id), SetEnqueueOptions(queue_partition_key=lane):
                await DBOS.enqueue_workflow_async(queue, self._workflows[queue], kind, payload)
            DBOS.wake_queue(queue)

        await retry_on_outage(lambda: _outside_any_work(enqueue()))

    async def _do(self, work_id: str, kind: _Kind, payload: str) -> str | None:
        item, journal = kind.model.model_validate_json(payload), StoredJournal(self._engine, work_id)
        attempt, queued_at = await retry_in_thread(tries, self._engine, work_id)
        _turn_queued_at.set(queued_at)
        result: str | None = None

        async def handle() -> None:
            nonlocal result
            if journal.advanced.is_set():  # An outage cut it off.
                await journal.load()
            result = await kind.handler(item, journal)

        work = partial(retry_on_outage, handle)
        try:
            if attempt <= 1:
                await self._suspects.start(work)
            elif not await self._suspects.resume(journal, attempt, work):
                name = kind.model.__name__
                log.error("Giving up on %s %s: the process went down three times while it ran.", name, work_id)
                await kind.give_up(item)
        except Exception:
            await kind.give_up(item)
            await journal.discard()
            raise
        await journal.discard()
        return result

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Resumes what an earlier process left unfinished. On the way out, running work gets time to end."""
        async with launched(self._engine, self._replica):
            register = partial(DBOS.register_queue_async, partition_concurrency=1, polling_interval_sec=0.25)
            await register(TASKS, polling_interval_sec=1)
            chores = [asyncio.create_task(self._sweep.keep_looking())]
            if not self._replica.tasks_only:
                await register(TURNS, worker_concurrency=tuning.turns_at_once)
                await register(DELIVERIES)
                chores.append(asyncio.create_task(self._inbox.pass_on(self._enqueue)))
            self._replica.watch_the_others()
            try:
                yield
            finally:
                self._stopping = True
                for task in (*chores, *self._tasks):
                    task.cancel()
                if not self._replica.tasks_only:
                    with suppress(TimeoutError, *DATABASE_ERRORS):
                        await asyncio.wait_for(self._drained(), tuning.queue_delivering)

    async def _drained(self) -> None:
        """Waits for this process's turns and their deliveries, since a stopped DBOS starts no delivery."""

        async def any_work(**filters: Any) -> bool:
            return bool(await DBOS.list_workflows_async(limit=1, load_input=False, load_output=False, **filters))

        own = partial(any_work, status="PENDING", executor_id=self._replica.id, queue_name=[TURNS, DELIVERIES])
        while await own() or await any_work(status="ENQUEUED", queue_name=DELIVERIES) or await own():  # noqa: ASYNC110
            await asyncio.sleep(0.1)
