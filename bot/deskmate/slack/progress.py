"""The message that shows a run's steps as they happen."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from slack_sdk.web.async_client import AsyncWebClient

from deskmate.record import REPLY, Step
from deskmate.report import call_text
from deskmate.runs.turn import Watcher
from deskmate.slack.api import SlackRefusedError, patiently
from deskmate.slack.mrkdwn import escape
from deskmate.slack.outbox import Outbox, Target, section

log = logging.getLogger(__name__)

_WORKING = ":hourglass_flowing_sand: Working on it…"
_BETWEEN_UPDATES = 3.0
_BETWEEN_ANY_UPDATES = 1.25
"""All runs share Slack's allowance of 50 updates a minute."""
_STEPS_SHOWN = 6


class UpdatePace:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._next = 0.0

    async def wait(self) -> None:
        async with self._turn:
            await asyncio.sleep(self._next - time.monotonic())
            self._next = time.monotonic() + _BETWEEN_ANY_UPDATES


class Progress(Watcher):
    """A fault here never fails the run."""

    def __init__(self, client: AsyncWebClient, outbox: Outbox, pace: UpdatePace, key: str, target: Target) -> None:
        self._client = client
        self._outbox = outbox
        self._pace = pace
        self._key = key
        self._target = target
        self._ts: str | None = None
        self._steps: Sequence[Step] = ()
        self._changed = asyncio.Event()
        self._updater: asyncio.Task[None] | None = None

    async def started(self) -> None:
        with suppress(SlackRefusedError):
            self._ts = await self._outbox.post(self._key, self._target, _WORKING)
            self._updater = asyncio.create_task(self._keep_updated(self._ts))

    def stepped(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._changed.set()

    def freeze(self) -> None:
        if self._updater:
            self._updater.cancel()

    async def remove(self) -> None:
        if not (ts := self._ts):
            return
        try:
            await patiently(lambda: self._client.chat_delete(channel=self._target.channel, ts=ts), patience=600)
        except SlackRefusedError as refusal:
            if refusal.code != "message_not_found":
                log.warning("Slack would not delete a progress message: %s", refusal.code)
                await self._show(ts, "Finished.")

    async def _keep_updated(self, ts: str) -> None:
        while await self._changed.wait():
            await self._pace.wait()
            self._changed.clear()
            await self._show(ts, "\n".join([_WORKING, *map(_line, self._steps[-_STEPS_SHOWN:])]))
            await asyncio.sleep(_BETWEEN_UPDATES)

    async def _show(self, ts: str, text: str) -> None:
        with suppress(SlackRefusedError):
            await patiently(
                lambda: self._client.chat_update(channel=self._target.channel, ts=ts, text=text, blocks=[section(text)])
            )


def _line(step: Step) -> str:
    # In code marks, where Slack links nothing: an update cannot switch unfurling off.
    call = "checking the reply" if step.tool == REPLY else f"`{escape(call_text(step, 70).replace('`', ''))[:400]}`"
    return f"{step.n}. {call}" + ("" if step.outcome == "ok" else f" ({step.outcome})")
