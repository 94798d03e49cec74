"""What a domain gives the bot, and what the bot gives it in return."""

from deskmate_domains.contract.capabilities import Command, HomeSection, Job, Offer, Register, Storage, Terminal
from deskmate_domains.contract.domain import Domain, Findings
from deskmate_domains.contract.form import Form, FormField, Submission
from deskmate_domains.contract.messages import Decider, File, Message, Messenger, TeamDecision
from deskmate_domains.contract.roles import Composition, Roles
from deskmate_domains.contract.run import (
    COMMA_SEPARATED,
    NAMED_CHANNELS,
    TERMINAL,
    Asker,
    Call,
    ChannelId,
    Choice,
    Computed,
    Exchange,
    Expects,
    Facts,
    Intent,
    MemberIds,
    NeedsAnswerError,
    Outcome,
    Proposal,
    Question,
    Resources,
    Run,
    ToolResult,
    Written,
)
from deskmate_domains.contract.setup import Import, Setting
from deskmate_domains.contract.tool import Tool, tool
from deskmate_tools.errors import ToolError
from deskmate_tools.people.person import Person

__all__ = [
    "COMMA_SEPARATED",
    "NAMED_CHANNELS",
    "TERMINAL",
    "Asker",
    "Call",
    "ChannelId",
    "Choice",
    "Command",
    "Composition",
    "Computed",
    "Decider",
    "Domain",
    "Exchange",
    "Expects",
    "Facts",
    "File",
    "Findings",
    "Form",
    "FormField",
    "HomeSection",
    "Import",
    "Intent",
    "Job",
    "MemberIds",
    "Message",
    "Messenger",
    "NeedsAnswerError",
    "Offer",
    "Outcome",
    "Person",
    "Proposal",
    "Question",
    "Register",
    "Resources",
    "Roles",
    "Run",
    "Setting",
    "Storage",
    "Submission",
    "TeamDecision",
    "Terminal",
    "Tool",
    "ToolError",
    "ToolResult",
    "Written",
    "tool",
]
