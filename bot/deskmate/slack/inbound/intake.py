"""Bolt's listeners. Each decides whether a message is for the bot and stores it; only then is Slack acknowledged."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakValueDictionary

from pydantic import BaseModel
from slack_bolt.async_app import AsyncAck

from deskmate.routing.router import is_only_emoji, is_question, is_thanks
from deskmate.runs.request import MAX_MESSAGE_LENGTH
from deskmate.runtime.journal import Journal
from deskmate.slack.context import Listener, SlackContext
from deskmate.slack.features.forms import Forms
from deskmate.slack.inbound.acknowledging import Acknowledger
from deskmate.slack.inbound.changes import Changes
from deskmate.slack.manifest import GROUP_EVENTS
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.payloads import SlackMessage, SlashCommand, bounded, is_from_a_person, mentions, plain_text
from deskmate.slack.progress import ProgressRegistry
from deskmate.slack.referrals import SlackReferrals
from deskmate.slack.threads import Threads
from deskmate.store.revisions import USER_GROUPS, WITHDRAWN, last_change, note_change
from deskmate_domains.contract import Command
from deskmate_tools.language import _

_WINDOW = 60


class FloodGate:
    def __init__(self, per_minute: int) -> None:
        self._most = per_minute
        self._recent: dict[str, dict[str, tuple[float, bool]]] = {}
        self._swept = time.monotonic()

    @property
    def refusal(self) -> str:
        text = _("That is more than {number} messages in a minute, so I skipped this one. Please wait a little.")
        return text.format(number=self._most)

    def admits(self, user_id: str, work_id: str) -> bool:
        """Every copy of a message gets the same verdict, and counts once."""
        now = time.monotonic()
        if now - self._swept > _WINDOW:
            self._recent = {user: seen for user, seen in self._recent.items() if _live(seen, now)}
            self._swept = now
        seen = self._recent[user_id] = _live(self._recent.get(user_id, {}), now)
        has_room = sum(admitted for _when, admitted in seen.values()) < self._most
        return seen.setdefault(work_id, (now, has_room))[1]


def _live(seen: dict[str, tuple[float, bool]], now: float) -> dict[str, tuple[float, bool]]:
    return {work_id: entry for work_id, entry in seen.items() if now - entry[0] < _WINDOW}


log = logging.getLogger(__name__)


class Flooded(BaseModel):
    message: SlackMessage


class Intake:
    def __init__(self, slack: SlackContext, registry: ProgressRegistry, referrals: SlackReferrals) -> None:
        self._slack = slack
        self._forms = Forms(slack)
        self._referrals = referrals
        self._changes = Changes(slack, registry)
        self._app = slack.app
        self._bot_user = slack.workspace.bot_user
        self._queue = slack.queue
        self._threads = Threads(slack.app.engine)
        self._gate = FloodGate(slack.app.settings.messages_per_minute)
        slack.queue.handle(Flooded, self._refuse)
        slack.on_event.update(dict.fromkeys(GROUP_EVENTS, self._on_group_change))
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def bolt_app(self) -> Acknowledger:
        secret = self._app.settings.slack_signing_secret
        os.environ.pop("SLACK_CLIENT_SECRET", None)  # With it, Bolt would switch to OAuth and ignore the bot's token.
        bolt = Acknowledger(
            self._app.engine,
            client=self._slack.client,
            signing_secret=secret.get_secret_value() if secret else None,
            request_verification_enabled=secret is not None,
            # Bolt would otherwise acknowledge first, and a crash would lose the message.
            process_before_response=True,
            logger=logging.getLogger("slack_bolt"),
        )
        bolt.event("message")(self.on_message)
        bolt.event("app_mention")(self.on_message)
        for domain in self._app.installed.values():
            for command in domain.commands:
                bolt.command(f"/{command.name}")(self._command_listener(domain.name, command))
        for name, listener in self._slack.on_event.items():
            bolt.event(name)(_on_event(listener))
        for listen in (bolt.action, bolt.view, bolt.shortcut):
            listen(re.compile(""))(self._on_action)
        bolt.error(_log_failure)
        return bolt

    async def _on_action(self, ack: AsyncAck, body: dict[str, Any]) -> None:
        await ack(**(await self._slack.actions.dispatch(body) or {}))

    async def on_message(self, body: dict[str, Any]) -> None:
        event, subtype = body["event"], body["event"].get("subtype")
        channel, changed = event["channel"], event.get("message", {})
        # A deleted message that has replies stays behind as a tombstone.
        if subtype == "message_deleted" or changed.get("subtype") == "tombstone":
            if event.get("previous_message", {}).get("user") != self._bot_user:
                await self._changes.supersede(f"{event.get('deleted_ts') or changed['ts']}:{channel}", WITHDRAWN)
            return
        if subtype == "message_changed":
            if not changed.get("edited") or changed.get("text") == event.get("previous_message", {}).get("text"):
                return  # Slack also reports a link's preview, and a new reply, as a change.
            event = changed
        if not is_from_a_person(event, self._bot_user):
            return
        message = SlackMessage.of(event, channel, self._bot_user)
        message.shared = body.get("is_ext_shared_channel")
        # Events are handled concurrently. The lock keeps those of one thread, or of one DM, in order.
        async with self._locks.setdefault(channel if message.in_dm else message.thread, asyncio.Lock()):
            if accepted := await self._accept(message, mentions(event.get("text") or "")):
                await self._queue_up(accepted)

    async def _queue_up(self, message: SlackMessage) -> None:
        if not self._gate.admits(message.user, message.work_id):
            if not message.uninvited:
                # One lane for all of them, so that a flood takes up one worker.
                flooded = Flooded(message=message.model_copy(update={"text": "", "forwarded": []}))
                await self._queue.put_soon(message.work_id, f"flood:{message.user}", flooded)
            return
        message, earlier = await self._changes.joined(message)
        await self._queue.put_soon(message.work_id, message.thread, message)
        # Only now, so that no crash can leave neither of them to be answered.
        if earlier:
            await self._changes.supersede(earlier.subject, WITHDRAWN)
        if message.revision:
            await self._changes.supersede(message.subject, message.revision)

    async def _on_group_change(self, _body: dict[str, Any]) -> None:
        engine = self._app.engine
        # Later than the last, whatever this replica's clock says.
        now = max(time.time(), await asyncio.to_thread(last_change, engine, USER_GROUPS) + 0.001)
        await asyncio.to_thread(note_change, engine, USER_GROUPS, now)

    async def _refuse(self, item: Flooded, _journal: Journal) -> None:
        message = item.message
        self._slack.metrics.floods.inc()
        with self._slack.workspace.in_language_of(message.user):
            refusal = self._gate.refusal
        if message.in_dm:
            target = Target(message.channel, message.thread_ts)
            await self._slack.posts.post(f"{message.run_id}:answer", target, refusal)
        else:  # A post would use up the channel's allowance, which the others' answers need.
            target = Target(message.channel, None if message.thread_ts == message.ts else message.thread_ts)
            await self._slack.posts.ephemeral(target, message.user, refusal)

    async def _accept(self, message: SlackMessage, mentioned: set[str]) -> SlackMessage | None:
        """The message, if it is for the bot."""
        if await self._referrals.confidential.takes(message):
            return None
        if message.revision and not await self._changes.wants_edit(message):
            return None
        if message.revision and not message.mentions_the_bot:
            unasked = not message.in_dm and message.thread_ts == message.ts
            return message.model_copy(update={"uninvited": unasked})
        if message.by_an_app and not (message.in_dm or message.mentions_the_bot):
            return None
        if not message.mentions_the_bot and await self._referrals.talk.takes(message):
            return None
        if await self._referrals.talk.offers_to_send_files(message) and not message.text:
            return None
        if message.in_dm:
            return message
        if message.mentions_the_bot:
            await self._threads.addressed(message)
            return message
        if message.thread_ts != message.ts:
            is_aside = mentioned or (is_only_emoji(message.text) and not (is_thanks(message.text) or message.has_files))
            return message if await self._threads.overheard(message) and not is_aside else None
        # Without a model there can be no checked answer, and the bot would always stay silent.
        opted_in = self._app.settings.channel(message.channel).answer_unmentioned and self._app.provider
        if opted_in and not any(name.startswith("@") for name in mentioned) and is_question(message.text):
            await self._threads.addressed(message, listening=False)
            return message.model_copy(update={"uninvited": True})
        return None

    def _command_listener(self, domain: str, command: Command) -> Callable[..., Awaitable[None]]:
        async def in_their_language(ack: AsyncAck, body: dict[str, Any]) -> None:
            with self._slack.workspace.in_language_of(body["user_id"]):
                await on_command(ack, body)

        async def on_command(ack: AsyncAck, body: dict[str, Any]) -> None:
            text = bounded(plain_text(body.get("text") or "", self._bot_user))
            if domain not in self._app.domains:  # The app's manifest may still have its command.
                await ack(_("That is switched off here."))
                return
            if text.lower() in command.forms:
                await ack(await self._forms.open(f"{command.name} {text.lower()}", body))
                return
            if text.lower() in ("", "help") or len(text) > MAX_MESSAGE_LENGTH // 4:
                await ack(
                    _("{purpose}. Try `{example}`.").format(
                        purpose=_(command.description), example=f"/{command.name} {command.usage}"
                    )
                )
                return
            if not self._gate.admits(body["user_id"], body["trigger_id"]):
                await ack(self._gate.refusal)
                return
            item = SlashCommand(
                id=f"command:{body['trigger_id']}",
                channel=body["channel_id"],
                user=body["user_id"],
                domain=domain,
                goal=command.goal.format(text=text),
                response_url=body["response_url"],
            )
            await self._queue.deliver(item.id, item, once_as=item.id)
            await ack()

        return in_their_language


def _on_event(listener: Listener) -> Callable[..., Awaitable[None]]:
    """Bolt passes a listener what its parameters are named after."""

    async def on_payload(body: dict[str, Any]) -> None:
        await listener(body)

    return on_payload


async def _log_failure(error: Exception) -> None:
    # Slack gets no acknowledgement, so it sends the event again.
    log.error("An event could not be stored (%s)", type(error).__name__)
