"""Review inside Slack: a thread's runs, one run with its form, and an answer for the handbook."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from pydantic import BaseModel

from deskmate import report
from deskmate.ids import derived_id
from deskmate.review.actions import RefusedError, Review, require_text
from deskmate.review.annotations import MAX_NOTE_LENGTH, NOTE_LABELS, NoteKind, note_line
from deskmate.review.cases import Cases
from deskmate.review.listing import Listed
from deskmate.review.unanswered import MOST_SHOWN, Gap, unanswered
from deskmate.runtime.journal import Journal
from deskmate.slack.actions import Action, RefusedActionError, anyone
from deskmate.slack.context import SlackContext
from deskmate.slack.features.corrections import Corrections
from deskmate.slack.features.home import ANSWER_GROUP, OPEN_RUN, run_line
from deskmate.slack.manifest import REVIEW_SHORTCUT
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.blocks import Block
from deskmate.slack.outbound.mrkdwn import code_block, escape, quoted, to_mrkdwn
from deskmate.slack.outbound.outbox import Target
from deskmate.store.transactions import retry_in_thread
from deskmate_tools.errors import ToolError
from deskmate_tools.language import N_, _
from deskmate_tools.text import shorten

RUN_FORM, ANSWER_FORM = "review_run_form", "review_answer_form"

_NOT_A_REVIEWER = N_("Only reviewers can open runs.")
_MOST_SECTIONS = 80


class GroupAnswer(BaseModel):
    user: str
    run_id: str
    question: str
    answer: str
    others: list[str] = []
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
        await self._slack.actions.show(action.body, _answer_view(group.gaps[:MOST_SHOWN]))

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

    async def _on_answer_form(self, action: Action, review: Review) -> None:
        values, (gap, *others) = action.values, action.value.split()
        with _refusing("answer"):
            question, answer = require_text(values["question"]), require_text(values["answer"])
            thread = await asyncio.to_thread(review.thread_of, gap.partition(".")[0])
        item = GroupAnswer(user=action.user, run_id=gap, question=question, answer=answer, others=others)
        await self._slack.queue.put(f"answer:{action.form_id}", thread, item)

    async def _save_answer(self, item: GroupAnswer, _journal: Journal) -> None:
        try:
            if not (review := await self._slack.review_as(item.user, patience=60)):
                raise RefusedError(_(_NOT_A_REVIEWER))
            await retry_in_thread(review.answer_gaps, [item.run_id, *item.others], item.question, item.answer)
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


def _answer_view(gaps: list[Gap]) -> Block:
    question = blocks.text_box(200, shorten(gaps[0].question, 200))
    asked = dict.fromkeys(f"• {escape(shorten(gap.question, 200))}" for gap in gaps)
    form = [
        *blocks.sections("\n".join(["*Saving marks these questions handled:*", *asked])),
        blocks.field(
            "question", "Question", question, required=True, hint="All staff will see it. Take out anything personal."
        ),
        blocks.field("answer", "Answer", blocks.text_box(MAX_NOTE_LENGTH, lines=True), required=True),
    ]
    return blocks.form("Add to the handbook", form, "Save", ANSWER_FORM, " ".join(gap.id for gap in gaps))
