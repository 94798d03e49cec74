"""What an act needs: a proposal that invents nothing, the asker's decision, and a way to send."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from pydantic import BaseModel

from deskmate.checks.evidence import Evidence
from deskmate.checks.figures import find_figures
from deskmate.checks.reply import links
from deskmate.record import Approval
from deskmate.store.approvals import Verdict
from deskmate_domains.contract import Expects, Proposal, Run, Tool, ToolError

DECISION = "decision"
APPROVED = "approved"
"""Set in the data of an act's result, once it has been tried."""


class Decision(BaseModel):
    verdict: Verdict
    day: date
    thread_steps_used: int
    """The thread went on while the run was paused."""


@dataclass(eq=False)
class PausedError(Exception):
    approval: Approval


@dataclass(eq=False)
class DeclinedError(Exception):
    expired: bool


class Messenger:
    """Posts to a team's channel. This one has no Slack."""

    async def send(self, run_id: str, approval: Approval, expects: Expects) -> None:
        raise ToolError("Nothing was sent: SLACK_BOT_TOKEN is not set.")


async def propose(run: Run, tool: Tool, arguments: dict[str, Any], known: Iterable[str]) -> Proposal:
    """`known` is all that the arguments' figures and links may come from."""
    said = "\n".join(value for value in arguments.values() if isinstance(value, str))
    evidence = Evidence("\n".join(known))
    invented = [f.text for f in find_figures(said) if f.unit and not evidence.backs(f)]
    if invented or links(said) - links(evidence.text):
        raise ToolError("Not proposed: it holds a figure or a link that is in no tool result or message.")
    if tool.propose:
        return await tool.propose(run, **arguments)
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False, default=str)}" for name, value in arguments.items()]
    return Proposal(where=tool.name, text="\n".join(lines) or "(It takes no details.)")
