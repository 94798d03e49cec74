"""Asks the approvers for a decision on a trip."""

import asyncio
from typing import Annotated

from pydantic import Field

from deskmate_domains.common.country import asker_country
from deskmate_domains.contract import Proposal, Run, ToolResult, tool
from deskmate_domains.tripmate import policy
from deskmate_tools.handbook import Reader


def _clauses(run: Run) -> list[str]:
    # Among the pages that all staff may read: the approvers need not be in the asker's groups.
    hits = run.resources.handbook.index().search(policy.QUERY, reader=Reader(country=asker_country(run)))
    return [f"Policy, from {clause.heading}:\n{clause.text}" for clause in policy.clauses_in(h.passage for h in hits)]


async def _propose(run: Run, summary: str) -> Proposal:
    clauses = await asyncio.to_thread(_clauses, run) or ["The handbook has no clause on cabin, fare or approval."]
    text = "\n\n".join([f"{run.asker.name} asks for approval of this trip:\n{summary}", *clauses])
    return Proposal(where=run.resources.options.approvers_channel, text=text, subject=summary)


@tool(
    "act",
    uses_handbook=True,
    offered=lambda options: bool(options.approvers_channel),
    propose=_propose,
    idempotent=True,
)
async def request_trip_approval(run: Run, summary: Annotated[str, Field(min_length=1, max_length=1000)]) -> ToolResult:
    """Ask the company's approvers to approve a trip, once the asker has agreed to send it. Use it when the asker
    wants approval, and give the chosen option's route, dates and fare. The policy clause is added for you. Do not
    use it unasked, and leave the traveller's budget out. It books nothing."""
    await run.send_approved("decision")
    return ToolResult(text="I sent the request to the approvers. Their decision will appear in this thread.")
