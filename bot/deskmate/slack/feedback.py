"""Thumbs up and down under an answer, with an optional comment."""

import json
from typing import Any

from deskmate.review.annotations import MAX_NOTE_LENGTH, Annotations
from deskmate.slack import blocks
from deskmate.slack.controls import THUMBS_DOWN, THUMBS_UP
from deskmate.slack.desk import Desk
from deskmate.slack.incoming import Click
from deskmate.slack.outbox import Target
from deskmate.store.database import persistently

COMMENT, COMMENT_FORM = "feedback_comment", "feedback_form"


class Feedback:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._store = Annotations(desk.app.engine)
        desk.on_action.update({THUMBS_UP: self._on_thumb, THUMBS_DOWN: self._on_thumb, COMMENT: self._on_comment})
        desk.on_submit[COMMENT_FORM] = self._on_submit

    async def _on_thumb(self, body: dict[str, Any]) -> None:
        click = Click.of(body)
        good = click.action == THUMBS_UP
        if not await self._desk.run(click.value):
            await self._desk.turn_down(click, "I no longer have that run.")
            return
        await persistently(self._store.rate, click.value, click.user, good)
        if good:
            more = blocks.row([blocks.button(COMMENT, "Add a comment", click.value)])
            await self._desk.whisper(Target(click.channel, click.thread_ts), click.user, "Thanks, that's noted.", more)
        else:
            await self._desk.show(body, _form(click.value, good=False))

    async def _on_comment(self, body: dict[str, Any]) -> None:
        await self._desk.show(body, _form(body["actions"][0]["value"], good=True))

    async def _on_submit(self, body: dict[str, Any]) -> None:
        run_id, good = json.loads(body["view"]["private_metadata"])
        if await self._desk.run(run_id):
            await persistently(self._store.rate, run_id, body["user"]["id"], good, blocks.submitted(body)["comment"])


def _form(run_id: str, *, good: bool) -> blocks.Block:
    box = blocks.text_box(MAX_NOTE_LENGTH, lines=True)
    comment = blocks.field(
        "comment", "What helped?" if good else "What was wrong?", box, hint="Reviewers see this without your name."
    )
    content = [blocks.section("Thanks, your rating is saved."), comment]
    return blocks.form("Feedback", content, "Send", COMMENT_FORM, json.dumps([run_id, good]))
