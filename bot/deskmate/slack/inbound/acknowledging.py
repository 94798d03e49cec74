"""Stands between Slack and Bolt, so that every payload can be stored and is acknowledged in time.

SQLite has one writer, and `erase` can be that writer for half a minute. A payload whose listener is
still waiting is then written to a file of its own and acknowledged. The next start reads any file that is left.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from sqlalchemy import Engine

from deskmate.errors import SetupError
from deskmate.runtime.inbox import HeldFiles
from deskmate.tuning import tuning
from deskmate_tools.text import storable

_SLACKS_RETRIES = (1, 60, 300)
_FIRST_EVENT = {"type": "event_callback", "event": {"type": "deskmate_started"}}
_VERIFIED = "deskmate_verified"


class Acknowledger(AsyncApp):
    def __init__(self, engine: Engine, **options: Any) -> None:
        super().__init__(**options)
        self._files = HeldFiles(engine)
        self._dispatch = super().async_dispatch
        self._held: dict[asyncio.Task[None], float] = {}
        self.use(_accept)

    async def resume(self) -> None:
        # Bolt asks Slack who it is at its first event. If Slack is down then, it acknowledges that event and drops it.
        for pause in (0, 1, 2, 4, 8):
            await asyncio.sleep(pause)
            await self._dispatch(request := _trusted(_FIRST_EVENT))
            if request.context.get(_VERIFIED):
                break
        else:
            raise SetupError("Slack's API does not answer. Try again in a moment.")
        for file, body in await asyncio.to_thread(self._files.left):
            self._hold(file, body, asyncio.create_task(self._dispatch(_trusted(body))))

    def longest_wait(self) -> float:
        """In seconds, of the payloads that have been acknowledged and not yet stored."""
        return time.time() - min(self._held.values(), default=time.time())

    async def async_dispatch(self, req: AsyncBoltRequest) -> BoltResponse:
        if not self._files.needed:
            return await self._dispatch(req)
        came, handling = time.time(), asyncio.create_task(self._dispatch(req))
        is_form = req.body.get("type") == "view_submission"
        await asyncio.wait([handling], timeout=tuning.early_ack_of_a_form if is_form else tuning.early_ack)
        if handling.done() or not req.context.get(_VERIFIED):
            return await handling
        try:
            file = await asyncio.to_thread(self._files.write, came, req.body)
        except OSError:  # With no acknowledgement, Slack sends it again.
            return await handling
        self._hold(file, req.body, handling)
        return BoltResponse(status=200, body="")

    def _hold(self, file: Path, body: dict[str, Any], handling: Awaitable[BoltResponse]) -> None:
        task = asyncio.create_task(self._see_through(file, body, handling))
        self._held[task] = HeldFiles.came_at(file)
        task.add_done_callback(self._held.pop)

    async def _see_through(self, file: Path, body: dict[str, Any], handling: Awaitable[BoltResponse]) -> None:
        """Slack will not send it again, so a listener that fails is tried again here."""
        response = await handling
        for pause in _SLACKS_RETRIES:
            if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                await asyncio.sleep(pause)
                response = await self._dispatch(_trusted(body))
        await asyncio.to_thread(file.unlink, missing_ok=True)


async def _accept(request: AsyncBoltRequest, next_: Callable[[], Awaitable[None]]) -> BoltResponse | None:
    """It runs after Bolt has checked the signature."""
    request.context[_VERIFIED] = True
    if request.body == _FIRST_EVENT:
        return BoltResponse(status=200)
    request.body.update(storable(request.body))
    await next_()
    return None


def _trusted(body: dict[str, Any]) -> AsyncBoltRequest:
    return AsyncBoltRequest(body=body, mode="socket_mode")
