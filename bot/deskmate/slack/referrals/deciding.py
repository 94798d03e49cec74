"""An approver's verdict on a request. Their right is checked at the click, and again when it is carried out."""

import time
from datetime import UTC, datetime

from pydantic import BaseModel

from deskmate.runtime.journal import Journal
from deskmate.slack.actions import Action, RefusedActionError
from deskmate.slack.api import OUTAGE_SECONDS
from deskmate.slack.context import SlackContext
from deskmate.slack.outbound import blocks
from deskmate.slack.outbound.mrkdwn import escape, quoted, to_mrkdwn
from deskmate.slack.payloads import Click
from deskmate.slack.referrals.cards import AGREE, DECLINE, GIVE_REASON
from deskmate.slack.referrals.courier import GONE, Courier, Referral
from deskmate.slack.referrals.upkeep import ReferralToCheck, Upkeep
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Asker, Message, TeamDecision, ToolError
from deskmate_tools.language import N_, _, speaking
from deskmate_tools.referrals import ReferralMessageRow
from deskmate_tools.text import literal

REASON_FORM = "referral_reason_form"
_LONGEST_REASON = 1000
_VERDICTS = {"approved": N_("Approved by {name}."), "declined": N_("Declined by {name}.")}


class ReasonedClick(BaseModel):
    click: Click
    reason: str


class Decided(BaseModel):
    """What the asker and the card are told of a decision that is on record."""

    referral: str
    message: Message
    outcome: str
    """As mrkdwn, for under the card."""


