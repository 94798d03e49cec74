"""Runs the domains' recurring jobs. The scheduler only queues them, named by their due time, so each runs once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from pydantic import BaseModel

from deskmate.app import App
from deskmate.runs.journal import Journal
from deskmate.work_queue import WorkQueue


class DueJob(BaseModel):
    domain: str
    name: str


class Jobs:
    def __init__(self, app: App, queue: WorkQueue) -> None:
        self._app = app
        self._queue = queue
        queue.handle(DueJob, self._run)

    @contextmanager
    def scheduled(self) -> Iterator[None]:
        scheduler = AsyncIOScheduler(timezone=UTC)
        for name, domain in self._app.domains.items():
            for job in domain.jobs:
                seconds = job.every(self._app.resources[name].options).total_seconds()
                due = DueJob(domain=name, name=job.name)
                scheduler.add_job(self._enqueue, "interval", (due, seconds), seconds=seconds, misfire_grace_time=None)
        scheduler.start()
        try:
            yield
        finally:
            scheduler.shutdown(wait=False)

    async def _enqueue(self, job: DueJob, seconds: float) -> None:
        lane = f"job:{job.domain}:{job.name}"
        await self._queue.put(f"{time.time() // seconds * seconds:.3f}:{lane}", lane, job)

    async def _run(self, due: DueJob, _journal: Journal) -> None:
        for job in self._app.domains[due.domain].jobs if due.domain in self._app.domains else ():
            if job.name == due.name:
                await job.run(self._app.resources[due.domain])
