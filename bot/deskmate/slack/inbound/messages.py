"""The queued work: answer a message in its thread, or start a thread for a slash command."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from pydantic import BaseModel
from slack_sdk.webhook.async_client import AsyncWebhookClient

from deskmate.record import Crash, is_dm
from deskmate.routing.router import is_thanks
from deskmate.runtime.journal import Journal
from deskmate.slack.actions import Action, anyone, its_value
from deskmate.slack.api import SlackRefusedError, with_retries
from deskmate.slack.context import SlackContext
from deskmate.slack.features.handbook_editing import Editing, is_editing
from deskmate.slack.inbound.surroundings import Gathered, gather, read_message
from deskmate.slack.outbound.controls import ASK_ANYWAY
from deskmate.slack.outbound.mrkdwn import escape
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.payloads import Click, SlackMessage, SlashCommand
from deskmate.slack.threads import Threads
from deskmate.slack.turns import KEPT_CRASHING, Turns
from deskmate.store.transactions import retry_on_outage
from deskmate_tools.language import _, speaking
from deskmate_tools.text import shorten

log = logging.getLogger(__name__)


class Reaction(BaseModel):
    channel: str
    ts: str


class AskAnyway(BaseModel):
    click: Click


class Messages:
    def __init__(self, slack: SlackContext, turns: Turns) -> None:
        self._slack = slack
        self._turns = turns
        self._threads = Threads(slack.app.engine)
        self._editing = Editing(slack)
        slack.queue.handle(SlackMessage, self._answer, self._give_up)
        slack.queue.handle_delivery(SlashCommand, self._start_thread)
        slack.queue.handle_delivery(Reaction, self._react)
        slack.queue.handle_delivery(AskAnyway, self._ask_anyway)
        slack.actions.on(ASK_ANYWAY, do=self._on_ask_anyway, load=its_value, allow=anyone)  # It is only ever in a DM.

    async def _answer(self, message: SlackMessage, journal: Journal) -> None:
        try:
            with self._slack.workspace.in_language_of(message.user):
                await self._reply(message, Target(message.channel, message.thread_ts), journal)
        except Exception as error:
            log.exception("Run %s could not be answered", message.run_id)
            await self._give_up(message, Crash.of(error))

    async def _give_up(self, message: SlackMessage, cause: Crash = KEPT_CRASHING) -> None:
        if not message.uninvited:
            target = Target(message.channel, message.thread_ts)
            await self._turns.give_up(message.run_id, target, message.run_id, message.user, cause)

    async def _reply(self, message: SlackMessage, target: Target, journal: Journal) -> None:
        app = self._slack.app
        # A personal report comes before anything else that the message could be.
        editing = is_editing(message) and not await asyncio.to_thread(app.sensitivity.concern, message.text)
        if editing and await self._editing.handle(message, target):
            return
        if is_thanks(message.text):
            await self._slack.posts.queue(
                f"reaction:{message.channel}", Reaction(channel=message.channel, ts=message.ts)
            )
        elif request := await self._turns.admit(message, message.run_id, journal):
            if (
                message.has_files
                or message.forwarded
                or message.thread_ts != message.ts
                or "/archives/" in message.text
            ):
                with speaking(app.settings.language or request.asker.locale):
                    found = await journal.once(
                        f"{request.run_id}:surroundings", Gathered, lambda: gather(self._slack, message)
                    )
                request.surroundings = found.surroundings
                request.provenance |= found.provenance
            join = partial(self._join_thread, message) if message.uninvited else None
            await self._turns.take(message.run_id, target, request, journal, message=message, join_thread=join)

    async def _on_ask_anyway(self, action: Action, _value: str) -> None:
        click = action.click
        await self._slack.queue.deliver(f"again:{click.user}", AskAnyway(click=click), once_as=click.work_id)

    async def _ask_anyway(self, item: AskAnyway) -> None:
        """A message that was taken for a personal report is not kept, so it is read from Slack again."""
        click, message = item.click, None
        with suppress(SlackRefusedError):
            message = await read_message(self._slack, *click.value.split(":"))
        with self._slack.workspace.in_language_of(click.user):
            text = _("I can't find that message any more. Please send it again.")
            if message and message.user == click.user:
                message.not_a_report, text = True, _("Sorry about that. I'm answering it where you asked.")
                await self._slack.queue.put(message.work_id, message.thread, message)
        await self._slack.posts.update(click.channel, click.ts, text)

    async def _react(self, item: Reaction) -> None:
        with suppress(SlackRefusedError):
            await with_retries(
                lambda: self._slack.client.reactions_add(channel=item.channel, timestamp=item.ts, name="+1")
            )

    async def _join_thread(self, message: SlackMessage) -> None:
        await retry_on_outage(lambda: self._threads.addressed(message))

    async def _start_thread(self, command: SlashCommand) -> None:
        """A slash command has no message to reply under, so the bot posts one."""
        with self._slack.workspace.in_language_of(command.user):
            opening = _("{person} asked: {text}").format(
                person=f"<@{command.user}>", text=escape(shorten(command.goal, 300))
            )
            pointer = _("I can't post here, so I'm answering in our direct messages.")
        channel, outbox = command.channel, self._slack.outbox
        try:
            ts = await outbox.post(command.id, Target(channel), opening)
        except SlackRefusedError:
            channel = await self._slack.workspace.direct_channel(command.user)
            ts = await outbox.post(f"{command.id}:dm", Target(channel), opening)
            with suppress(SlackRefusedError):
                hook = AsyncWebhookClient(command.response_url, retry_handlers=[])
                await with_retries(lambda: hook.send(text=pointer, response_type="ephemeral"), patience=0)
        message = SlackMessage(
            channel=channel,
            ts=ts,
            thread_ts=ts,
            user=command.user,
            text=command.goal,
            # The bot can post in no one-to-one DM but its own.
            in_dm=is_dm(channel),
            domain=command.domain,
            call=command.call,
            opening=command.opening,
            provenance=command.provenance,
        )
        await self._join_thread(message)
        await self._slack.queue.put(message.work_id, message.thread, message)
