"""A run's side of a referral: sending one, knowing of those that are open, and writing back to them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel
from sqlmodel import col, select

from deskmate.app import App
from deskmate.record import WRITE_BACK, Approval
from deskmate.runs.request import Remark, Request
from deskmate.store.tables import RunRow
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Choice, Expects, Proposal, Run, Tool, ToolError, ToolResult, tool
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.referrals import ReferralMessageRow, ReferralRow
from deskmate_tools.text import shorten

_MOST_REFERRALS, _MOST_MESSAGES, _LONGEST = 3, 4, 600
_TO = "referral"
"""In a proposal's data: the referral that its text is added to."""


class Sender:
    """Gets what has been stored to Slack. This base class is for when there is no Slack."""

    async def post(self, referral_id: str) -> None:
        """Returns once it is posted, or is sure to be tried until it is."""
        raise ToolError("Nothing was sent: SLACK_BOT_TOKEN is not set.")

    async def pass_on(self, message: ReferralMessageRow) -> None:
        """The asker's words, to the colleagues who have the referral."""
        raise ToolError("Nothing was sent: SLACK_BOT_TOKEN is not set.")


class OpenReferral(BaseModel):
    """One of the asker's own, to which they can still write."""

    id: str
    expects: str
    subject: str
    team: str
    is_with_one_person: bool
    is_closed: bool
    messages: list[Remark]
    awaits_asker: bool
    """A colleague wrote last."""

    @property
    def description(self) -> str:
        what = "question" if self.expects == "reply" else "request for approval"
        return f"The asker's {what} “{self.subject}” is with colleagues, who cannot see this chat."


def open_referrals(app: App, request: Request, threads: Sequence[str]) -> list[OpenReferral]:
    """Those that the asker sent from these threads, oldest first. Writing back reopens a hand-off that is closed."""
    if request.outsiders_can_read:
        return []
    sent = select(RunRow.id).where(col(RunRow.thread).in_(threads), RunRow.user_id == request.asker.id)
    is_open = (col(ReferralRow.expects) == "reply") | (col(ReferralRow.state) != "closed")
    is_live = (col(ReferralRow.expects) != "nothing") & (col(ReferralRow.outcome) == "")
    rows = app.referrals.where(col(ReferralRow.run_id).in_(sent), is_open, is_live)[-_MOST_REFERRALS:]
    messages = app.referrals.messages([row.id for row in rows]) if rows else []
    return [
        OpenReferral(
            id=row.id,
            expects=row.expects,
            subject=shorten(row.subject, 200),
            team=row.team,
            is_with_one_person=row.is_with_one_person,
            is_closed=row.state == "closed",
            messages=[
                Remark(author=one.author_name, author_id=one.author, text=shorten(one.text, _LONGEST))
                for one in messages
                if one.referral_id == row.id
            ][-_MOST_MESSAGES:],
            awaits_asker=row.waiting_since is None,
        )
        for row in rows
    ]


async def refer(
    app: App, sender: Sender, run: Run, known: Sequence[OpenReferral], approval: Approval, expects: Expects
) -> None:
    """Stores what the asker approved, and has it posted. A thread has one open hand-off with a team, which grows."""
    proposal = approval.proposal
    alike = (one.id for one in known if (one.expects, one.team) == (expects, proposal.where) and not one.is_closed)
    if existing := proposal.data.get(_TO) or (expects == "reply" and next(alike, None)):
        await sender.pass_on(
            ReferralMessageRow(
                id=approval.id,
                referral_id=existing,
                author=run.asker.id,
                author_name=run.asker.name,
                text=proposal.text,
            )
        )
        return
    row = ReferralRow(
        id=approval.id,
        run_id=run.id,
        expects=expects,
        subject=proposal.subject,
        sender=run.asker.id,
        due_at=proposal.at and proposal.at.astimezone(UTC),
        about="" if proposal.about == run.asker.id else proposal.about,
        draft=proposal.text,
        team=proposal.channel or "",
        recipient_email=proposal.recipient_email or "",
        private_talk=expects == "reply" and not app.settings.relay_all_replies,
        waiting_since=datetime.now(UTC),
    )
    await retry_in_thread(app.referrals.add, row)
    try:
        await sender.post(row.id)
    except ToolError:
        await retry_in_thread(app.referrals.end, row.id, "undelivered")
        raise


def write_back_tool(referrals: Sequence[OpenReferral]) -> Tool:
    async def propose(run: Run, number: int) -> Proposal:
        if not 1 <= number <= len(referrals):
            raise BadInputError(_("That is no longer open, so I cannot add to it."))
        to = referrals[number - 1]
        where = _("the approver") if to.is_with_one_person or not to.team else to.team
        return Proposal(where=where, text=run.goal, button=_("Send"), editable=True, data={_TO: to.id})

    async def write_back(run: Run, number: int = len(referrals)) -> ToolResult:
        """Send the asker's message, word for word, to the colleagues who have their numbered referral. Use it when
        the message answers them or adds to it. Do not use it for a new question."""
        await run.send_approved("reply")
        return ToolResult(text=_("I passed that on. Any reply will appear in this thread."))

    return tool("act", name=WRITE_BACK, propose=propose, idempotent=True)(write_back)


def write_back_choices(referrals: Sequence[OpenReferral], text: str) -> list[Choice]:
    """For under a reply, in case the message was meant for a colleague."""
    return [
        Choice(
            label=_("Send this to the team") if one.expects == "reply" else _("Send this to the approver"),
            message=text,
            tool=WRITE_BACK,
            arguments={"number": number},
        )
        for number, one in enumerate(referrals, 1)
        if one.awaits_asker
    ]
