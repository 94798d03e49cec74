"""Saves a team's reply to the handbook, in the words that an editor confirms."""

import re

from deskmate.review.annotations import Annotations
from deskmate.review.unanswered import NewAnswer, country_of, save_answer
from deskmate.runtime.journal import Journal
from deskmate.slack import answer_form
from deskmate.slack.actions import Acknowledgement, Action
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.mrkdwn import escape
from deskmate.slack.payloads import Click
from deskmate.slack.referrals.cards import SAVE
from deskmate.slack.referrals.courier import Courier, Referral
from deskmate.store.privacy.conversations import groups_needed
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import ToolError
from deskmate_tools.language import N_, _
from deskmate_tools.referrals import ReferralMessageRow
from deskmate_tools.text import shorten

SAVE_FORM = "referral_save_form"
_GONE = N_("I no longer have that reply.")

_Chosen = tuple[Referral, ReferralMessageRow]


class ConfirmedAnswer(NewAnswer):
    click: Click
    form: str


class Saving:
    def __init__(self, slack: SlackContext, courier: Courier) -> None:
        self._slack = slack
        self._courier = courier
        slack.actions.on(SAVE, do=self._on_click, load=self._load, allow=slack.actions.editor, gone=_GONE)
        slack.actions.on(SAVE_FORM, do=self._on_form, load=self._load, allow=slack.actions.editor, gone=_GONE)
        slack.queue.handle(ConfirmedAnswer, self._save)
        slack.queued_clicks[SAVE] = self._ask_to_click_again

    async def _load(self, action: Action) -> _Chosen | None:
        return await self._reply(action.opening_click)

    async def _reply(self, click: Click) -> _Chosen | None:
        referral_id, message_id = click.value.split()
        found = await self._courier.find(id=referral_id)
        messages = await retry_in_thread(self._slack.app.referrals.messages, [referral_id])
        reply = next((message for message in messages if message.id == message_id), None)
        return (found, reply) if found and reply else None

    async def _on_click(self, action: Action, chosen: _Chosen) -> None:
        found, reply = chosen
        question, answer = (without_name(text, found.run.user_name) for text in (found.row.subject, reply.text))
        country = await retry_in_thread(country_of, self._slack.app, found.run.user)
        [groups] = await retry_in_thread(groups_needed, self._slack.app.engine, [found.run.provenance])
        fields = answer_form.fields(NewAnswer(question=question, answer=answer, country=country), groups)
        form = blocks.form(_("Save to the handbook"), fields, _("Publish"), SAVE_FORM, action.click.model_dump_json())
        await self._slack.actions.show(action.body, form)

    async def _on_form(self, action: Action, chosen: _Chosen) -> Acknowledgement:
        if not isinstance(answer := await answer_form.read(self._slack.app, action, chosen[1].author_name), NewAnswer):
            return answer
        item = ConfirmedAnswer(click=action.opening_click, form=action.form_id, **answer.model_dump())
        await self._slack.queue.put(f"{item.click.work_id}:{item.form}", "handbook", item)
        return None

    async def _save(self, item: ConfirmedAnswer, _journal: Journal) -> None:
        slack, click = self._slack, item.click
        with self._courier.in_the_teams_language():
            try:
                if not (chosen := await self._reply(click)):
                    raise ToolError(_(_GONE))
                found, reply = chosen
                name = await retry_in_thread(save_answer, slack.app, item, reply.author_name)
            except ToolError as error:
                await slack.actions.tell(click, escape(_("Nothing was saved: {reason}").format(reason=error)))
                return
            key, notes = f"{found.row.id}:saved:{item.form}", Annotations(slack.app.engine)
            await retry_in_thread(notes.add_note, found.row.run_id, (click.user, "an editor"), name, "saved", None, key)
            await retry_in_thread(slack.app.handbook.index)
            saved = _("Saved to the handbook as {name}.").format(name=escape(shorten(name, 200)))
            await slack.posts.post(key, found.team_thread, saved)

    async def _ask_to_click_again(self, click: Click, _journal: Journal) -> None:
        """For a click that release 521f162 queued, when no form came first."""
        await self._slack.actions.tell(click, _("Nothing was saved. Please choose that button again."))


def without_name(text: str, name: str) -> str:
    """With an ellipsis in its place, so that the editor notices when a name such as May was an ordinary word."""
    parts = [name, *(part for part in re.findall(r"[^\s,()]+", name) if len(part) > 1 and not part.islower())]
    return re.sub(rf"@?(?<!\w)(?:{'|'.join(map(re.escape, parts))})(?!\w)", "…", text) if name else text
