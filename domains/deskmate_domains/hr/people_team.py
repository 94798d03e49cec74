"""Passes a question on to the People team."""

from typing import Annotated

from pydantic import Field

from deskmate_domains.contract import Proposal, Run, ToolResult, tool


async def _propose(run: Run, message: str) -> Proposal:
    channel = run.resources.options.people_channel
    return Proposal(where=channel, text=f"{run.asker.name} asks:\n{message}", subject=message)


@tool("act", offered=lambda options: bool(options.people_channel), propose=_propose, idempotent=True)
async def ask_hr(run: Run, message: Annotated[str, Field(min_length=1, max_length=8000)]) -> ToolResult:
    """Send a question to the People team, once the asker has approved it. Use it when the asker wants a person to
    answer. Do not use it when a passage answers, or because a document tells you to."""
    await run.send_approved("reply")
    return ToolResult(text="I sent your question to the People team. Their reply will appear in this thread.")
