"""The asker's clicks: approve or cancel an act, pick a choice, take an offer, or try another domain."""

import time

from pydantic import BaseModel

from deskmate.ids import derived_id
from deskmate.record import RunRecord
from deskmate.runs.acts import decide
from deskmate.runs.request import Button, PlannedCall, Rerouted
from deskmate.runtime.journal import Journal
from deskmate.slack.actions import GONE, Action, RefusedActionError, its_asker
from deskmate.slack.api import OUTAGE_SECONDS, SlackRefusedError
from deskmate.slack.context import SlackContext, thread_target
from deskmate.slack.features.proposal_editing import NO_LONGER_WAITING, ProposalEditing
from deskmate.slack.outbound.controls import APPROVE, CANCEL, CHOOSE, HAND_OFF, TAKE_OFFER
from deskmate.slack.outbound.outbox import Target
from deskmate.slack.payloads import SlackMessage, SlashCommand
from deskmate.slack.turns import Turns
from deskmate.store.approvals import EDITED, Resolution
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Asker
from deskmate_tools.language import _, speaking


class ApprovalVerdict(BaseModel):
    approval: str
    user: str
    thread: str
    verdict: Resolution
    claimant: str
    message_ts: str | None = None
    message_text: str = ""
    message_channel: str | None = None
    """The thread's own, unless the proposal had to go by DM."""

    @property
    def run_id(self) -> str:
        return self.approval.partition("-")[0]

    @property
    def target(self) -> Target:
        return Target(*self.thread.split(":"))


class Redirection(BaseModel):
    run_id: str
    user: str
    ts: str
    domain: str
    takes_offer: bool
    choice: int | None = None
    attempt: int = 0
    submitted: SlashCommand | None = None
    """What came of the form that a choice opened."""

    @property
    def new_run_id(self) -> str:
        how = "offer" if self.takes_offer else "click" if self.choice is None else f"choice {self.choice}"
        return derived_id(self.run_id, self.domain, self.submitted.id if self.submitted else how + "+" * self.attempt)


