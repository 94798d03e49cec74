"""The running bot: Slack, the queue, the jobs, and the HTTP listener with `/healthz`, `/readyz` and `/metrics`."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import uvicorn
from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST

from deskmate.app import App
from deskmate.doctor import diagnose_running
from deskmate.errors import SetupError
from deskmate.ops.logs import redact
from deskmate.ops.metrics import Metrics
from deskmate.ops.tracing import exporting_traces
from deskmate.review.checklist import Finding
from deskmate.review.figures import month_spend
from deskmate.review.names import SlackNames
from deskmate.review.tasks import Tasks
from deskmate.review.web.session import SlackGateway
from deskmate.review.web.site import review_site
from deskmate.runtime.jobs import Jobs
from deskmate.runtime.queue import WorkQueue
from deskmate.runtime.replicas import only_server
from deskmate.slack.connection import Connection, connect_slack
from deskmate.slack.names import WorkspaceNames
from deskmate.slack.workspace import Identity
from deskmate.store.questions import questions_so_far
from deskmate.store.transactions import DATABASE_ERRORS
from deskmate.tuning import tuning


class _Listener(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Whoever entered `serving` handles signals, so that the queue drains before the process ends."""
        yield


@asynccontextmanager
async def serving(app: App, identity: Identity) -> AsyncIterator[str]:
    """Yields the address that HTTP listens on."""
    web, otlp_url = FastAPI(openapi_url=None), app.settings.otlp_url
    with only_server(app.engine.url), _bind(app) as listening, exporting_traces(str(otlp_url) if otlp_url else None):
        queue, metrics = WorkQueue(app.engine), Metrics()
        jobs, tasks = Jobs(app, queue), Tasks(app, queue)
        async with connect_slack(app, identity, queue, jobs, metrics, web) as slack:
            add_probes(web, app, slack, queue, metrics)
            web.mount(
                "/review",
                review_site(app, slack.corrections, WorkspaceNames(app.settings), tasks, partial(_findings, app)),
            )
            async with _listening(app, web, listening) as address:
                with jobs.scheduled():
                    yield address


@asynccontextmanager
async def serving_review(app: App) -> AsyncIterator[str]:
    """The review pages alone. Slack is only asked for names, if there is a token."""
    web, queue = FastAPI(openapi_url=None), WorkQueue(app.engine, tasks_only=True)
    names = WorkspaceNames(app.settings) if app.settings.slack_bot_token else SlackNames()
    web.mount("/review", review_site(app, SlackGateway(), names, Tasks(app, queue), partial(_findings, app)))
    with _bind(app) as listening:
        async with queue.running(), _listening(app, web, listening) as address:
            yield address


@asynccontextmanager
async def _listening(app: App, web: FastAPI, listening: socket.socket) -> AsyncIterator[str]:
    config = uvicorn.Config(web, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=5)
    listener = _Listener(config)
    task, following = asyncio.create_task(listener.serve([listening])), asyncio.create_task(_follow_settings(app))
    try:
        yield app.settings.local_url(listening.getsockname()[1])
    finally:
        following.cancel()
        listener.should_exit = True
        await task


async def _findings(app: App) -> list[Finding]:
    return [asdict(one) | {"text": redact(one.text)} async for one in diagnose_running(app)]


async def _follow_settings(app: App) -> None:
    """An admin may change them through any replica."""
    while True:
        await asyncio.sleep(tuning.settings_look)
        with suppress(*DATABASE_ERRORS):
            await asyncio.to_thread(app.refresh)


def _bind(app: App) -> socket.socket:
    host, port = app.settings.host, app.settings.port
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change DESKMATE_PORT or DESKMATE_HOST."
        ) from None
    # asyncio does this only for sockets of its own making. Without it, a reply can wait 40 ms for an ACK.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


class _Probe:
    """A check that runs once at a time and seldom, however often it is asked. One that hangs has failed."""

    def __init__(self, check: Callable[[], Coroutine[Any, Any, bool]]) -> None:
        self._check = check
        self._last: asyncio.Task[bool] | None = None
        self._begun = 0.0

    async def passes(self) -> bool:
        if not self._last or (self._last.done() and time.monotonic() - self._begun >= tuning.readiness_fresh):
            self._last, self._begun = asyncio.create_task(self._check()), time.monotonic()
        task = self._last
        await asyncio.wait([task], timeout=tuning.readiness_probe)
        return task.done() and task.result()


def add_probes(web: FastAPI, app: App, slack: Connection, queue: WorkQueue, metrics: Metrics) -> None:
    writes, slack_api = _Probe(queue.can_store), _Probe(slack.api_answers)

    @web.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @web.get("/readyz")
    async def readiness() -> Response:
        can_write, answers = await asyncio.gather(writes.passes(), slack_api.passes())
        parts = {"database": can_write, "slack": answers and await slack.is_connected()}
        return JSONResponse(parts, 200 if all(parts.values()) else 503)

    @web.get("/metrics")
    async def figures() -> Response:
        spend, backlog = await asyncio.to_thread(month_spend, app), await asyncio.to_thread(queue.backlog)
        metrics.set_questions(await asyncio.to_thread(questions_so_far, app.engine))
        oldest = max(backlog.oldest_message, slack.acknowledger.longest_wait())
        month = {"used": spend.used, "unconfirmed": spend.unconfirmed, "budget": spend.budget}
        return Response(metrics.exposition(backlog.length, oldest, **month), media_type=CONTENT_TYPE_LATEST)
