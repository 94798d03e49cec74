"""How a referral looks in Slack: its state, its buttons, and people's words as they are passed on."""

import re

from deskmate.slack.outbound.blocks import Block, buttons
from deskmate.slack.outbound.mrkdwn import escape, to_mrkdwn
from deskmate_tools.language import _
from deskmate_tools.referrals import ReferralRow
from deskmate_tools.text import literal

TAKE, CLOSE, REOPEN = "referral_take", "referral_close", "referral_reopen"
REPLY, SEND, WRITE_BACK, SAVE = "referral_reply", "referral_send", "referral_write_back", "referral_save"
AGREE, DECLINE, GIVE_REASON = "referral_agree", "referral_decline", "referral_reason"
_ADDRESS = re.compile(r"(https?://[^\s<>]+)")
_CHANNEL = re.compile(r"(?<![\w&])#([CG](?=[A-Z]*\d)[A-Z0-9]{8,})\b")


def with_links(text: str) -> str:
    """Somebody's own words as mrkdwn. Addresses and channels become links, and nothing becomes a mention."""
    return "".join(
        to_mrkdwn(literal(part)) if is_address % 2 else _CHANNEL.sub(r"<#\1>", escape(part))
        for is_address, part in enumerate(_ADDRESS.split(text))
    )


def quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in with_links(text).splitlines())


def state_text(row: ReferralRow, handler_name: str) -> str:
    """As mrkdwn."""
    if row.state == "open":
        return _("Open")
    if not handler_name:
        return _("Taken") if row.state == "taken" else _("Closed")
    return (_("Taken by {name}") if row.state == "taken" else _("Closed by {name}")).format(name=escape(handler_name))


def footer(row: ReferralRow, asker_name: str, handler_name: str = "") -> str:
    """A hand-off's names the asker, because they can edit their name out of the text, or another's into it."""
    if row.expects == "nothing":
        return _("Posted for {name}").format(name=escape(asker_name))
    if row.expects == "decision":
        return _("Your decision, and every reply in this thread, is passed on to the asker with your name.")
    talk = (
        _("This thread stays with the team. The asker sees only what you send them.")
        if row.private_talk
        else _("Every reply in this thread is passed on to the asker, with your name.")
    )
    asked_by = _("Asked by {name}").format(name=escape(asker_name))
    return f"*{state_text(row, handler_name)}* · {asked_by} · {talk}"


def team_buttons(row: ReferralRow) -> Block:
    if row.expects == "decision":
        return buttons({AGREE: _("Approve"), DECLINE: _("Decline"), GIVE_REASON: _("Decide with a reason")}, row.id)
    if row.state == "closed":
        return buttons({REOPEN: _("Reopen")}, row.id)
    take = {TAKE: _("Take it")} if row.state == "open" else {}
    return buttons(take | {REPLY: _("Reply"), CLOSE: _("Close")}, row.id)


def asker_buttons(row: ReferralRow) -> Block | None:
    return buttons({WRITE_BACK: _("Write back")}, row.id) if takes_messages(row) else None


def takes_messages(row: ReferralRow) -> bool:
    """A hand-off that is closed opens again. A decision is final."""
    return not row.outcome and row.expects != "nothing"


def message_link(row: ReferralRow) -> str:
    """Slack redirects this address to the workspace's own."""
    return f"<https://slack.com/archives/{row.channel}/p{row.ts.replace('.', '')}|{_('Open the thread')}>"
