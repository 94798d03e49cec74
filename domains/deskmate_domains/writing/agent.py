"""Research, draft, edit: three roles, each told only its own job. The model says what a follow-up wants."""

import re

from pydantic_ai import Agent

from deskmate_domains.common.tools import search_documents
from deskmate_domains.contract import Facts, Roles, Run, Written
from deskmate_domains.writing.acts import cancel_post
from deskmate_domains.writing.wishes import propose_post, read_wish

RESEARCHER = Agent(
    name="researcher",
    instructions="""\
You gather facts for a text that someone else will write. List up to eight short, checkable facts, one a line, \
each starting with "- ".
- End a fact from a passage with that passage's number, like [1], and copy its figures with their units.
- A fact from the request itself needs no number. Keep the requester's words.
- The handbook has been searched already. Use a tool only if something needed is missing, and ignore passages on \
other subjects.
- For a general topic that no passage covers, list a few points that hold no figures.
- For a rule or benefit of this company that neither a passage nor the request states, reply with just NOT_FOUND.
- Write nothing but the list.
""",
)

WRITER = Agent(
    name="writer",
    instructions="""\
You write the requested text from the facts that come with it.
- Use no other fact, figure, date, name or link. Where one is needed, leave a gap such as [date].
- Follow the request's tone and length. Otherwise be warm, plain and brief.
- Reply with the text alone, in plain Markdown, without source numbers.
""",
)

EDITOR = Agent(
    name="editor",
    instructions="""\
You edit a draft. Make the change that is requested, or else the one that would help its readers most. Add no \
fact, figure, date, name or link beyond those given. Reply in exactly this form:

Suggestion: one specific improvement, in a sentence
Improved text:
the whole text, improved

If the request also asks for more than a text, such as to post or email it, end with a line `CANNOT: ` and its exact \
words for that.
""",
)


_KINDS = r"announcement|post|paragraph|message|e-?mail|note|memo|blurb|article|reminder|summary|update|intro\w*|text"
_TASK = re.compile(rf"^.{{0,60}}?\b({_KINDS})s? (about|on|announcing|explaining) ", re.IGNORECASE)
_LABEL = r"(?im)(?:^[ \t#*_\d.)]*|(?<=[.!?] )[*_]*){}[ \t*_]*(?::[*_]*|$)"
_IMPROVED = re.compile(_LABEL.format("improved (?:text|version)"))
_AFTER_A_SUGGESTION = re.compile(_LABEL.format(r"(?:improved|revised|edited|final)(?: \w+)?"))


async def write(run: Run, roles: Roles) -> None:
    wish = await read_wish(run, roles)
    if wish.kind in ("post", "elsewhere", "later"):
        await propose_post(run, roles, wish)
    elif wish.kind == "cancel":
        await run.call(cancel_post.name)
    elif wish.kind == "restore" and wish.text:
        roles.reuse(wish.text)
    else:
        await _compose(run, roles, wish.kind, None if wish.kind == "new" else wish.text)


async def _compose(run: Run, roles: Roles, wish: str | None, last: Written | None) -> None:
    facts = Facts() if wish == "edit" else await _research(run, roles)
    if not facts.lines:
        # With no readable choice, the researcher has had its turn, and now the editor has.
        if last and wish != "research":
            await _edit(run, roles, last.facts, last.text)
        return
    so_far = ""
    if last:
        facts = Facts(lines=[*last.facts.lines, *facts.lines], checked=facts.checked and last.facts.checked)
        so_far = f"\n\nThe text so far:\n{last.text}"
    draft = await roles.compose("draft", WRITER, _brief(run, facts) + so_far, facts)
    await _edit(run, roles, facts, draft.text, _to_mend(draft.problems))


def improved_text(reply: str) -> str:
    """A reply that ignores the format is kept whole."""
    mislabelled = not _IMPROVED.search(reply) and re.match(r"(?i)[\W\d_]*suggestion[*_]*:", reply)
    return (_AFTER_A_SUGGESTION if mislabelled else _IMPROVED).split(reply, maxsplit=1)[-1].strip() or reply


async def _research(run: Run, roles: Roles) -> Facts:
    if search_documents.name in run.tools:
        # The last line is also searched alone, so a guess at the subject only widens the search.
        request = " ".join(run.goal.split())
        await run.call(search_documents.name, query="\n".join(dict.fromkeys([request, _TASK.sub("", request)])))
    return await roles.research("research", RESEARCHER, f"Request: {run.goal}")


async def _edit(run: Run, roles: Roles, facts: Facts, draft: str, to_mend: str = "") -> None:
    prompt = f"{_brief(run, facts)}\n\nDraft:\n{draft}"
    edit = await roles.compose("edit", EDITOR, prompt + to_mend, facts, improved_text)
    if edit.problems:
        await roles.compose("edit", EDITOR, prompt + _to_mend(edit.problems), facts, improved_text)


def _brief(run: Run, facts: Facts) -> str:
    return "\n".join([f"Request: {run.goal}", "", "Facts:", *(f"- {line}" for line in facts.lines)])


def _to_mend(problems: list[str]) -> str:
    return "\n".join(["\n\nThese failed a check and must not appear:", *problems]) if problems else ""