class Deciding:
    def __init__(self, slack: SlackContext, courier: Courier, upkeep: Upkeep) -> None:
        self._slack = slack
        self._courier = courier
        self._upkeep = upkeep
        self._store = slack.app.referrals
        slack.actions.on(AGREE, DECLINE, REASON_FORM, do=self._queue, load=self._load, allow=self._allow, gone=GONE)
        slack.actions.on(GIVE_REASON, do=self._ask_for_a_reason, load=self._load, allow=self._allow, gone=GONE)
        slack.queue.handle(ReasonedClick, self._decide)
        slack.queue.handle_delivery(Decided, self._announce)
        for action in (AGREE, DECLINE):  # As earlier releases queued them.
            slack.queued_clicks[action] = lambda click, journal: self._decide(
                ReasonedClick(click=click, reason=""), journal
            )

    async def _load(self, action: Action) -> Referral | None:
        return await self._courier.find(id=action.opening_click.value)

    async def _allow(self, action: Action, found: Referral) -> None:
        if found.row.state == "closed" and found.row.handled_by == action.user and not action.is_form:
            return  # A double click, which changes nothing.
        await self._approver(action.opening_click, found, patience=0)

    async def _approver(self, click: Click, found: Referral, patience: float) -> Asker:
        """Whoever clicked, if they may decide it now."""
        row, workspace = found.row, self._slack.workspace
        if row.state == "closed":
            raise RefusedActionError(_("That request has been decided or withdrawn already."))
        member = await workspace.colleague(click.user, patience=patience)
        if not member or member.id in (found.run.user, row.about):
            raise RefusedActionError(_("Another member of staff has to decide this."))
        try:
            has_moved = await self._upkeep.decider(found, patience) is not None
        except ToolError as ending:
            await self._upkeep.queue(ReferralToCheck(referral=row.id))
            raise RefusedActionError(str(ending)) from None
        if has_moved:
            await self._upkeep.queue(ReferralToCheck(referral=row.id))
        elif row.is_with_one_person:
            has_moved = (
                member.id != row.recipient and await workspace.direct_channel(member.id, patience) != row.channel
            )
        else:
            has_moved = click.channel != row.channel and not await workspace.channels_of(member.id, [row.channel])
        if has_moved:
            raise RefusedActionError(_("This is no longer yours to decide."))
        return member

    async def _ask_for_a_reason(self, action: Action, _found: Referral) -> None:
        verdicts = blocks.choice({DECLINE: _("Decline"), AGREE: _("Approve")})
        reason = blocks.text_box(_LONGEST_REASON, lines=True)
        fields = [
            blocks.field("verdict", _("Decision"), verdicts, required=True),
            blocks.field("reason", _("Reason"), reason, hint=_("The asker sees this.")),
        ]
        form = blocks.form(_("Your decision"), fields, _("Send"), REASON_FORM, action.click.model_dump_json())
        await self._slack.actions.show(action.body, form)

    async def _queue(self, action: Action, found: Referral) -> None:
        """In the asker's thread, so that it comes before or after any change of theirs. The first to arrive stands."""
        click, values = action.opening_click, action.values if action.is_form else {"verdict": action.id}
        click.action = AGREE if values["verdict"] == AGREE else DECLINE
        if found.row.state != "closed":
            item = ReasonedClick(click=click, reason=values.get("reason", ""))
            await self._slack.queue.put(f"{time.time():.6f}:{found.row.id}:{click.user}", found.lane, item)

    async def _decide(self, item: ReasonedClick, journal: Journal) -> None:
        click, outcome = item.click, "approved" if item.click.action == AGREE else "declined"
        if not (found := await self._courier.find(id=click.value)):
            return
        row = found.row

        async def record() -> Decided:
            approver = await self._approver(click, found, OUTAGE_SECONDS)
            decision = TeamDecision(
                approval_id=row.id,
                approved=outcome == "approved",
                by=approver.id,
                by_name=approver.name,
                reason=item.reason,
            )
            message = await self._for_the_asker(found, decision, _VERDICTS[outcome])
            note = f"{_VERDICTS[outcome].format(name=approver.name)} {item.reason}".strip()
            await retry_in_thread(
                self._store.add,
                ReferralMessageRow(
                    id=f"{row.id}:decision",
                    referral_id=row.id,
                    author=approver.id,
                    author_name=approver.name,
                    text=note,
                ),
            )
            with self._courier.in_the_teams_language():
                verdict = f"*{escape(_(_VERDICTS[outcome]).format(name=approver.name))}*"
            return Decided(
                referral=row.id, message=message, outcome=verdict + (f"\n{quoted(item.reason)}" if item.reason else "")
            )

        with self._slack.workspace.in_language_of(click.user):
            try:
                decided = await journal.once(f"{row.id}:decision", Decided, record)
            except (RefusedActionError, ToolError) as refusal:
                if row.handled_by != click.user:
                    await self._slack.actions.tell(click, escape(str(refusal)))
                return
        ended = {"outcome": outcome, "handled_by": click.user, "answered_at": datetime.now(UTC), "waiting_since": None}
        await retry_in_thread(
            self._store.move, row.id, ("open", "taken"), "closed", text=row.text or click.shown, **ended
        )
        await self._slack.posts.queue(found.lane, decided)

    async def _for_the_asker(self, found: Referral, decision: TeamDecision, verdict: str) -> Message:
        domains, name = self._slack.app.installed, found.run.domain
        with speaking(found.run.language):
            if (domain := domains.get(name)) and domain.on_decision:
                return await domain.on_decision(self._slack.app.resources[name], decision)
            return Message(
                text=f"**{literal(_(verdict).format(name=decision.by_name))}**\n\n{literal(decision.reason)}"
            )

    async def _announce(self, item: Decided) -> None:
        if not (found := await self._courier.find(id=item.referral)):
            return
        row, key = found.row, f"{item.referral}:decision"
        await self._courier.take_off_the_buttons(row, await self._courier.card_text(row), blocks.section(item.outcome))
        if target := await self._courier.tell_asker(found, key, to_mrkdwn(item.message.text)):
            await self._slack.posts.upload(key, target, item.message.files)
        await self._slack.refresh_home(row.handled_by)
