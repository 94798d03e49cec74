"""What admins and reviewers do to a thread: post a correction, or raise its limits."""

import asyncio
from contextlib import suppress

from pydantic import BaseModel

from deskmate.limits import dollars, micros
from deskmate.record import RunRecord
from deskmate.review.actions import Review
from deskmate.review.annotations import Annotations
from deskmate.review.web.session import SlackGateway
from deskmate.runtime.journal import Journal
from deskmate.slack.actions import Action, RefusedActionError
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.context import SlackContext, staff_only_target, thread_target
from deskmate.slack.outbound.controls import RAISE_LIMITS
from deskmate.slack.outbound.mrkdwn import escape, quoted
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.payloads import Click
from deskmate.store.transactions import retry_in_thread
from deskmate_tools.language import _, ngettext, speaking
from deskmate_tools.text import shorten


class Correction(BaseModel):
    key: str
    run_id: str
    author: str
    text: str
    author_id: str = ""


class Corrections(SlackGateway):
    connected = True

    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        slack.actions.on(RAISE_LIMITS, do=self._on_raise, load=slack.its_run, allow=self._is_admin)
        slack.queued_clicks[RAISE_LIMITS] = self._raise
        slack.queue.handle_delivery(Correction, self._post)

    async def review_as(self, user_id: str) -> Review | None:
        return await self._slack.review_as(user_id, patience=5)

    async def name_of(self, user_id: str) -> str | None:
        with suppress(SlackRefusedError):
            if member := await self._slack.workspace.member(user_id, patience=0):
                return member.asker.name
        return None

    async def correct(self, review: Review, run_id: str, text: str, once: str) -> None:
        record, key = await asyncio.to_thread(review.correct, run_id, text, once)
        author = review.reviewer
        item = Correction(key=key, run_id=run_id, author=author.name, author_id=author.id, text=text.strip())
        await self._slack.queue.deliver(record.thread, item)  # The outbox posts one key once.

    async def _post(self, item: Correction) -> None:
        if not (record := await self._slack.run(item.run_id)):
            return
        with speaking(record.language):
            heading = _("*Correction from {name}* to my answer on “{question}”")
        heading = heading.format(name=escape(item.author), question=escape(shorten(record.goal, 80)))
        try:
            target = await staff_only_target(self._slack.workspace, record)
            await self._slack.outbox.post_long(item.key, target, f"{heading}\n{quoted(item.text)}")
            delivery = "posted"
        except SlackRefusedError as refusal:
            delivery = refusal.code
        await retry_in_thread(Annotations(self._slack.app.engine).set_delivery, item.key, delivery)
        if delivery != "posted" and item.author_id.isupper():  # The operator has no DM.
            with suppress(SlackRefusedError):
                private = Target(await self._slack.workspace.direct_channel(item.author_id))
                text = f"Slack refused your correction ({escape(delivery)}), so it was not posted:\n{quoted(item.text)}"
                await self._slack.posts.post(f"{item.key}:refused", private, text)

    async def _is_admin(self, action: Action, _record: RunRecord) -> None:
        if not ((member := await self._slack.workspace.member(action.user, patience=0)) and member.is_admin):
            raise RefusedActionError(_("Only a workspace admin can raise a thread's limits."))

    async def _on_raise(self, action: Action, record: RunRecord) -> None:
        await self._slack.queue.put(action.click.work_id, record.thread, action.click)

    async def _raise(self, click: Click, _journal: Journal) -> None:
        app = self._slack.app
        if not (record := await self._slack.run(click.value)):
            return
        await retry_in_thread(app.runs.allow_more, record)
        limits = app.limits(record.domain, record.channel)
        with speaking(record.language):
            text = ngettext(
                "An admin gave this thread {steps} more step and {money}. Ask again to go on.",
                "An admin gave this thread {steps} more steps and {money}. Ask again to go on.",
                limits.thread_steps,
            )
        text = text.format(steps=limits.thread_steps, money=dollars(micros(limits.thread_cost)))
        await self._slack.posts.post(f"{record.run_id}:raised", thread_target(record), text)
