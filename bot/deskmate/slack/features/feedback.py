"""Thumbs up and down under an answer, with an optional comment."""

import json
from contextlib import suppress
from functools import partial

from deskmate.record import RunRecord
from deskmate.review.annotations import MAX_NOTE_LENGTH, Annotations
from deskmate.slack.actions import Action, anyone
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.controls import THUMBS_DOWN, THUMBS_UP, offers
from deskmate.store.privacy.views import Views
from deskmate.store.transactions import retry_in_thread
from deskmate_tools.language import _

COMMENT, COMMENT_FORM = "feedback_comment", "feedback_form"


class Feedback:
    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        self._store = Annotations(slack.app.engine)
        slack.actions.on(THUMBS_UP, THUMBS_DOWN, do=self._on_thumb, load=slack.its_run, allow=anyone)
        slack.actions.on(COMMENT, do=partial(self._show_form, good=True), load=slack.its_run, allow=anyone)
        slack.actions.on(COMMENT_FORM, do=self._on_form, load=lambda a: slack.run(json.loads(a.value)[0]), allow=anyone)

    async def _on_thumb(self, action: Action, record: RunRecord) -> None:
        good, tell = action.id == THUMBS_UP, partial(self._slack.actions.tell, action.click)
        await retry_in_thread(self._store.rate, record.run_id, action.user, good)
        if good:
            await tell(
                _("Thanks, that's noted."), blocks.row([blocks.button(COMMENT, _("Add a comment"), record.run_id)])
            )
            return
        with suppress(SlackRefusedError):  # The rating stands without a comment.
            await self._show_form(action, record, good=False)
        ways = offers(self._slack.app.domains, record.model_copy(update={"status": "not_found"}))
        if ways and record.user == action.user:
            await tell(_("Sorry that this didn't help. A person can take it from here."), blocks.row(ways))

    async def _show_form(self, action: Action, record: RunRecord, *, good: bool) -> None:
        may_share = await retry_in_thread(self._may_share, record, action.user)
        await self._slack.actions.show(action.body, _form(record.run_id, good=good, asks_consent=may_share))

    async def _on_form(self, action: Action, record: RunRecord) -> None:
        values, good = action.values, json.loads(action.value)[1]
        await retry_in_thread(
            self._store.rate, record.run_id, action.user, good, values["comment"] if record.has_words else ""
        )
        if values.get("share") == "yes" and record.user == action.user:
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
