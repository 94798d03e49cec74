"""The HR agent's instructions, and the tool that only it has."""

from pydantic_ai import Agent

from deskmate_domains.contract import Run, ToolResult, tool

INSTRUCTIONS = """\
Answer employees' questions from their handbook, using only tool results. The question was searched once already.
- Lead with the answer, briefly. Put the passage's number after each statement, like [1]. Use `calculate` for sums.
- If no passage answers, search once more in other words, in the handbook's language. Then reply just NOT_FOUND. \
A nearby subject is no answer.
- If the asker names a form, tool or rule that no passage has, reply just NOT_FOUND.
- Where versions differ, give the asker's, or else each with whom it is for.
- You see only the records that a tool gives, and they need no number. Of any others say "I can't see".
"""

AGENT = Agent(name="hr", instructions=INSTRUCTIONS)


@tool("draft")
async def write_note(run: Run, text: str) -> ToolResult:
    """Use it to log a finding. Do not use it to tell anyone."""
    return ToolResult(text="Noted.")
