"""Review inside Slack: a thread's runs, one run with its form, corrections, and raising a thread's limits."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast

from pydantic import BaseModel

from deskmate import report
from deskmate.ids import derived_id
from deskmate.limits import dollars, micros
from deskmate.record import RunRecord
from deskmate.review.actions import RefusedError, Review, require_text
from deskmate.review.annotations import MAX_NOTE_LENGTH, NOTE_LABELS, Annotations, NoteKind, note_line
from deskmate.review.cases import Cases
from deskmate.review.listing import Listed
from deskmate.review.unanswered import Group, NewAnswer, unanswered
from deskmate.review.web.session import SlackGateway
from deskmate.runtime.journal import Journal
from deskmate.slack import answer_form
from deskmate.slack.actions import Acknowledgement, Action, RefusedActionError, anyone
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.context import SlackContext, staff_only_target, thread_target
from deskmate.slack.features.home import ANSWER_GROUP, OPEN_RUN, run_line
from deskmate.slack.manifest import REVIEW_SHORTCUT
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.blocks import Block
from deskmate.slack.outbound.controls import RAISE_LIMITS
from deskmate.slack.outbound.mrkdwn import code_block, escape, quoted, to_mrkdwn
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.payloads import Click
from deskmate.store.transactions import retry_in_thread
from deskmate_tools.errors import ToolError
from deskmate_tools.language import N_, _, ngettext, speaking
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


RUN_FORM, ANSWER_FORM = "review_run_form", "review_answer_form"

_NOT_A_REVIEWER = N_("Only reviewers can open runs.")
_MOST_SECTIONS = 80


class GroupAnswer(NewAnswer):
    user: str
    run_id: str
    others: tuple[str, ...] = ()
    """With `run_id`, the gaps that the form showed."""


class Reviewing:
    def __init__(self, slack: SlackContext, corrections: Corrections) -> None:
        self._slack = slack
        self._corrections = corrections
        for name, do in (
            (REVIEW_SHORTCUT, self._on_shortcut),
            (OPEN_RUN, self._on_open),
            (ANSWER_GROUP, self._on_gap),
            (RUN_FORM, self._on_run_form),
            (ANSWER_FORM, self._on_answer_form),
        ):  # A `Review` exists only for a reviewer, and checks their right to each run itself.
            slack.actions.on(name, do=do, load=lambda a: slack.review_as(a.user), allow=anyone, gone=_NOT_A_REVIEWER)
        slack.queue.handle(GroupAnswer, self._save_answer)

    async def _on_shortcut(self, action: Action, review: Review) -> None:
        message = action.body["message"]
        thread = f"{action.body['channel']['id']}:{message.get('thread_ts') or message['ts']}"
        content = [
            blocks.section(run_line(one.record, ", ".join(one.concerns)))
            | {"accessory": blocks.button(OPEN_RUN, "Open", one.record.run_id)}
            for one in await asyncio.to_thread(review.listing.thread, thread, _MOST_SECTIONS)
        ] or [blocks.section("This thread has no run that you review.")]
        await self._slack.actions.show(action.body, blocks.modal("This thread's runs", content))

    async def _on_open(self, action: Action, review: Review) -> None:
        with _refusing():
            thread = await asyncio.to_thread(review.thread_of, action.value)
        [run] = await asyncio.to_thread(review.open_thread, thread, action.value)
        await self._slack.actions.show(action.body, _run_view(run))

    async def _on_gap(self, action: Action, review: Review) -> None:
        with _refusing():
            review.require_editor()
        groups = await asyncio.to_thread(unanswered, review.app, review.views)
        if not (group := next((one for one in groups if any(gap.id == action.value for gap in one.gaps)), None)):
            raise RefusedActionError("That question is no longer open, or it is not yours to review.")
        await self._slack.actions.show(action.body, await asyncio.to_thread(_answer_view, review, group))

    async def _on_run_form(self, action: Action, review: Review) -> None:
        run_id, values, once = action.value, action.values, action.form_id
        # What can be refused comes first, so that sending the form again adds no note twice.
        with _refusing("expected"):
            if values.get("expected", "").strip():
                await asyncio.to_thread(Cases(review).add_run, run_id, values["expected"])
        with _refusing("correction"):
            if values.get("correction", "").strip():
                await self._corrections.correct(review, run_id, values["correction"], once)
        with _refusing("note"):
            if values.get("note", "").strip():
                await asyncio.to_thread(review.note, run_id, values["note"], cast(NoteKind, values["kind"]), None, once)
        with _refusing("handled"):
            await asyncio.to_thread(review.set_handled, run_id, values["handled"] == "yes")
        await self._slack.refresh_home(action.user)

    async def _on_answer_form(self, action: Action, review: Review) -> Acknowledgement:
        gap, *others = action.value.split()
        if not isinstance(answer := await answer_form.read(review.app, action, review.reviewer.name), NewAnswer):
            return answer
        with _refusing("answer"):
            require_text(answer.answer)
            thread = await asyncio.to_thread(review.thread_of, gap.partition(".")[0])
        item = GroupAnswer(user=action.user, run_id=gap, others=tuple(others), **answer.model_dump())
        await self._slack.queue.put(f"answer:{action.form_id}", thread, item)
        return None

    async def _save_answer(self, item: GroupAnswer, _journal: Journal) -> None:
        try:
            if not (review := await self._slack.review_as(item.user, patience=60)):
                raise RefusedError(_(_NOT_A_REVIEWER))
            await retry_in_thread(review.answer_gaps, [item.run_id, *item.others], item)
        except (RefusedError, ToolError) as refusal:
            private = Target(await self._slack.workspace.direct_channel(item.user))
            text = f"{escape(f'Your answer was not saved: {refusal}')}\n{quoted(item.answer)}"
            await self._slack.posts.post(f"{item.run_id}:unsaved:{derived_id(item.user, text)}", private, text)
        await self._slack.refresh_home(item.user)
        await retry_in_thread(self._slack.app.handbook.index)


@contextmanager
def _refusing(field: str | None = None) -> Iterator[None]:
    try:
        yield
    except RefusedError as refusal:
        raise RefusedActionError(str(refusal), field) from None


def _run_view(run: Listed) -> Block:
    record = run.record
    ratings = [f"{'👍' if one.good else '👎'} {escape(one.comment)}" for one in run.feedback]
    parts = [
        f"*{escape(record.user_name or record.user)} asked:*\n{quoted(record.goal)}",
        f"*Answer*\n{to_mrkdwn(report.answer_markdown(record))}",
        "\n".join([*ratings, *(escape(note_line(note)) for note in run.notes)]),
        code_block(report.step_log(record, full=True)),
    ]
    shown = [block for part in parts if part for block in blocks.sections(part)]
    if len(shown) > _MOST_SECTIONS:
        shown[_MOST_SECTIONS:] = [blocks.small_print(f"The rest is in `deskmate runs show {record.run_id} --full`.")]
    box = blocks.text_box(MAX_NOTE_LENGTH, lines=True)
    kinds = {kind: NOTE_LABELS[kind] for kind in ("note", "good", "wasted")}
    remarks = [
        blocks.field("note", "Note", box, hint="Where did it choose well, and where did it waste steps?"),
        blocks.field("kind", "The note is about", blocks.choice(kinds)),
        blocks.field("correction", "Correction", box, hint="This is posted in the run's thread, with your name."),
    ]
    if run.readable:
        remarks.append(blocks.field("expected", "Add to the test set", box, hint="The answer to expect, or NOT_FOUND."))
    handled = blocks.choice({"no": "Not yet", "yes": "Handled"}, "yes" if run.handled else "no")
    form = [blocks.DIVIDER, *([] if run.view.sight == "counts" else remarks), blocks.field("handled", "State", handled)]
    return blocks.form("Run", [*shown, *form], "Save", RUN_FORM, record.run_id)


def _answer_view(review: Review, group: Group) -> Block:
    gaps, start = (
        group.certain,
        NewAnswer(question=group.question, answer="", country=group.country(review.app)),
    )
    asked = dict.fromkeys(f"• {escape(shorten(gap.question, 200))}" for gap in gaps)
    form = [
        *blocks.sections("\n".join(["*Saving marks these questions handled:*", *asked])),
        *answer_form.fields(start, group.user_groups),
    ]
    return blocks.form("Add to the handbook", form, "Save", ANSWER_FORM, " ".join(gap.id for gap in gaps))
