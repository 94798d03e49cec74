"""The message that shows a run's steps as they happen, and its Stop button."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from sqlmodel import Session, col, select

from deskmate.record import REPLY, Step
from deskmate.report import call_text
from deskmate.runs.turn import Watcher
from deskmate.slack.actions import Action, RefusedActionError, its_value
from deskmate.slack.api import SlackRefusedError, with_retries
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound.blocks import Block, button, row
from deskmate.slack.outbound.controls import STOP
from deskmate.slack.outbound.mrkdwn import escape
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.outbound.posts import update_message
from deskmate.store.tables import StopRow
from deskmate.store.transactions import DATABASE_ERRORS
from deskmate.tuning import tuning
from deskmate_tools.language import N_, _
from deskmate_tools.sql import upsert

log = logging.getLogger(__name__)

_WORKING = N_(":hourglass_flowing_sand: Working on it…")
_MOST_AT_ONCE = 8
"""Each one costs a post and a deletion, which in a burst the answers need."""
_STEPS_SHOWN = 6


async def _is_its_asker(action: Action, value: str) -> None:
    if action.user != value.rpartition(":")[2]:
        raise RefusedActionError(_("Only the person who asked can stop this."))


class ProgressRegistry:
    """What all progress messages share: Slack's allowances, and the news of a click on Stop."""

    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        self._turn = asyncio.Lock()
        self._next = 0.0
        self.has_plans = True
        self.room = asyncio.Semaphore(_MOST_AT_ONCE)
        self.running: dict[str, asyncio.Event] = {}
        slack.actions.on(STOP, do=self._on_stop, load=its_value, allow=_is_its_asker)

    async def wait_for_an_update(self) -> None:
        async with self._turn:
            await asyncio.sleep(self._next - time.monotonic())
            self._next = time.monotonic() + tuning.between_any_updates

    async def listen_for_stops(self) -> None:
        """For those that were clicked before a restart, or that reached another replica."""
        while True:
            await asyncio.sleep(1)
            with suppress(*DATABASE_ERRORS):
                for key in await asyncio.to_thread(self._stopped, list(self.running)) if self.running else ():
                    self._stop(key)

    async def _on_stop(self, _action: Action, value: str) -> None:
        await self.stop(value.rpartition(":")[0])

    async def stop(self, key: str) -> None:
        """Stops a run, on whichever replica it is, or will be."""
        await asyncio.to_thread(self._store, key)
        self._stop(key)

    def _stop(self, key: str) -> None:
        if event := self.running.get(key):
            event.set()

    def _store(self, key: str) -> None:
        engine = self._slack.app.engine
        with engine.begin() as connection:
            stop = upsert(engine, StopRow).values(run_id=key, created_at=datetime.now(UTC))
            connection.execute(stop.on_conflict_do_nothing())

    def _stopped(self, keys: list[str]) -> Sequence[str]:
        with Session(self._slack.app.engine) as session:
            return session.exec(select(StopRow.run_id).where(col(StopRow.run_id).in_(keys))).all()


class Progress(Watcher):
    """One run's progress message. A fault here never fails the run, and no answer waits in line behind it."""

    def __init__(self, slack: SlackContext, registry: ProgressRegistry, key: str, target: Target, asker: str) -> None:
        self._slack = slack
        self._registry = registry
        self._key = key
        self._target = target
        self._asker = asker
        self._ts: str | None = None
        self._steps: Sequence[Step] = ()
        self._changed = asyncio.Event()
        self._posting = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self.stop = asyncio.Event()

    async def started(self) -> None:
        if not self._task and self.stop:
            self._registry.running[self._key] = self.stop
            self._task = asyncio.create_task(self._show_progress())
            await asyncio.sleep(0)

    def stepped(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._changed.set()

    async def freeze(self) -> None:
        self._registry.running.pop(self._key, None)
        async with self._posting:
            if self._task:
                self._task.cancel()

    async def _show_progress(self) -> None:
        outbox, channel = self._slack.outbox, self._target.channel
        stop_button = row([button(STOP, _("Stop"), f"{self._key}:{self._asker}")])
        if len(self._registry.running) > _MOST_AT_ONCE:
            await asyncio.sleep(tuning.progress_when_crowded)
        async with self._registry.room:
            while not self._ts:
                if not outbox.is_busy(channel):
                    async with self._posting:
                        with suppress(SlackRefusedError):
                            self._ts = await outbox.post(
                                f"{self._key}:progress", self._target, _(_WORKING), actions=stop_button, patience=0
                            )
                await asyncio.sleep(0 if self._ts else tuning.between_updates)
            while await self._changed.wait():
                await self._registry.wait_for_an_update()
                self._changed.clear()
                text = "\n".join([_(_WORKING), *map(_line, self._steps[-_STEPS_SHOWN:])])
                if not await self._show_as_a_plan(self._ts, text, stop_button):
                    await update_message(self._slack.client, channel, self._ts, text, stop_button)
                await asyncio.sleep(tuning.between_updates)

    async def _show_as_a_plan(self, ts: str, text: str, stop_button: Block) -> bool:
        """False where the workspace refuses that block."""
        if self._registry.has_plans:
            blocks, client = [plan_block(self._steps[-_STEPS_SHOWN:]), stop_button], self._slack.client
            try:
                update = partial(client.chat_update, channel=self._target.channel, ts=ts, text=text, blocks=blocks)
                await with_retries(update, patience=tuning.passing_post_patience)
            except SlackRefusedError as refusal:
                self._registry.has_plans = "block" not in refusal.code
        return self._registry.has_plans


def plan_block(steps: Sequence[Step]) -> Block:
    """Its titles are plain text, so nothing in a call's arguments becomes a link."""
    tasks = [
        {"task_id": str(step.n), "title": _title(step), "status": "complete" if step.outcome == "ok" else "error"}
        for step in steps
    ]
    going_on = {"task_id": "next", "title": "…", "status": "in_progress"}
    return {"type": "plan", "title": _(_WORKING).partition(" ")[2], "tasks": [*tasks, going_on]}


def _title(step: Step) -> str:
    return (
        _("checking the {agent} agent's reply").format(agent=step.agent) if step.tool == REPLY else call_text(step, 70)
    )


async def remove_progress(slack: SlackContext, key: str, target: Target, patience: float) -> bool:
    """Deletes the progress message of this reply, if it has one. False if that is worth another try."""
    ts = None
    try:
        # One from before a crash, or whose post got no reply, has to be looked for.
        if ts := await slack.outbox.find(f"{key}:progress", target):
            await with_retries(lambda: slack.client.chat_delete(channel=target.channel, ts=ts), patience=patience)
    except SlackRefusedError as refusal:
        if refusal.code == "message_not_found":
            return True
        if ts and patience:
            log.warning("Slack would not delete a progress message: %s", refusal.code)
            await update_message(slack.client, target.channel, ts, _("Finished."))
        return False
    return True


def _line(step: Step) -> str:
    # In code marks, where Slack links nothing: an update cannot switch unfurling off.
    call = f"`{escape(call_text(step, 70).replace('`', ''))[:400]}`"
    what = _("checking the {agent} agent's reply").format(agent=escape(step.agent)) if step.tool == REPLY else call
    return f"{'    ' * step.depth}{step.n}. {what}" + ("" if step.outcome == "ok" else f" ({step.outcome})")
