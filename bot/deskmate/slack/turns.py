"""Takes a turn for Slack: admits the message, runs it with a progress message, and queues its delivery."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from deskmate.ids import derived_id
from deskmate.record import Crash, RunRecord
from deskmate.registry import NO_DOMAIN
from deskmate.runs.referrals import Sender
from deskmate.runs.request import Access, Message, Request
from deskmate.runs.turn import give_up, take_turn
from deskmate.runtime.journal import Journal
from deskmate.slack.api import OUTAGE_SECONDS, SlackRefusedError
from deskmate.slack.context import SlackContext
from deskmate.slack.delivery import Answer, LeftProgress
from deskmate.slack.outbound.blocks import section
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.outbound.posts import Ephemeral
from deskmate.slack.payloads import SlackMessage
from deskmate.slack.progress import Progress, ProgressRegistry
from deskmate.slack.workspace import GROUP_SECONDS, unidentified
from deskmate.store.revisions import last_change
from deskmate.store.transactions import retry_in_thread
from deskmate.tuning import tuning
from deskmate_domains.contract import Asker
from deskmate_tools.language import N_, _, speaking

log = logging.getLogger(__name__)

KEPT_CRASHING = Crash(kind="The process went down three times while it ran")
_STAFF_ONLY = N_("I can only help this organisation's own staff.")
_WITHOUT_WORDS: dict[str, Any] = {"text": "", "forwarded": [], "media": [], "call": None, "opening": []}
_LOOK_BACK = 10
_LOGGED = {"run_id", "domain", "status", "stop_reason", "model_calls", "cost_usd", "seconds"}


class Admission(BaseModel):
    """A message as a request, or why it is refused. With neither, it has been answered, or taken back."""

    request: Request | None = None
    refusal: str = ""


class Turns:
    def __init__(self, slack: SlackContext, registry: ProgressRegistry, sender: Sender) -> None:
        self._slack = slack
        self._app = slack.app
        self._registry = registry
        self._sender = sender

    async def admit(self, message: SlackMessage, run_id: str, journal: Journal) -> Request | None:
        """The message as a request. A refusal is posted here."""
        admission = await journal.once(f"{run_id}:admit", Admission, lambda: self._admit(message, run_id))
        if admission.refusal and not message.uninvited:
            await self._slack.posts.post(
                f"{run_id}:answer", Target(message.channel, message.thread_ts), admission.refusal
            )
        return admission.request

    async def take(
        self,
        key: str,
        target: Target,
        request: Request,
        journal: Journal,
        *,
        message: SlackMessage | None = None,
        join_thread: Callable[[], Awaitable[None]] | None = None,
    ) -> RunRecord:
        """`key` names this reply's posts. `join_thread` comes with a question that nobody put to the bot.

        The queued work is not done until the delivery is queued, so no crash can separate that from the record.
        """
        progress = Progress(self._slack, self._registry, key, target, request.asker.id)
        try:
            record = await take_turn(self._app, request, journal, None if join_thread else progress, self._sender)
        except Exception as error:
            log.exception("Run %s could not go on", request.run_id)
            record = await retry_in_thread(give_up, self._app, request, Crash.of(error))
        finally:
            await progress.freeze()
        first = await self._slack.run(key) if key == record.handed_from else None
        for ended in filter(None, [first, record]):
            self._slack.metrics.count(ended)
            facts = ended.model_dump(include=_LOGGED) | {"steps": len(ended.steps)}
            log.info("Run %s ended: %s", ended.run_id, ended.status, extra={"fields": facts})
        worth_saying = record.status == "answered" and record.domain != NO_DOMAIN
        if join_thread and worth_saying:
            await join_thread()  # First, because a follow-up can come as soon as the answer shows.
        if message and not join_thread and await retry_in_thread(self._repeats_a_refusal, record):
            await self._remind_of_the_cap(key, target, record)
        elif record.concern or worth_saying or not join_thread:
            await self._slack.posts.queue(
                target.lane,
                Answer(
                    key=key,
                    target=target,
                    record=record,
                    handed_over=first,
                    trigger=request.trigger if record.moved_to_dm else Message(),
                    question=message and message.model_copy(update=_WITHOUT_WORDS),
                ),
            )
        return record

    async def give_up(self, key: str, target: Target, run_id: str, user_id: str, cause: Crash = KEPT_CRASHING) -> None:
        """Posts a failure under the same keys, so that an answer which did get out is not followed by a second."""
        asker = Asker(id=user_id, name="")
        request = Request(
            run_id=run_id, text="", thread=target.lane, channel=target.channel, asker=asker, private=False
        )
        record = await retry_in_thread(give_up, self._app, request, cause)
        await self._slack.posts.queue(target.lane, Answer(key=key, target=target, record=record))

    def _repeats_a_refusal(self, record: RunRecord) -> bool:
        """Whether the thread's cap refused this message, and has already refused one under the same limits."""
        return _refused_by_the_cap(record) and any(
            _refused_by_the_cap(earlier) and earlier.run_id != record.run_id and earlier.limits == record.limits
            for earlier in list(self._app.runs.newest(_LOOK_BACK, record.thread))
        )

    async def _remind_of_the_cap(self, key: str, target: Target, record: RunRecord) -> None:
        """For their eyes only, and not at every message."""
        with speaking(record.language):
            text = _("This thread has reached its limit, so I can't answer here. Start a new thread to go on.")
        lane, period = f"ephemeral:{record.user}", int(record.started_at.timestamp()) // tuning.between_cap_reminders
        reminder = Ephemeral(target=target, user=record.user, blocks=[section(text)])
        await self._slack.queue.deliver(lane, reminder, once_as=f"capped:{target.lane}:{record.user}:{period}")
        await self._slack.posts.queue(f"progress:{key}", LeftProgress(key=key, target=target))

    async def _admit(self, message: SlackMessage, run_id: str) -> Admission:
        if await retry_in_thread(self._app.runs.exists, run_id):
            # An edit of an old message, or work that an upgrade cut off. The outbox knows whether it was posted.
            if record := await self._slack.run(run_id):
                last = await self._slack.run(derived_id(run_id, record.handed_to)) if record.handed_to else None
                target = Target(message.channel, message.thread_ts)
                if not message.uninvited and not await self._slack.outbox.find(f"{run_id}:log", target):
                    answer = Answer(key=run_id, target=target, record=last or record, handed_over=last and record)
                    await self._slack.posts.queue(target.lane, answer)
            return Admission()
        if await retry_in_thread(last_change, self._app.engine, message.subject) > message.revision:
            return Admission()
        try:
            asker, access = await asyncio.gather(
                self._slack.workspace.colleague(message.user, message.user_team, OUTAGE_SECONDS),
                self._slack.access(message.user, message.channel, message.shared, GROUP_SECONDS),
            )
        except SlackRefusedError as refusal:
            return Admission(refusal=unidentified(refusal))
        if asker is None or (access.outsiders_can_read and message.uninvited):
            return Admission(refusal="" if message.by_an_app else _(_STAFF_ONLY))  # Two bots could talk for ever.
        return Admission(request=_request(message, run_id, asker, access))


def _refused_by_the_cap(record: RunRecord) -> bool:
    return record.stop_reason in ("thread_steps", "thread_cost") and not record.model_calls


def _request(message: SlackMessage, run_id: str, asker: Asker, access: Access) -> Request:
    return Request(
        run_id=run_id,
        text=message.text,
        thread=message.thread,
        channel=message.channel,
        asker=asker.model_copy(update={"groups": access.groups}),
        private=message.in_dm,
        outsiders_can_read=access.outsiders_can_read,
        sent_at=datetime.fromtimestamp(float(message.ts), UTC),
        borrows_context=message.in_dm,
        domain=message.domain,
        may_act=not message.uninvited,
        delivered_later=True,
        trigger=message.trigger,
        provenance=message.provenance,
    )
