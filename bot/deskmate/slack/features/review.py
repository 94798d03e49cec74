"""Review inside Slack: a thread's runs, one run with its form, and an answer for the handbook."""

import asyncio
from typing import Any, cast

from pydantic import BaseModel

from deskmate import report
from deskmate.review.actions import RefusedError, Review, require_text
from deskmate.review.annotations import MAX_NOTE_LENGTH, NOTE_LABELS, NoteKind, note_line
from deskmate.review.cases import Cases
from deskmate.review.listing import Listed
from deskmate.review.unanswered import MOST_SHOWN, Gap, unanswered
from deskmate.runs.guard.journal import Journal
from deskmate.runs.request import derived_id
from deskmate.slack.context import SlackContext
from deskmate.slack.features.corrections import Corrections
from deskmate.slack.features.home import ANSWER_GROUP, OPEN_RUN, Home, run_line
from deskmate.slack.manifest import REVIEW_SHORTCUT
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.blocks import Block
from deskmate.slack.outbound.mrkdwn import code_block, escape, quoted, to_mrkdwn
from deskmate.slack.outbound.outbox import Target
from deskmate.store.retrying import retry_in_thread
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
    """The other gaps, of the questions that the form showed."""


class Reviewing:
    def __init__(self, slack: SlackContext, home: Home, corrections: Corrections) -> None:
        self._slack = slack
        self._home = home
        self._corrections = corrections
        slack.on_shortcut[REVIEW_SHORTCUT] = self._on_shortcut
        slack.on_action.update({OPEN_RUN: self._on_open, ANSWER_GROUP: self._on_open})
        slack.on_submit.update({RUN_FORM: self._on_run_form, ANSWER_FORM: self._on_answer_form})
        slack.queue.handle(GroupAnswer, self._save_answer)

    async def _on_shortcut(self, body: dict[str, Any]) -> None:
        message, content = body["message"], [blocks.section(_(_NOT_A_REVIEWER))]
        if review := await self._slack.review_as(body["user"]["id"]):
            thread = f"{body['channel']['id']}:{message.get('thread_ts') or message['ts']}"
            content = [
                blocks.section(run_line(one.record, ", ".join(one.concerns)))
                | {"accessory": blocks.button(OPEN_RUN, "Open", one.record.run_id)}
                for one in await asyncio.to_thread(review.listing.thread, thread, _MOST_SECTIONS)
            ] or [blocks.section("This thread has no run that you review.")]
        await self._slack.show(body, blocks.modal("This thread's runs", content))

    async def _on_open(self, body: dict[str, Any]) -> None:
        action = body["actions"][0]
        try:
            review = await self._review(body)
            if action["action_id"] == OPEN_RUN:
                thread = await asyncio.to_thread(review.thread_of, action["value"])
                [run] = await asyncio.to_thread(review.open_thread, thread, action["value"])
                view = _run_view(run)
            else:
                review.require_editor()
                groups = await asyncio.to_thread(unanswered, review.app, review.views)
                alike = (group.gaps for group in groups if any(gap.id == action["value"] for gap in group.gaps))
                if not (gaps := next(alike, None)):
                    raise RefusedError("That question is no longer open, or it is not yours to review.")
                view = _answer_view(gaps[:MOST_SHOWN])
        except RefusedError as refusal:
            view = blocks.modal("Review", [blocks.section(escape(str(refusal)))])
        await self._slack.show(body, view)

    async def _on_run_form(self, body: dict[str, Any]) -> dict[str, Any] | None:
        run_id, values, at = body["view"]["private_metadata"], blocks.submitted(body), "handled"
        once = body["view"]["id"]
        try:
            review = await self._review(body)
            # What can be refused comes first, so that sending the form again adds no note twice.
            if values.get(at := "expected", "").strip():
                await asyncio.to_thread(Cases(review).add_run, run_id, values[at])
            if values.get(at := "correction", "").strip():
                await self._corrections.correct(review, run_id, values[at], once)
            if values.get(at := "note", "").strip():
                await asyncio.to_thread(review.note, run_id, values[at], cast(NoteKind, values["kind"]), None, once)
            await asyncio.to_thread(review.set_handled, run_id, values[at := "handled"] == "yes")
        except RefusedError as refusal:
            return {"response_action": "errors", "errors": {at: str(refusal)}}
        await self._home.refresh(review.reviewer.id)
        return None

    async def _on_answer_form(self, body: dict[str, Any]) -> dict[str, Any] | None:
        values, (run_id, *others) = blocks.submitted(body), body["view"]["private_metadata"].split()
        try:
            review = await self._review(body)
            question, answer = require_text(values["question"]), require_text(values["answer"])
            thread = await asyncio.to_thread(review.thread_of, run_id.partition(".")[0])
        except RefusedError as refusal:
            return {"response_action": "errors", "errors": {"answer": str(refusal)}}
        item = GroupAnswer(user=review.reviewer.id, run_id=run_id, question=question, answer=answer, others=others)
        await self._slack.queue.put(f"answer:{body['view']['id']}", thread, item)
        return None

    async def _save_answer(self, item: GroupAnswer, _journal: Journal) -> None:
        try:
            if not (review := await self._slack.review_as(item.user, patience=60)):
                raise RefusedError(_(_NOT_A_REVIEWER))
            await retry_in_thread(review.answer_gaps, [item.run_id, *item.others], item.question, item.answer)
        except (RefusedError, ToolError) as refusal:
            private = Target(await self._slack.workspace.direct_channel(item.user))
            text = f"{escape(f'Your answer was not saved: {refusal}')}\n{quoted(item.answer)}"
            await self._slack.posts.post(f"{item.run_id}:unsaved:{derived_id(item.user, text)}", private, text)
        await self._home.refresh(item.user)
        await retry_in_thread(self._slack.app.handbook.index)

    async def _review(self, body: dict[str, Any]) -> Review:
        if not (review := await self._slack.review_as(body["user"]["id"])):
            raise RefusedError(_(_NOT_A_REVIEWER))
        return review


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
