"""Thumbs up and down under an answer, with an optional comment."""

import json
from typing import Any

from deskmate.record import RunRecord
from deskmate.review.annotations import MAX_NOTE_LENGTH, Annotations
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.controls import THUMBS_DOWN, THUMBS_UP, offers
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.payloads import Click
from deskmate.store.retrying import retry_in_thread
from deskmate.store.views import Views
from deskmate_tools.language import N_, _, speaking

COMMENT, COMMENT_FORM = "feedback_comment", "feedback_form"


class Feedback:
    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        self._store = Annotations(slack.app.engine)
        slack.on_action.update({THUMBS_UP: self._on_thumb, THUMBS_DOWN: self._on_thumb, COMMENT: self._on_comment})
        slack.on_submit[COMMENT_FORM] = self._on_submit

    async def _on_thumb(self, body: dict[str, Any]) -> None:
        click = Click.of(body)
        good, here = click.action == THUMBS_UP, Target(click.channel, click.thread_ts)
        if not (record := await self._slack.run(click.value)):
            await self._slack.refuse_click(click, N_("I no longer have that run. Please ask again."))
            return
        await retry_in_thread(self._store.rate, click.value, click.user, good)
        with speaking(record.language):
            if good:
                more = blocks.row([blocks.button(COMMENT, _("Add a comment"), click.value)])
                await self._slack.posts.ephemeral(here, click.user, _("Thanks, that's noted."), more)
                return
            may_share = await retry_in_thread(self._may_share, record, click.user)
            await self._slack.show(body, _form(click.value, good=False, asks_consent=may_share))
            ways = offers(self._slack.app.domains, record.model_copy(update={"status": "not_found"}))
            if ways and record.user == click.user:
                text = _("Sorry that this didn't help. A person can take it from here.")
                await self._slack.posts.ephemeral(here, click.user, text, blocks.row(ways))

    async def _on_comment(self, body: dict[str, Any]) -> None:
        if record := await self._slack.run(body["actions"][0]["value"]):
            with speaking(record.language):
                may_share = await retry_in_thread(self._may_share, record, body["user"]["id"])
                await self._slack.show(body, _form(record.run_id, good=True, asks_consent=may_share))

    async def _on_submit(self, body: dict[str, Any]) -> None:
        (run_id, good), values = json.loads(body["view"]["private_metadata"]), blocks.submitted(body)
        if record := await self._slack.run(run_id):
            await retry_in_thread(self._store.rate, run_id, body["user"]["id"], good, values["comment"])
            if values.get("share") == "yes" and record.user == body["user"]["id"]:
                await retry_in_thread(self._slack.app.runs.share, record)

    def _may_share(self, record: RunRecord, user_id: str) -> bool:
        """Whether it is theirs, and hidden only because it is a DM."""
        app = self._slack.app
        views = Views(app.engine, app.settings, None, app.handbook.groups() | record.provenance.groups)
        return record.user == user_id and views.one(record).sight == "steps"


def _form(run_id: str, *, good: bool, asks_consent: bool) -> blocks.Block:
    box = blocks.text_box(MAX_NOTE_LENGTH, lines=True)
    label = _("What helped?") if good else _("What was wrong?")
    readers = (
        _("Reviewers see this only if you share the exchange.")
        if asks_consent
        else _("Reviewers see this without your name.")
    )
    content = [
        blocks.section(_("Thanks, your rating is saved.")),
        blocks.field("comment", label, box, hint=readers),
    ]
    if asks_consent:
        answers = blocks.choice({"no": _("No, keep it private"), "yes": _("Yes, share it")})
        hint = _("They would see this question, its answer and its steps, which can quote your earlier messages.")
        content.append(blocks.field("share", _("May reviewers read this exchange?"), answers, hint=hint))
    return blocks.form(_("Feedback"), content, _("Send"), COMMENT_FORM, json.dumps([run_id, good]))