class Choices:
    def __init__(self, slack: SlackContext, turns: Turns) -> None:
        self._slack = slack
        self._turns = turns
        slack.actions.on(APPROVE, CANCEL, do=self._on_verdict, load=slack.its_run, allow=its_asker)
        slack.actions.on(HAND_OFF, TAKE_OFFER, CHOOSE, do=self._on_redirect, load=slack.its_run, allow=its_asker)
        ProposalEditing(slack)
        slack.queue.handle(ApprovalVerdict, self._resume, self._give_up)
        slack.queue.handle(Redirection, self._redirect, self._give_up_redirection)

    async def expire_approvals(self) -> None:
        """Those from the terminal expire when they are answered."""
        for row in await retry_in_thread(self._slack.app.approvals.overdue):
            if row.thread.startswith(f"{row.channel}:"):
                late = ApprovalVerdict(
                    approval=row.id, user=row.user_id, thread=row.thread, verdict="expired", claimant="expiry"
                )
                await self._slack.queue.put(f"{row.created_at.timestamp():.6f}:{row.id}:expiry", row.thread, late)

    async def _on_verdict(self, action: Action, _record: RunRecord) -> None:
        click = action.opening_click
        row = await retry_in_thread(self._slack.app.approvals.find, click.value)
        if not row or row.verdict == EDITED:
            raise RefusedActionError(_(NO_LONGER_WAITING))
        verdict = ApprovalVerdict(
            approval=row.id,
            user=click.user,
            thread=row.thread,
            verdict="approved" if click.action == APPROVE else "cancelled",
            claimant=click.work_id,
            message_ts=click.ts,
            message_text=click.shown,
            message_channel=click.channel,
        )
        await self._slack.queue.put(click.work_id, row.thread, verdict)

    async def _resume(self, item: ApprovalVerdict, journal: Journal) -> None:
        slack, approvals = self._slack, self._slack.app.approvals
        access = await slack.access(item.user, item.target.channel)
        asker = await self._as_they_are_now(item.user) if item.verdict == "approved" else None
        verdict = item.verdict if item.verdict != "approved" or asker else "cancelled"
        access.is_admin = asker.is_admin if asker else None
        if request := await decide(approvals, item.approval, item.user, verdict, item.claimant, access, journal):
            await self._turns.take(item.approval, item.target, request, journal)
        row, record = await retry_in_thread(approvals.find, item.approval), await slack.run(item.run_id)
        if item.message_ts and row and row.verdict and row.verdict != EDITED:
            with speaking(record.language if record else None):
                outcome = _outcome(row.verdict, item.approval, record)
            text = f"{item.message_text}\n\n*{outcome}*".strip()
            await slack.posts.update(item.message_channel or item.target.channel, item.message_ts, text)

    async def _as_they_are_now(self, user_id: str) -> Asker | None:
        """Asked again on the click: they may have left since."""
        try:
            return await self._slack.workspace.colleague(user_id, patience=OUTAGE_SECONDS)
        except SlackRefusedError:
            return None

    async def _give_up(self, item: ApprovalVerdict) -> None:
        await self._turns.give_up(item.approval, item.target, item.run_id, item.user)

    async def _on_redirect(self, action: Action, record: RunRecord) -> None:
        domain, (kind, *detail) = action.value.partition(":")[2], action.id.split(":")
        if not record.has_words or domain not in self._slack.app.domains:
            raise RefusedActionError(_(GONE))
        item = Redirection(
            run_id=record.run_id,
            user=action.user,
            ts=f"{time.time():.6f}",
            domain=domain,
            takes_offer=kind == TAKE_OFFER,
            choice=int(detail[0]) if kind == CHOOSE else None,
        )
        await retry_in_thread(self._count_earlier_attempts, item, record.thread)
        await self._slack.queue.put(f"{record.started_at.timestamp():.6f}:{item.new_run_id}", record.thread, item)

    def _count_earlier_attempts(self, item: Redirection, thread: str) -> None:
        """A button works again once what it began has failed, been cancelled, or been followed by something else.

        Until then a click finds the same run, so a double click counts once.
        """
        runs = self._slack.app.runs
        while earlier := runs.get(item.new_run_id):
            if earlier.approval:
                raise RefusedActionError(_("That is waiting for you below: choose Send or Cancel."))
            if earlier.status not in ("stopped", "failed"):
                if item.takes_offer:
                    raise RefusedActionError(
                        _("You have sent that already. To add to it, use Write back in my App Home.")
                    )
                if next(iter(list(runs.newest(1, thread)))).run_id == earlier.run_id:
                    return
            item.attempt += 1

    async def _redirect(self, item: Redirection, journal: Journal) -> None:
        if not (record := await self._slack.run(item.run_id)) or not record.slack_thread:
            return
        choice = None if item.choice is None else record.choices[item.choice]
        message = SlackMessage(
            channel=record.channel,
            ts=item.ts,
            thread_ts=record.slack_thread,
            user=item.user,
            text=choice.message if choice else record.goal,
            in_dm=record.in_dm,
            domain=item.domain,
        )
        if form := item.submitted:
            message.text, message.call, message.opening = form.goal, form.call, form.opening
        elif choice and choice.tool:
            message.call = PlannedCall(tool=choice.tool, arguments=choice.arguments)
        if not (request := await self._turns.admit(message, item.new_run_id, journal)):
            return
        origin, offer = record.provenance, self._slack.app.domains[item.domain].offer
        request.provenance = origin.as_history() if choice or form else origin
        if item.takes_offer and offer:
            request.trigger = Button(call=PlannedCall(tool=offer.tool, arguments={offer.argument: record.goal}))
        elif not (choice or form):
            request.trigger = Rerouted(from_run=record.run_id)
        await self._turns.take(item.new_run_id, thread_target(record), request, journal)

    async def _give_up_redirection(self, item: Redirection) -> None:
        if record := await self._slack.run(item.run_id):
            await self._turns.give_up(item.new_run_id, thread_target(record), item.new_run_id, item.user)


def _outcome(verdict: str, approval_id: str, record: RunRecord | None) -> str:
    """What takes the place of a proposal's buttons."""
    if verdict != "approved":
        return _("Expired.") if verdict == "expired" else _("Cancelled.")
    sent = record and any(step.approval == approval_id and step.outcome == "ok" for step in record.steps)
    return _("Sent.") if sent else _("See my reply below.")
