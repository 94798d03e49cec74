"""The buttons that show more of an answer, rate it, or decide whether reviewers may read it."""

import json
from contextlib import suppress
from functools import partial

from deskmate import report
from deskmate.record import RunRecord
from deskmate.review.annotations import MAX_NOTE_LENGTH, Annotations
from deskmate.slack.actions import Action, RefusedActionError, anyone, its_asker
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.context import SlackContext
from deskmate.slack.delivery import shown_and_rest, step_log
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.controls import (
    FEEDBACK,
    KEEP_PRIVATE,
    SHOW_REST,
    SHOW_STEPS,
    THUMBS_DOWN,
    THUMBS_UP,
    offers,
)
from deskmate.slack.outbound.mrkdwn import SECTION_LENGTH
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.payloads import Click
from deskmate.store.privacy.conversations import groups_needed
from deskmate.store.privacy.views import Views
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import File
from deskmate_tools.language import _, speaking

_LONGEST_REST = 3 * SECTION_LENGTH
"""Past this, the answer comes as a file."""


class AnswerClick(Click):
    """Its own class, because the queue tells work apart by that."""


class AnswerButtons:
    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        slack.actions.on(SHOW_REST, SHOW_STEPS, do=self._on_click, load=slack.its_run, allow=self._may_still_show)
        slack.actions.on(KEEP_PRIVATE, do=self._on_click, load=slack.its_run, allow=its_asker)
        slack.queue.handle_delivery(AnswerClick, self._do)

    async def _on_click(self, action: Action, _record: RunRecord) -> None:
        click = AnswerClick.of(action.body)
        await self._slack.queue.deliver(f"{click.channel}:{click.thread_ts}", click)

    async def _do(self, click: Click) -> None:
        if not (record := await self._slack.run(click.value)):
            return
        target = Target(click.channel, click.thread_ts)
        with speaking(record.language):
            if click.action == KEEP_PRIVATE:
                await self._keep_private(click, record)
            elif click.action == SHOW_STEPS:
                await self._slack.posts.queue(f"log:{target.lane}", step_log(record.run_id, record, target))
            else:
                await self._show_rest(record, target)

    async def _may_still_show(self, _action: Action, record: RunRecord) -> None:
        """Its sources may have been restricted since."""
        [needed] = await retry_in_thread(groups_needed, self._slack.app.engine, [record.provenance])
        if not record.has_words or (
            needed and not needed <= (await self._slack.access(record.user, record.channel)).groups
        ):
            raise RefusedActionError(_("I can no longer show that. Please ask again."))

    async def _keep_private(self, click: Click, record: RunRecord) -> None:
        await retry_in_thread(self._slack.app.runs.keep_out_of_review, record)
        text = _("Done. I have removed this question and its answer. Reviewers see only its counts and cost.")
        await self._slack.actions.tell(click, text)

    async def _show_rest(self, record: RunRecord, target: Target) -> None:
        if not (rest := shown_and_rest(record)[1]):
            return
        if record.saw_handbook and await self._slack.workspace.outsiders_can_read(target.channel):
            target = Target(await self._slack.workspace.direct_channel(record.user))
        key = f"{record.run_id}:rest"
        if len(rest) <= _LONGEST_REST:
            await self._slack.posts.post(key, target, rest)
        else:
            whole = File(name=f"deskmate-answer-{record.run_id}.md", content=report.answer_markdown(record))
            await self._slack.posts.post(key, target, _("Here is the whole answer."), "", None, whole)


COMMENT, COMMENT_FORM = "feedback_comment", "feedback_form"


class Feedback:
    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        self._store = Annotations(slack.app.engine)
        slack.actions.on(FEEDBACK, THUMBS_UP, THUMBS_DOWN, do=self._on_thumb, load=slack.its_run, allow=anyone)
        slack.actions.on(COMMENT, do=partial(self._show_form, good=True), load=slack.its_run, allow=anyone)
        slack.actions.on(COMMENT_FORM, do=self._on_form, load=lambda a: slack.run(json.loads(a.value)[0]), allow=anyone)

    async def _on_thumb(self, action: Action, record: RunRecord) -> None:
        good, tell = (
            THUMBS_UP in (action.id, action.value.partition(":")[2]),
            partial(self._slack.actions.tell, action.click),
        )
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
