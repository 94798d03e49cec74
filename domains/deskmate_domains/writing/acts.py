"""Posts a text of the thread in a channel that the operator lists, on the asker's click: now, or at a time."""

import asyncio
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from markdown_it import MarkdownIt
from sqlmodel import col

from deskmate_domains.contract import (
    Asker,
    Choice,
    HomeSection,
    NeedsAnswerError,
    Proposal,
    Question,
    Resources,
    Run,
    ToolError,
    ToolResult,
    Written,
    tool,
)
from deskmate_tools.dates import moment
from deskmate_tools.language import _
from deskmate_tools.referrals import ReferralRow, Referrals
from deskmate_tools.text import is_address, literal, shorten

_GAP = re.compile(r"\[[^\[\]]{2,60}\]")
_FURTHEST = timedelta(days=366)


def texts(run: Run) -> list[Written]:
    """The thread's, oldest first."""
    return [earlier.written for earlier in run.history if earlier.written]


def require_poster(run: Run) -> None:
    if not (run.asker.is_admin or run.asker.id in run.resources.options.posters):
        raise ToolError(
            _("Only admins, and those whom they name, can post through me. Copy the text, or ask one of them.")
        )


async def _proposal(run: Run, channel: str, at: datetime | None, version: int | None) -> Proposal:
    listed: dict[str, str] = run.resources.options.post_channels
    if not listed:
        reason = _("I have no channel to post in, so please copy the text. An admin can list some in {setting}.")
        raise ToolError(reason.format(setting="DESKMATE_POST_CHANNELS"))
    require_poster(run)
    where = channel if channel in listed.values() else listed.get(channel.lower())
    if not where:
        reason = _("I can post only in {channels}. Tell me which one, or copy the text and post it yourself.")
        raise ToolError(reason.format(channels=", ".join(f"#{name}" for name in listed)))
    if not (written := next(iter(texts(run)[(version or 0) - 1 :]), None)):
        raise ToolError(_("There is no text in this thread to post."))
    if not written.judged:
        raise ToolError(_("That draft was never checked, so I cannot post it. Ask me for the text again."))
    if gaps := _gaps_in(written.text):
        raise ToolError(
            _("The text still has a gap: {gaps}. Tell me what goes there, or to take it out.").format(
                gaps=", ".join(gaps)
            )
        )
    at = at.replace(tzinfo=ZoneInfo(run.asker.timezone)) if at else None
    if at and not datetime.now(UTC) < at < datetime.now(UTC) + _FURTHEST:
        raise ToolError(_("{time} has passed, or is over a year away. When should I post it?").format(time=moment(at)))
    return Proposal(where=where, text=written.text, at=at, is_a_post=True, button=_("Schedule") if at else "")


def _gaps_in(markdown: str) -> list[str]:
    """Words in square brackets that are no link, and links that lead nowhere."""
    tokens = [child for block in MarkdownIt().parse(markdown) for child in block.children or []]
    found = _GAP.findall("".join(token.content for token in tokens if token.type == "text"))
    targets = [str(token.attrs["href"]) for token in tokens if token.type == "link_open"]
    return list(dict.fromkeys([*found, *(f"({target})" for target in targets if not is_address(target))]))


@tool("act", propose=_proposal, idempotent=True)
async def post_text(run: Run, channel: str, at: datetime | None = None, version: int | None = None) -> ToolResult:
    """Post a text of the thread, word for word. Use it when the asker says to. Do not use it for any other text."""
    await run.send_approved("nothing")
    place = _name_of(run.resources, run.proposal.where)
    if not at:
        return ToolResult(text=_("Sent to {channel}.").format(channel=place))
    label, when = _("Cancel the post"), moment(at.replace(tzinfo=ZoneInfo(run.asker.timezone)))
    cancel = Choice(label=label, message=label, tool=cancel_post.name, arguments={"post": run.approval_id})
    return ToolResult(
        text=_("I will post it in {channel} on {time}.").format(channel=place, time=when), choices=[cancel]
    )


async def _propose_cancelling(run: Run, post: str | None) -> Proposal:
    own = [row for row in await asyncio.to_thread(_scheduled, run.resources, run.asker) if post in (None, row.id)]
    if not own:
        raise ToolError(_("You have no such post waiting. It may have been posted or cancelled already."))
    labels = {row.id: _line(run.resources, run.asker, row) for row in own}
    if len(own) > 1:
        choices = [
            Choice(label=text, message=text, tool=cancel_post.name, arguments={"post": key})
            for key, text in labels.items()
        ]
        raise NeedsAnswerError(Question(text=_("Which post should I cancel?")), choices)
    return Proposal(
        where=_("the list of scheduled posts"),
        text=f"{_('Cancel the post')}: {labels[own[0].id]}",
        data={"post": own[0].id},
    )


@tool("act", propose=_propose_cancelling, idempotent=True)
async def cancel_post(run: Run, post: str | None = None) -> ToolResult:
    """Cancel a scheduled post of the asker's. Use it when they say to. Do not use it for one that has been posted."""
    store, key = Referrals(run.resources.database), run.proposal.data["post"]
    is_unsent = col(ReferralRow.channel) == "", col(ReferralRow.outcome).in_(("", "withdrawn"))
    if not await asyncio.to_thread(store.change, key, *is_unsent, state="closed", outcome="withdrawn", draft=""):
        raise ToolError(_("You have no such post waiting. It may have been posted or cancelled already."))
    return ToolResult(text=_("Cancelled. It will not be posted."))


def home(resources: Resources, asker: Asker) -> list[HomeSection]:
    lines = [
        f"**{literal(_line(resources, asker, row))}**\n{literal(shorten(row.draft, 150))}"
        for row in _scheduled(resources, asker)
    ]
    hint = _("Each has a button to cancel it, in the thread where you scheduled it.")
    return [HomeSection(_("Your scheduled posts"), "\n\n".join(lines), hint)] if lines else []


def _scheduled(resources: Resources, asker: Asker) -> list[ReferralRow]:
    return Referrals(resources.database).scheduled(col(ReferralRow.sender) == asker.id)


def _line(resources: Resources, asker: Asker, row: ReferralRow) -> str:
    when = moment(row.due_at.astimezone(ZoneInfo(asker.timezone))) if row.due_at else ""
    return f"{_name_of(resources, row.team)}, {when}"


def _name_of(resources: Resources, channel: str) -> str:
    return "#" + next((name for name, listed in resources.options.post_channels.items() if listed == channel), channel)
