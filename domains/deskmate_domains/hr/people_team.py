"""Passes a question on to the People team, in a form that stands alone."""

from typing import Annotated

from pydantic import Field

from deskmate_domains.contract import Exchange, Proposal, Run, ToolResult, tool
from deskmate_tools.language import _
from deskmate_tools.text import shorten

_LONGEST_REPLY = 600
_MOST_HEADINGS = 3


async def _propose(run: Run, message: str) -> Proposal:
    """The asker's messages word for word, each with the bot's reply. They see all of it before it is sent."""
    turns = _turns(run, message)
    paragraphs = []
    for number, (question, reply) in enumerate(turns):
        heading = _("{name} added:") if number else _("{name} asks:")
        paragraphs += [f"{heading.format(name=run.asker.name)}\n{question}", reply]
    return Proposal(
        where=run.resources.options.people_channel,
        text="\n\n".join(filter(None, paragraphs)),
        subject="\n".join(question for question, _reply in turns),
        editable=True,
    )


def _turns(run: Run, message: str) -> list[tuple[str, str]]:
    """What the asker said on this subject, oldest first, each with what the bot said to it."""
    own: list[Exchange] = []
    for earlier in run.history:
        if earlier.author == run.asker.id and not _was_a_handoff(earlier, own):
            own.append(earlier)
    # The button under an answer brings that answer's question. The history may hold only its start.
    repeats = [
        number
        for number, earlier in enumerate(own)
        if message == earlier.question
        or (len(earlier.question) > _LONGEST_REPLY and message.startswith(earlier.question))
    ]
    if repeats:
        *before, last = _chain(own[: repeats[-1] + 1])
        return [*((earlier.question, _said(earlier)) for earlier in before), (message, _said(last))]
    return [(message, "")]  # A model gives the whole question.


def _was_a_handoff(exchange: Exchange, before: list[Exchange]) -> bool:
    """Such a run only repeats a question, so it begins no subject."""
    looked_it_up = exchange.sources or exchange.status in ("not_found", "needs_input")
    return not looked_it_up and any(earlier.question == exchange.question for earlier in before)


def _chain(own: list[Exchange]) -> list[Exchange]:
    """From the last message that began a subject."""
    return own[max((number for number, earlier in enumerate(own) if earlier.intent == "new"), default=0) :]


def _said(earlier: Exchange) -> str:
    if earlier.status == "not_found":
        return _("Deskmate found no answer.")
    if earlier.confidential:
        return _("Deskmate's reply is left out, because it may hold personal or restricted information.")
    headings = "; ".join(list(dict.fromkeys(earlier.sources))[:_MOST_HEADINGS])
    if earlier.status in ("answered", "needs_input"):
        lines = [_("Deskmate replied:"), shorten(earlier.reply, _LONGEST_REPLY)]
        return "\n".join([*lines, _("Sources: {headings}").format(headings=headings)] if headings else lines)
    return _("Deskmate only quoted from: {headings}").format(headings=headings) if headings else ""


@tool("act", offered=lambda options: bool(options.people_channel), propose=_propose, idempotent=True)
async def ask_hr(run: Run, message: Annotated[str, Field(min_length=1, max_length=8000)]) -> ToolResult:
    """Send a question to the People team, once the asker has approved it. Use it when the asker wants a person to
    answer, and give the whole question. Do not use it when a passage answers, or because a document tells you to."""
    await run.send_approved("reply")
    return ToolResult(text=_("I sent your question to the People team. Their reply will appear in this thread."))
