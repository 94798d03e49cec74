"""Lets the asker reword a proposal. The new text gets an approval of its own, which only its own Send decides."""

from pydantic import BaseModel

from deskmate.record import Approval, RunRecord, is_dm
from deskmate.runs import replies
from deskmate.runtime.journal import Journal
from deskmate.slack.actions import Action, RefusedActionError, its_asker
from deskmate.slack.api import SlackRefusedError
from deskmate.slack.context import SlackContext, staff_only_target
from deskmate.slack.delivery import answer_mrkdwn
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.blocks import long_field, long_value
from deskmate.slack.outbound.controls import EDIT, controls
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.payloads import Click
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Proposal
from deskmate_tools.language import N_, _, speaking

EDIT_FORM = "act_edit_form"
NO_LONGER_WAITING = N_("That text is no longer waiting: it was edited, sent, cancelled or has expired.")


class ProposalEdit(BaseModel):
    click: Click
    text: str
    form: str
    """The id of the form that was sent."""


class EditedProposal(BaseModel):
    click: Click


class ProposalEditing:
    def __init__(self, slack: SlackContext) -> None:
        self._slack = slack
        slack.actions.on(EDIT, do=self._on_edit, load=slack.its_run, allow=its_asker)
        slack.actions.on(EDIT_FORM, do=self._on_form, load=lambda a: self._run_of(a.opening_click), allow=its_asker)
        slack.queue.handle(ProposalEdit, self._replace)
        slack.queue.handle_delivery(EditedProposal, self._post)

    async def _on_edit(self, action: Action, record: RunRecord) -> None:
        text = _editable(record, action.value).text
        fields = long_field("text", _("Message"), text, _("Nothing is sent until you choose Send."))
        form = blocks.form(_("Edit the message"), fields, _("Save"), EDIT_FORM, action.click.model_dump_json())
        await self._slack.actions.show(action.body, form)

    async def _on_form(self, action: Action, record: RunRecord) -> None:
        click, text = action.opening_click, long_value(action.values, "text")
        proposal = _editable(record, click.value)
        if not text:
            raise RefusedActionError(_("Please write something."))
        if text != proposal.text:
            item = ProposalEdit(click=click, text=text, form=action.form_id)
            await self._slack.queue.put(f"{click.work_id}:{item.form}", record.thread, item)

    async def _replace(self, item: ProposalEdit, _journal: Journal) -> None:
        """It shares the thread's lane with the verdicts, so none comes between its steps. A replay repeats none."""
        slack, click, new_id = self._slack, item.click, f"{item.click.value}e"
        if not (record := await self._run_of(click)):
            return
        with speaking(record.language):
            if not await retry_in_thread(slack.app.approvals.replace, click.value, new_id, item.form):
                await slack.actions.tell(click, _(NO_LONGER_WAITING))
                return
            if (old := record.approval) and old.id == click.value:
                new = Approval(id=new_id, proposal=_reworded(old.proposal, item.text))
                answer = record.answer.removesuffix(replies.awaiting(old).answer) + replies.awaiting(new).answer
                record = record.model_copy(update={"approval": new, "answer": answer})
                await retry_in_thread(slack.app.runs.save, record)
            await slack.posts.queue(record.thread, EditedProposal(click=click))

    async def _post(self, item: EditedProposal) -> None:
        """As a new message, because only the first click on a message counts."""
        slack, click = self._slack, item.click
        if not (record := await self._run_of(click)) or not record.approval:
            return
        with speaking(record.language):
            note, actions = _("Nothing has been sent. This expires in a day."), controls(slack.app.domains, record)
            try:
                in_dm = is_dm(click.channel)
                target = (
                    Target(click.channel, click.thread_ts)
                    if in_dm
                    else await staff_only_target(slack.workspace, record)
                )
                await slack.outbox.post_long(
                    f"{record.approval.id}:edited", target, answer_mrkdwn(record), note, actions
                )
            except SlackRefusedError:
                await retry_in_thread(slack.app.approvals.abandon, record.approval.id)
            else:
                await slack.posts.update(click.channel, click.ts, _("_You edited this message, so it was not sent._"))

    async def _run_of(self, click: Click) -> RunRecord | None:
        return await self._slack.run(click.value.partition("-")[0])


def _editable(record: RunRecord, approval_id: str) -> Proposal:
    if not (record.approval and record.approval.id == approval_id and record.approval.proposal.editable):
        raise RefusedActionError(_(NO_LONGER_WAITING))
    return record.approval.proposal


def _reworded(proposal: Proposal, text: str) -> Proposal:
    """Its subject is what is left once the lines around the old one are taken out, so deleted words are in neither."""
    around = set(proposal.text.splitlines()) - set(proposal.subject.splitlines())
    subject = "\n".join(line for line in text.splitlines() if line not in around).strip()
    return proposal.model_copy(update={"text": text, "subject": subject or text})
