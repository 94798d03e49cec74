"""Posts a recorded run from the delivery queue: the answer in its thread's order, and then the step log."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from pydantic import BaseModel

from deskmate import report
from deskmate.record import Provenance, RunRecord
from deskmate.registry import NO_DOMAIN
from deskmate.runs.request import Button, Message, Trigger
from deskmate.settings import Settings
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound.blocks import section, table
from deskmate.slack.outbound.controls import controls, feedback, log_is_attached, under_a_report
from deskmate.slack.outbound.mrkdwn import SECTION_LENGTH, code_block, escape, first_table, split, to_mrkdwn
from deskmate.slack.outbound.outbox import Extras, Target
from deskmate.slack.outbound.posts import Ephemeral
from deskmate.slack.payloads import SlackMessage, SlashCommand
from deskmate.slack.progress import remove_progress
from deskmate.store.privacy.views import privacy_notice
from deskmate.store.revisions import WITHDRAWN, last_change
from deskmate.store.transactions import retry_in_thread
from deskmate.tuning import tuning
from deskmate_tools.language import _, speaking

log = logging.getLogger(__name__)
_NEAR_THE_CAP = 0.2


class Answer(BaseModel):
    key: str
    """Names this reply's posts."""
    target: Target
    record: RunRecord
    handed_over: RunRecord | None = None
    """The run that handed the message on. Its log is attached too."""
    question: SlackMessage | None = None
    """The message that it answers, without its words."""
    trigger: Trigger = Message()
    """For a message that moves to the DM, where a form's calls are made again."""


class StepLog(BaseModel):
    key: str
    target: Target
    run_id: str
    user: str
    text: str
    staff_only: bool
    question: SlackMessage | None = None


class LeftProgress(BaseModel):
    key: str
    target: Target


class _GoneError(Exception):
    """The run was erased, or its question was taken back, while its post waited."""


class _NowSharedError(Exception):
    """Outsiders can read the channel by now, and the post holds words from the handbook."""


def answer_mrkdwn(record: RunRecord) -> str:
    text = to_mrkdwn(report.answer_markdown(record))
    channel = record.approval and record.approval.proposal.channel
    return text.replace(f" #{channel}", f" <#{channel}>", 1) if channel else text


def shown_and_rest(record: RunRecord) -> tuple[str, str]:
    """The answer as mrkdwn: what is posted, and what waits behind a button."""
    text = answer_mrkdwn(record)
    if record.approval or record.is_report or record.domain == NO_DOMAIN:
        return text, ""
    # A written text is wanted whole, and so are the options that buttons choose from.
    length, shown = (SECTION_LENGTH, 2) if record.written or record.choices else (tuning.first_post_length, 1)
    parts = split(text, length)
    return (text, "") if len(parts) <= shown else ("\n\n".join(parts[:shown]), "\n\n".join(parts[shown:]))


def step_log(key: str, record: RunRecord, target: Target, question: SlackMessage | None = None) -> StepLog:
    # An edit leaves the log of an answer that was posted. Only a deletion takes it back.
    question = question and question.model_copy(update={"revision": WITHDRAWN - 1})
    with speaking("en"):
        text = report.step_log(record)
    whose = {"run_id": record.run_id, "user": record.user}
    return StepLog(key=key, target=target, text=text, staff_only=record.saw_handbook, question=question, **whose)


