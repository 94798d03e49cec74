"""Posts a thread's last text in a channel that the operator lists, on the asker's click."""

import re

from deskmate_domains.contract import Proposal, Roles, Run, ToolError, ToolResult, Written, tool
from deskmate_tools.language import _

_MENTION = re.compile(r"(?<![\w/])#(\w[\w-]*)")


def last_text(run: Run) -> Written | None:
    return next((earlier.written for earlier in reversed(run.history) if earlier.written), None)


def mentioned_channel(run: Run) -> str:
    """The message's only one, or nothing."""
    mentioned = set(_MENTION.findall(run.goal))
    return mentioned.pop() if len(mentioned) == 1 else ""


async def propose_post(run: Run, roles: Roles, channel: str) -> None:
    """With no channel, the model picks among those that are listed."""
    listed: dict[str, str] = run.resources.options.post_channels
    if listed and not channel:
        names = {f"c{number}": name for number, name in enumerate(listed, 1)}
        options = {key: f"to post in #{name} (#{listed[name]})" for key, name in names.items()}
        chosen = await roles.choose(run.goal, options | {"other": "another place, several places, or it does not say"})
        channel = names.get(chosen or "", "")
    await run.call(post_text.name, channel=channel)


async def _proposal(run: Run, channel: str) -> Proposal:
    listed: dict[str, str] = run.resources.options.post_channels
    if not listed:
        reason = _("I have no channel to post in, so please copy the text. An admin can list some in {setting}.")
        raise ToolError(reason.format(setting="DESKMATE_POST_CHANNELS"))
    where = channel if channel in listed.values() else listed.get(channel.lower())
    if not where:
        reason = _("I can post only in {channels}. Tell me which one, or copy the text and post it yourself.")
        raise ToolError(reason.format(channels=", ".join(f"#{name}" for name in listed)))
    if not (written := last_text(run)):
        raise ToolError(_("There is no text in this thread to post."))
    if not written.judged:
        raise ToolError(_("That draft was never checked, so I cannot post it. Ask me for the text again."))
    return Proposal(where=where, text=written.text)


@tool("act", propose=_proposal, idempotent=True)
async def post_text(run: Run, channel: str) -> ToolResult:
    """Post the thread's last text, word for word. Use it when the asker says to. Do not use it for any other text."""
    await run.send_approved("nothing")
    names = {listed: name for name, listed in run.resources.options.post_channels.items()}
    return ToolResult(text=_("Sent to {channel}.").format(channel=f"#{names.get(run.proposal.where, channel)}"))
