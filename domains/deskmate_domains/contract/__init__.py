"""What a domain gives the bot, and what the bot gives it in return."""

from deskmate_domains.contract.domain import Command, Domain, Findings, Job
from deskmate_domains.contract.form import Form, FormField, Submission
from deskmate_domains.contract.run import (
    TERMINAL,
    Asker,
    Call,
    Computed,
    Exchange,
    MemberIds,
    Outcome,
    Resources,
    Run,
    ToolResult,
)
from deskmate_domains.contract.tool import Tool, tool
from deskmate_tools.errors import ToolError

__all__ = [
    "TERMINAL",
    "Asker",
    "Call",
    "Command",
    "Computed",
    "Domain",
    "Exchange",
    "Findings",
    "Form",
    "FormField",
    "Job",
    "MemberIds",
    "Outcome",
    "Resources",
    "Run",
    "Submission",
    "Tool",
    "ToolError",
    "ToolResult",
    "tool",
]
