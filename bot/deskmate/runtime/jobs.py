"""Runs recurring jobs. Every replica's scheduler only queues them, named by their period, so each runs once."""

import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.cron import CronTrigger
from pydantic import BaseModel

from deskmate.app import App
from deskmate.runs.guard.journal import Journal
from deskmate.runtime.handbook_sync import sync_handbook
from deskmate.runtime.queue import WorkQueue
from deskmate.store.retention import apply_retention
from deskmate.store.retrying import retry_in_thread

log = logging.getLogger(__name__)

Work = Callable[[], Awaitable[None]]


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
        for name, domain in app.domains.items():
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
        if work := self._work.get((due.domain, due.name)):
            await work()

    async def _retention(self) -> None:
        app = self._app
        if removed := await retry_in_thread(
            apply_retention, app.engine, app.settings.retention_days, app.domains.values()
        ):
            log.info("Retention removed %d runs.", removed)
