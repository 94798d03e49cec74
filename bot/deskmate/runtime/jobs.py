"""Runs recurring jobs. Every replica's scheduler only queues them, named by their period, so each runs once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.cron import CronTrigger
from pydantic import BaseModel

from deskmate.app import App
from deskmate.runtime.history import forget_old
from deskmate.runtime.journal import Journal
from deskmate.runtime.queue import WorkQueue
from deskmate.store.privacy.retention import apply_retention
from deskmate.store.transactions import retry_in_thread
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import Sources, sync_sources
from deskmate_tools.handbook.listing import failure_of, last_good_sync
from deskmate_tools.handbook.tables import SourceRow
from deskmate_tools.text import literal

log = logging.getLogger(__name__)
Work = Callable[[], Awaitable[None]]
_CONNECTED_SYNC_MINUTES = 30


class DueJob(BaseModel):
    domain: str
    """Empty for one of the bot's own."""
    name: str


class Jobs:
    def __init__(self, app: App, queue: WorkQueue) -> None:
        self._app = app
        self._queue = queue
        self._work: dict[tuple[str, str], Work] = {}
        self.scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        queue.handle(DueJob, self._run)
        self.once_a_day("retention", self._retention)
        self.every(app.settings.sync_minutes * 60, "sync", partial(sync_handbook, app), at_start=True)
        for name, domain in app.installed.items():
            for job in domain.jobs:
                resources = app.resources[name]
                seconds = job.every(resources.options).total_seconds()
                self.every(seconds, job.name, partial(job.run, resources), name, at_start=job.at_start)

    def every(self, seconds: float, name: str, work: Work, domain: str = "", *, at_start: bool = False) -> None:
        self._work[domain, name] = work
        arguments = DueJob(domain=domain, name=name), lambda: f"{time.time() // seconds * seconds:.3f}"
        self.scheduler.add_job(self._enqueue, "interval", arguments, id=f"{domain}:{name}", seconds=seconds)
        if at_start:
            self.scheduler.modify_job(f"{domain}:{name}", next_run_time=datetime.now(UTC))

    def once_a_day(self, name: str, work: Work, weekday: str = "*", hour: int = 0) -> None:
        """It is queued every hour from `hour` on, so that being down at one moment does not skip the day."""
        self._work["", name] = work
        zone = self._app.settings.timezone
        arguments = DueJob(domain="", name=name), lambda: f"{datetime.now(zone):%Y-%m-%d}"
        trigger = CronTrigger(day_of_week=weekday, hour=f"{hour}-23", timezone=zone)
        self.scheduler.add_job(self._enqueue, trigger, arguments, id=f":{name}")

    @contextmanager
    def scheduled(self) -> Iterator[None]:
        self.scheduler.start()
        try:
            yield
        finally:
            self.scheduler.shutdown(wait=False)

    async def _enqueue(self, job: DueJob, period: Callable[[], str]) -> None:
        lane = f"job:{job.domain}:{job.name}"
        if not await self._queue.is_busy(lane):  # Or a job that is slower than its period would pile up.
            await self._queue.put(f"{period()}:{lane}", lane, job)

    async def _run(self, due: DueJob, _journal: Journal) -> None:
        if (work := self._work.get((due.domain, due.name))) and due.domain in ("", *self._app.domains):
            await work()

    async def _retention(self) -> None:
        app = self._app
        await retry_in_thread(forget_old, app.engine, app.settings.retention_days)  # First, as the rest compacts.
        if removed := await retry_in_thread(
            apply_retention, app.engine, app.settings.retention_days, app.installed.values()
        ):
            log.info("Retention removed %d runs.", removed)


async def sync_handbook(app: App) -> None:
    sources, settings = Sources(app.engine), app.settings
    # Never none: the periods that pile up behind a long sync must find nothing to do.
    default = settings.sync_minutes / 2 if "sync_minutes" in settings.model_fields_set else _CONNECTED_SYNC_MINUTES
    pause = timedelta(minutes=default if settings.connected_sync_minutes is None else settings.connected_sync_minutes)

    def is_due(source: SourceRow) -> bool:
        return not (source.kind and source.tried_at) or datetime.now(UTC) - source.tried_at >= pause

    for changes in await sync_sources(sources, settings.for_connectors(), is_due):
        if changes.failure:
            log.warning("Handbook sync: %s", changes.failure)
        elif changes.added or changes.changed or changes.removed:
            log.info("Handbook sync: %s", changes.summary())
    for one in await asyncio.to_thread(sources.listing):
        for question in one.questions():
            await app.messenger.tell_admins(question.key, literal(question.notice))
    await asyncio.to_thread(app.handbook.index)  # So that the next asker does not wait for it.


async def check_sources(app: App) -> str:
    """For `doctor`: how each source's latest sync went."""
    listing = await asyncio.to_thread(Sources(app.engine).listing)
    synced = [one.source for one in listing if one.source.location]
    if failures := [failure_of(source) for source in synced if source.failure]:
        raise ToolError(" ".join(failures))
    states = [f"{source.name}, last good sync {last_good_sync(source)}" for source in synced]
    return "; ".join(states) or "none is synced from a path or a service"
