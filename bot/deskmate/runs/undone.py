"""The parts of a request that the bot cannot do. An agent points at them, and code names them to the asker."""

import re
from dataclasses import replace

from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import Ending, Proposed, Reply
from deskmate.runs.replies import paragraphs
from deskmate_tools.language import _
from deskmate_tools.text import fold, literal, shorten

INSTRUCTIONS = "If they ask you to do what no tool does, add a line `CANNOT: ` and their exact words for it."
_LINE = re.compile(r"(?m)(?:^[ \t>*_`-]*|(?<=[.!?\]])[ \t]+)CANNOT[*_]*:[*_`]*(.*)$")


def taken_from(reply: str, run: DomainRun) -> str:
    """The reply without those lines, which the run keeps."""
    run.undone += filter(None, (words.strip(' *_`"“”.') for words in _LINE.findall(reply)))
    return _LINE.sub("", reply).strip()


def named(ending: Ending, parts: list[str], message: str) -> Ending:
    """Only the asker's own words are repeated, so there is nothing to check."""
    if not parts:
        return ending
    own = [f"“{literal(shorten(part, 200))}”" for part in dict.fromkeys(parts) if fold(part) in fold(message)]
    some = _("There is a part of your message that I have not done.")
    note = _("I have not done this part: {parts}.").format(parts=", ".join(own)) if own else some
    match ending:
        case Reply():
            return replace(
                ending, answer=paragraphs(ending.answer, note), gist=paragraphs(ending.gist, note), leaves_some_out=True
            )
        case Proposed(said=said):
            said = replace(said, answer=paragraphs(said.answer, note)) if said else Reply("answered", note, note)
            return replace(ending, said=said)
    return ending
