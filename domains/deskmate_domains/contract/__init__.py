"""What a domain gives the bot, and what the bot gives it in return."""

from deskmate_domains.contract.domain import Command, Domain, Findings, Job
from deskmate_domains.contract.run import Asker, Call, Computed, Exchange, Outcome, Resources, Run, ToolResult
from deskmate_domains.contract.tool import Tool, tool
from deskmate_tools.errors import ToolError

__all__ = [
    "Asker",
    "Call",
    "Command",
    "Computed",
    "Domain",
    "Exchange",
    "Findings",
    "Job",
    "Outcome",
    "Resources",
    "Run",
    "Tool",
    "ToolError",
    "ToolResult",
    "tool",
]
