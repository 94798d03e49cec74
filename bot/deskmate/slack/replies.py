"""The queued work: answer a message in its thread, or start a thread for a slash command."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from deskmate import report
from deskmate.app import App
from deskmate.record import RunRecord
from deskmate.registry import NO_DOMAIN
from deskmate.routing.small_talk import is_thanks
from deskmate.runs.journal import Journal
from deskmate.runs.request import Request
from deskmate.runs.turn import take_turn
from deskmate.slack.api import SlackRefusedError, patiently
from deskmate.slack.editing import Editing, is_editing
from deskmate.slack.incoming import Click, SlackMessage, SlashCommand
from deskmate.slack.mrkdwn import code_block, escape, to_mrkdwn
from deskmate.slack.outbox import Outbox, Target, section
from deskmate.slack.progress import Progress, UpdatePace
from deskmate.slack.splitting import split
from deskmate.slack.threads import Threads
from deskmate.slack.workspace import Workspace
from deskmate.work_queue import WorkQueue
from deskmate_tools.text import shorten

log = logging.getLogger(__name__)

_STAFF_ONLY = "I can only help this organisation's own staff."
_BROKEN = "Something went wrong on my side, so I have no answer. Please ask again."


class _Admission(BaseModel):
    request: Request | None = None
    refusal: str = ""


class _Sent(BaseModel):
    pass


class Replies:
    def __init__(self, app: App, client: AsyncWebClient, workspace: Workspace, queue: WorkQueue) -> None:
        self._app = app
        self._client = client
        self._queue = queue
        self._workspace = workspace
        self._outbox = Outbox(client, app.engine)
        self._threads = Threads(app.engine)
        self._pace = UpdatePace()
        self._editing = Editing(app, client, self._workspace, self._outbox)

    async def click(self, click: Click, _journal: Journal) -> None:
        await self._editing.decide(click)

    async def answer(self, message: SlackMessage, journal: Journal) -> None:
        target = Target(message.channel, message.thread_ts)
        progress = Progress(self._client, self._outbox, self._pace, f"{message.run_id}:progress", target)
        record = None
        try:
            record = await self._reply(message, target, journal, progress)
        except SlackRefusedError as refusal:
            log.error("Slack refused the answer of run %s: %s", message.run_id, refusal.code)
        except Exception:
            log.exception("Run %s could not be answered", message.run_id)
            if not message.uninvited:
                with suppress(SlackRefusedError):
                    await self._outbox.post(f"{message.run_id}:broken", target, _BROKEN)
        finally:
            progress.freeze()
        await progress.remove()
        if record:
            await self._attach_log(record, target)

    async def _reply(
        self, message: SlackMessage, target: Target, journal: Journal, progress: Progress
    ) -> RunRecord | None:
        """Returns the run whose log is due, if there is one."""
        if is_editing(message) and await self._editing.handle(message, target):
            return None
        if is_thanks(message.text):
            with suppress(SlackRefusedError):
                await patiently(
                    lambda: self._client.reactions_add(channel=message.channel, timestamp=message.ts, name="+1")
                )
            return None
        key = f"{message.run_id}:answer"
        admission = await journal.once("admit", _Admission, lambda: self._admit(message))
        if not admission.request:
            if not message.uninvited:
                await self._outbox.post(key, target, admission.refusal)
            return None

        record = await take_turn(self._app, admission.request, journal, None if message.uninvited else progress)
        progress.freeze()
        if record.concern:
            private = target if message.in_dm else Target(await self._workspace.direct_channel(message.user))
            await self._outbox.post_long(key, private, to_mrkdwn(record.answer))
            return None
        ran = record.domain != NO_DOMAIN or record.model_calls > 0
        if message.uninvited:
            if record.status != "answered" or record.domain == NO_DOMAIN:
                return None
            await asyncio.to_thread(self._threads.addressed, message)
        footer = escape(report.footer(record)) if ran else ""
        await self._outbox.post_long(key, target, to_mrkdwn(report.answer_markdown(record)), footer)
        if note := record.private_note:
            await journal.once("whisper", _Sent, lambda: self._whisper(message, note))
        return record if ran else None

    async def _whisper(self, message: SlackMessage, markdown: str) -> _Sent:
        text = split(to_mrkdwn(markdown))[0]
        with suppress(SlackRefusedError):
            await patiently(
                lambda: self._client.chat_postEphemeral(
                    channel=message.channel,
                    user=message.user,
                    thread_ts=message.thread_ts,
                    text=text,
                    blocks=[section(text)],
                )
            )
        return _Sent()

    async def _admit(self, message: SlackMessage) -> _Admission:
        try:
            asker, outsiders = await asyncio.gather(
                self._workspace.colleague(message.user, message.user_team),
                self._workspace.outsiders_can_read(message),
            )
        except SlackRefusedError as refusal:
            return _Admission(
                refusal=f"Slack would not tell me who you are ({escape(refusal.code)}). Please ask again."
            )
        if asker is None or (outsiders and message.uninvited):
            return _Admission(refusal=_STAFF_ONLY)
        if message.in_dm:
            index = await asyncio.to_thread(self._app.handbook.index)
            asker.groups = await self._workspace.groups_of(message.user, index.groups)
        request = Request(
            run_id=message.run_id,
            text=message.text,
            thread=message.thread,
            channel=message.channel,
            asker=asker,
            private=message.in_dm,
            sent_at=datetime.fromtimestamp(float(message.ts), UTC),
            outsiders_can_read=outsiders,
            borrows_context=message.in_dm,
            domain=message.domain,
        )
        return _Admission(request=request)

    async def _attach_log(self, record: RunRecord, target: Target) -> None:
        text = report.step_log(record)
        try:
            await self._outbox.upload(f"{record.run_id}:log", target, report.log_name(record), "Step log", text)
        except SlackRefusedError as refusal:
            log.info("The log of run %s goes in a message: the upload failed (%s)", record.run_id, refusal.code)
            await self._outbox.post_long(f"{record.run_id}:log-text", target, f"*Step log*\n{code_block(text)}")

    async def start_thread(self, command: SlashCommand, _journal: Journal) -> None:
        """A slash command has no message to reply under, so the bot posts one."""
        opening = f"<@{command.user}> asked: {escape(shorten(command.goal, 300))}"
        channel = command.channel
        try:
            ts = await self._outbox.post(command.id, Target(channel), opening)
        except SlackRefusedError:
            channel = await self._workspace.direct_channel(command.user)
            ts = await self._outbox.post(f"{command.id}:dm", Target(channel), opening)
            pointer = "I can't post here, so I'm answering in our direct messages."
            with suppress(SlackRefusedError):
                hook = AsyncWebhookClient(command.response_url, retry_handlers=[])
                await patiently(lambda: hook.send(text=pointer, response_type="ephemeral"), patience=0)
        message = SlackMessage(
            channel=channel,
            ts=ts,
            thread_ts=ts,
            user=command.user,
            text=command.goal,
            # The bot can post in no one-to-one DM but its own.
            in_dm=channel.startswith("D"),
            domain=command.domain,
        )
        await asyncio.to_thread(self._threads.addressed, message)
        await self._queue.put(message.work_id, message.thread, message)
