"""What a domain gives the bot, and what the bot gives it in return."""

from deskmate_domains.contract.domain import Command, Domain, Findings, Job, Offer
from deskmate_domains.contract.form import Form, FormField, Submission
from deskmate_domains.contract.roles import Composition, Roles
from deskmate_domains.contract.run import (
    COMMA_SEPARATED,
    TERMINAL,
    Asker,
    Call,
    ChannelId,
    Computed,
    Exchange,
    Expects,
    Facts,
    MemberIds,
    Outcome,
    Proposal,
    Resources,
    Run,
    ToolResult,
    Written,
)
from deskmate_domains.contract.tool import Tool, tool
from deskmate_tools.errors import ToolError

__all__ = [
    "COMMA_SEPARATED",
    "TERMINAL",
    "Asker",
    "Call",
    "ChannelId",
    "Command",
    "Composition",
    "Computed",
    "Domain",
    "Exchange",
    "Expects",
    "Facts",
    "Findings",
    "Form",
    "FormField",
    "Job",
    "MemberIds",
    "Offer",
    "Outcome",
    "Proposal",
    "Resources",
    "Roles",
    "Run",
    "Submission",
    "Tool",
    "ToolError",
    "ToolResult",
    "Written",
    "tool",
]