class Delivery:
    def __init__(self, slack: SlackContext, after_spending: Callable[[], Awaitable[None]]) -> None:
        self._slack = slack
        self._app = slack.app
        self._after_spending = after_spending
        slack.queue.handle_delivery(Answer, self._deliver)
        slack.queue.handle_delivery(StepLog, self._attach)
        slack.queue.handle_delivery(LeftProgress, self._remove_progress)

    async def _deliver(self, item: Answer) -> None:
        record = item.record
        await asyncio.sleep(item.question.not_before - time.time() if item.question else 0)
        with speaking(record.language):
            place = await self._post(item)
        if not await remove_progress(self._slack, item.key, item.target, patience=0):
            await self._slack.posts.queue(f"progress:{item.key}", LeftProgress(key=item.key, target=item.target))
        if place and record.asked:
            await retry_in_thread(self._app.runs.mark_delivered, record.run_id)
        if not place and record.approval:
            await retry_in_thread(self._app.approvals.abandon, record.approval.id)
        if place and record.moved_to_dm:
            await self._move_to_dm(record, item.trigger)
        elif place and log_is_attached(self._app.settings, record.channel):
            runs = {item.key: item.handed_over, record.run_id: record} if item.handed_over else {item.key: record}
            for key, run in runs.items():
                if _ran(run):  # In a lane of its own, so that it delays no answer.
                    await self._slack.posts.queue(f"log:{place.lane}", step_log(key, run, place, item.question))
        told_in_private = record.is_report and place != item.target  # A reply under that goes on from the report.
        if told_in_private and place and (ts := await self._slack.outbox.find(f"{item.key}:answer:1", place)):
            await retry_in_thread(self._app.runs.join, record.thread, f"{place.channel}:{ts}")
        if record.is_report and item.question:
            await self._slack.queue.forget(item.question.work_id)
        if record.cost_usd or record.stop_reason == "workspace_cost":
            await self._after_spending()

    async def _post(self, item: Answer) -> Target | None:
        """Where the answer went: its thread, or else the asker's DM."""
        record = item.record
        try:
            if record.in_dm or not record.is_report:
                try:
                    return await self._post_to(item.key, item.target, item)
                except (SlackRefusedError, _NowSharedError) as obstacle:
                    if record.in_dm:
                        raise
                    log.info("The answer of run %s goes by DM: %r", record.run_id, obstacle)
            private = Target(await self._slack.workspace.direct_channel(record.user))
            return await self._post_to(item.key if record.is_report else f"{item.key}:dm", private, item)
        except SlackRefusedError as refusal:
            log.error("Slack refused the answer of run %s: %s", record.run_id, refusal.code)
        except _GoneError:
            log.info("Run %s was erased, or taken back, before its answer was posted.", record.run_id)
        return None

    async def _post_to(self, key: str, target: Target, item: Answer) -> Target:
        record, question = item.record, item.question
        footer = [to_mrkdwn(caveat) for caveat in record.caveats[:5]]
        footer += [_("Nothing has been sent. This expires in a day.")] if record.approval else []
        footer += [escape(report.footer(record))] if _ran(record) and _shows_footer(self._app.settings, record) else []
        if (
            record.in_dm
            and not record.is_report
            and await retry_in_thread(self._app.runs.first_in, record.channel) in (key, record.run_id)
        ):
            footer.append(privacy_notice(self._app.settings))
        staff_only = record.saw_handbook and not record.is_report
        await self._check(record.run_id, question, target, staff_only, max_age=0)
        check = partial(self._check, record.run_id, question, target, staff_only, tuning.delivery_recheck)
        text, rest = shown_and_rest(record)
        actions = controls(self._app.domains, record, has_more=bool(rest), question=question)
        actions = under_a_report(self._app.settings, record, question) if record.is_report else actions
        # A proposal's text is read back from its sections, and a written text is there to be copied.
        found = None if record.approval or record.written or "|" not in record.answer else first_table(record.answer)
        extras = Extras((found[0], table(found[1])) if found else None, feedback(record))
        await self._slack.outbox.post_long(
            f"{key}:answer", target, text, "\n".join(footer), actions, check=check, extras=extras
        )
        await self._slack.posts.upload(f"{key}:answer", target, record.files)
        if record.private_note:
            note = section(split(to_mrkdwn(record.private_note))[0])
            await self._slack.posts.ephemeral_now(Ephemeral(target=target, user=record.user, blocks=[note]))
        return target

    async def _check(
        self, run_id: str, question: SlackMessage | None, target: Target, staff_only: bool, max_age: float
    ) -> None:
        if staff_only and await self._slack.workspace.outsiders_can_read(target.channel, False, max_age):
            raise _NowSharedError

        def is_wanted() -> bool:
            outdated = question and last_change(self._app.engine, question.subject) > question.revision
            return not outdated and self._app.runs.exists(run_id)

        if not await retry_in_thread(is_wanted):
            raise _GoneError

    async def _move_to_dm(self, record: RunRecord, trigger: Trigger) -> None:
        with suppress(SlackRefusedError):
            moved = SlashCommand(
                id=f"{record.run_id}:moved",
                channel=await self._slack.workspace.direct_channel(record.user),
                user=record.user,
                goal=record.goal,
                domain=record.domain,
                call=trigger.call if isinstance(trigger, Button) else None,
                opening=trigger.opening if isinstance(trigger, Message) else [],
                provenance=record.provenance | Provenance(threads=frozenset([record.thread])),
            )
            await self._slack.posts.queue(moved.id, moved)

    async def _attach(self, item: StepLog) -> None:
        outbox, key = self._slack.outbox, item.key
        check = partial(self._check, item.run_id, item.question, item.target, item.staff_only, tuning.delivery_recheck)
        with suppress(SlackRefusedError, _GoneError, _NowSharedError):
            try:
                if not await outbox.was_begun(f"{key}:log-text:1"):  # By an earlier try, whose upload failed.
                    name = report.log_name(key)
                    await outbox.upload(f"{key}:log", item.target, name, "Step log", item.text, item.user, check)
                    return
            except SlackRefusedError as refusal:
                log.info("The log of run %s goes in a message: the upload failed (%s)", item.run_id, refusal.code)
            text = f"*Step log*\n{code_block(item.text)}"
            await outbox.post_long(f"{key}:log-text", item.target, text, log_of=item.user, check=check)

    async def _remove_progress(self, item: LeftProgress) -> None:
        await remove_progress(self._slack, item.key, item.target, patience=600)


def _shows_footer(settings: Settings, record: RunRecord) -> bool:
    few_steps = record.thread_steps_left <= _NEAR_THE_CAP * record.limits.thread_steps
    little_money = record.thread_cost_left_usd <= _NEAR_THE_CAP * float(record.limits.thread_cost)
    return settings.show_footer or few_steps or (little_money and record.model_calls > 0)


def _ran(record: RunRecord) -> bool:
    worked = record.domain != NO_DOMAIN or record.model_calls > 0 or record.abandoned
    return worked and not (record.is_report or record.moved_to_dm)
