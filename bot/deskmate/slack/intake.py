"""Bolt's listeners. Each decides whether a message is for the bot and stores it; only then is Slack acknowledged."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakValueDictionary

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from deskmate.app import App
from deskmate.routing.small_talk import is_question
from deskmate.runs.request import MAX_MESSAGE_LENGTH
from deskmate.slack.editing import CANCEL, CONFIRM
from deskmate.slack.incoming import Click, SlackMessage, SlashCommand, mentions, plain_text
from deskmate.slack.modals import CALLBACK, Modals
from deskmate.slack.threads import Threads
from deskmate.slack.workspace import Identity
from deskmate.work_queue import WorkQueue
from deskmate_domains.contract import Command

log = logging.getLogger(__name__)

_MEDIA = ("image/", "video/", "audio/")
"""A screenshot beside a question is no upload to the handbook."""
_WRITTEN_BY_A_PERSON = (None, "thread_broadcast", "file_share", "me_message")


class Intake:
    def __init__(self, app: App, identity: Identity, queue: WorkQueue, modals: Modals) -> None:
        self._modals = modals
        self._app = app
        self._bot_user = identity.bot_user
        self._queue = queue
        self._threads = Threads(app.engine)
        self._thread_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def bolt_app(self, client: AsyncWebClient) -> AsyncApp:
        secret = self._app.settings.slack_signing_secret
        bolt = AsyncApp(
            client=client,
            signing_secret=secret.get_secret_value() if secret else None,
            request_verification_enabled=secret is not None,
            # Bolt would otherwise acknowledge first, and a crash would lose the message.
            process_before_response=True,
            logger=logging.getLogger("slack_bolt"),
        )
        bolt.event("message")(self.on_message)
        bolt.event("app_mention")(self.on_message)
        for domain in self._app.domains.values():
            for command in domain.commands:
                bolt.command(f"/{command.name}")(self._command_listener(domain.name, command))
        for action in (CONFIRM, CANCEL):
            bolt.action(action)(self.on_click)
        bolt.view(CALLBACK)(self.on_form)
        bolt.error(_log_failure)
        return bolt

    async def on_message(self, body: dict[str, Any]) -> None:
        event = body["event"]
        from_a_bot = event.get("bot_id") or event.get("user") in (None, "USLACKBOT", self._bot_user)
        if from_a_bot or event.get("subtype") not in _WRITTEN_BY_A_PERSON:
            return
        raw = event.get("text") or ""
        message = SlackMessage(
            channel=event["channel"],
            ts=event["ts"],
            thread_ts=event.get("thread_ts") or event["ts"],
            user=event["user"],
            text=self._bounded(raw),
            user_team=event.get("user_team"),
            in_dm=event.get("channel_type") == "im" or event["channel"].startswith("D"),
            files=[file["id"] for file in event.get("files", []) if not file.get("mimetype", "").startswith(_MEDIA)],
            groups=sorted(name.partition("^")[2] for name in mentions(raw) if "^" in name),
            shared=body.get("is_ext_shared_channel"),
        )
        mentioned = mentions(raw) | ({f"@{self._bot_user}"} if event["type"] == "app_mention" else set())
        # Events are handled concurrently. The lock keeps those of one thread in order.
        async with self._thread_locks.setdefault(message.thread, asyncio.Lock()):
            if accepted := await asyncio.to_thread(self._accept, message, mentioned):
                await self._queue.put(accepted.work_id, accepted.thread, accepted)

    async def on_click(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        [action] = body["actions"]
        click = Click(
            action=action["action_id"],
            value=action["value"],
            user=body["user"]["id"],
            channel=body["channel"]["id"],
            ts=body["message"]["ts"],
        )
        await self._queue.put(click.work_id, "handbook", click)
        await ack()

    async def on_form(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        await ack(**await self._modals.submit(body))

    def _accept(self, message: SlackMessage, mentioned: set[str]) -> SlackMessage | None:
        if message.in_dm:
            return message
        if f"@{self._bot_user}" in mentioned:
            self._threads.addressed(message)
            return message
        if message.thread_ts != message.ts:
            return message if self._threads.overheard(message) and not mentioned else None
        # Without a model there can be no checked answer, and the bot would always stay silent.
        opted_in = self._app.settings.channel(message.channel).answer_unmentioned and self._app.provider
        if opted_in and not any(name.startswith("@") for name in mentioned) and is_question(message.text):
            self._threads.addressed(message, listening=False)
            return message.model_copy(update={"uninvited": True})
        return None

    def _command_listener(self, domain: str, command: Command) -> Callable[..., Awaitable[None]]:
        async def on_command(ack: AsyncAck, body: dict[str, Any]) -> None:
            text = self._bounded(body.get("text") or "")
            if text.lower() in command.forms:
                await ack(await self._modals.open(f"{command.name} {text.lower()}", body))
                return
            if text.lower() in ("", "help") or len(text) > MAX_MESSAGE_LENGTH // 4:
                await ack(f"{command.description}. Try `/{command.name} {command.usage}`.")
                return
            item = SlashCommand(
                id=f"command:{body['trigger_id']}",
                channel=body["channel_id"],
                user=body["user_id"],
                domain=domain,
                goal=command.goal.format(text=text),
                response_url=body["response_url"],
            )
            await self._queue.put(item.id, item.id, item)
            await ack()

        return on_command

    def _bounded(self, raw: str) -> str:
        """One character past the limit is enough for the turn to refuse it."""
        return plain_text(raw, self._bot_user)[: MAX_MESSAGE_LENGTH + 1]


async def _log_failure(error: Exception) -> None:
    # Slack gets no acknowledgement, so it sends the event again.
    log.error("An event could not be stored (%s)", type(error).__name__)
