"""Research, draft, edit. A request to change the last text goes straight to the editor."""

import re

from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Facts, Roles, Run, Written
from deskmate_domains.writing.agents import EDITOR, RESEARCHER, WRITER

_KINDS = r"announcement|post|paragraph|message|e-?mail|note|memo|blurb|article|reminder|summary|update|intro\w*|text"
_NEW_TEXT = re.compile(
    rf"\b(draft|write|compose|prepare|need|now)\b(?! it\b| that\b| this\b).{{0,40}}\b(about|on|announcing|for)\b|"
    rf"\b(an?|another)( [\w-]+){{0,2}} ({_KINDS}|one) (about|on|announcing|for)\b",
    re.IGNORECASE,
)
_MORE_FACTS = re.compile(r"\b(add|include|mention|cover|look up)\b(?! that\b)[^\d:]*$", re.IGNORECASE)
_TASK = re.compile(rf"^.{{0,60}}?\b({_KINDS})s? (about|on|announcing|explaining) ", re.IGNORECASE)
_IMPROVED = re.compile(
    r"(?im)(?:^[ \t#*_\d.)]*|(?<=[.!?] )[*_]*)(?:improved|revised|edited|final)"
    r"(?: (?:text|version|draft|paragraph|post|announcement))?[ \t*_]*(?::[*_]*|$)"
)


async def write(run: Run, roles: Roles) -> None:
    last = None if _NEW_TEXT.search(run.goal) else _last_text(run)
    if last and not _MORE_FACTS.search(run.goal):
        await _edit(run, roles, last.facts, last.text)
        return
    if search_documents.name in run.tools:
        await run.call(search_documents.name, query=_TASK.sub("", " ".join(run.goal.split())) or run.goal)
    facts = await roles.research("research", RESEARCHER, f"Request: {run.goal}")
    if not facts.lines:
        return
    so_far = ""
    if last:
        facts = Facts(lines=[*last.facts.lines, *facts.lines], checked=facts.checked and last.facts.checked)
        so_far = f"\n\nThe text so far:\n{last.text}"
    draft = await roles.compose("draft", WRITER, _brief(run, facts) + so_far, facts)
    await _edit(run, roles, facts, draft.text, _to_mend(draft.problems))


def improved_text(reply: str) -> str:
    """A reply that ignores the format is kept whole."""
    return _IMPROVED.split(reply, maxsplit=1)[-1].strip() or reply


async def _edit(run: Run, roles: Roles, facts: Facts, draft: str, to_mend: str = "") -> None:
    prompt = f"{_brief(run, facts)}\n\nDraft:\n{draft}"
    edit = await roles.compose("edit", EDITOR, prompt + to_mend, facts, improved_text)
    if edit.problems:
        await roles.compose("edit", EDITOR, prompt + _to_mend(edit.problems), facts, improved_text)


def _last_text(run: Run) -> Written | None:
    return next((earlier.written for earlier in reversed(run.history) if earlier.written), None)


def _brief(run: Run, facts: Facts) -> str:
    return "\n".join([f"Request: {run.goal}", "", "Facts:", *(f"- {line}" for line in facts.lines)])


def _to_mend(problems: list[str]) -> str:
    return "\n".join(["\n\nThese failed a check and must not appear:", *problems]) if problems else ""
