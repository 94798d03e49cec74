"""The running bot: Slack, the queue and the HTTP listener."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from fastapi import FastAPI

from deskmate.app import App
from deskmate.errors import SetupError
from deskmate.jobs import Jobs
from deskmate.slack.connection import connect_slack
from deskmate.slack.workspace import Identity
from deskmate.work_queue import WorkQueue


class _Listener(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Whoever entered `serving` handles signals, so that the queue drains before the process ends."""
        yield


@asynccontextmanager
async def serving(app: App, identity: Identity) -> AsyncIterator[str]:
    """Yields the address that HTTP listens on."""
    web = FastAPI(openapi_url=None)

    @web.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    # Bound first: a second copy started by mistake must stop before it takes over the first one's runs.
    with _bind(app.settings.host, app.settings.port) as listening:
        queue = WorkQueue(app.engine.url)
        jobs = Jobs(app, queue)
        async with connect_slack(app, identity, queue, web):
            listener = _Listener(uvicorn.Config(web, log_config=None, access_log=False, lifespan="off"))
            task = asyncio.create_task(listener.serve([listening]))
            try:
                with jobs.scheduled():
                    yield f"http://{app.settings.host}:{listening.getsockname()[1]}"
            finally:
                listener.should_exit = True
                await task


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change DESKMATE_PORT or DESKMATE_HOST."
        ) from None
