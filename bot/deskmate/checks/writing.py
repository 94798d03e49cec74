"""Checks a researcher's facts against their sources, and a text against the facts."""

import re
from dataclasses import replace

from pydantic import BaseModel

from deskmate.checks.answer import find_problems, link_problems
from deskmate.checks.assertions import claim_words
from deskmate.checks.claims import unsupported
from deskmate.checks.figures import find_figures
from deskmate.checks.grounds import Grounds, Problem
from deskmate.checks.lexicon import Lexicon
from deskmate.checks.reply import citations, links, read_sentences, starts_with_not_found
from deskmate.checks.sourcing import figure_problems
from deskmate_domains.contract import Facts
from deskmate_tools.handbook import Passage
from deskmate_tools.text import shorten

_MOST_FACTS = 12
_NEW_WORDS = 0.3
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")
_PROMISES = re.compile(
    r"\b(entitled|eligible|qualif\w+|must|mandatory|required|unlimited|free|(?:un)?paid|reimburs\w+|bonus|"
    r"(?:gets?|receives?) (?:an?|up to|extra)|we (?:also )?(?:offer|cover|provide|pay))\b",
    re.IGNORECASE,
)


class Sifted(BaseModel):
    kept: list[str]
    """With their citations."""
    checked: bool
    dropped: list[Problem]


def sift_facts(reply: str, grounds: Grounds) -> Sifted:
    lines = [] if starts_with_not_found(reply) else reply.splitlines()
    listed = [line for line in lines if _BULLET.match(line) or citations(line)]
    points = listed or [line for line in lines if not line.rstrip().endswith(":")]
    facts = [_BULLET.sub("", point).strip() for point in points if re.search(r"\w", point)][:_MOST_FACTS]
    grounds = replace(grounds, must_cite=True, question="")
    from_asker = _resting_on("\n".join(grounds.asked), grounds)
    general = not citations(reply)
    sifted = Sifted(kept=[], checked=True, dropped=[])
    for fact in facts:
        problems = find_problems(fact, grounds) if citations(fact) else _beyond_the_request(fact, from_asker)
        if problems and general and not links(fact) and not _has_figures(fact):
            problems, sifted.checked = [], False
        if problems:
            sifted.dropped.append(problems[0])
        else:
            sifted.kept.append(fact)
    return sifted


def text_problems(text: str, facts: Facts, grounds: Grounds) -> list[Problem]:
    """A text may add warmth of its own, but no figure, link or promise."""
    if not re.search(r"\w", text):
        return [Problem(kind="an empty reply", detail="The text is empty.")]
    basis = _resting_on("\n".join([*facts.lines, *grounds.asked]), grounds)
    problems = [*figure_problems(text, list(basis.passages.values()), basis), *link_problems(text, basis)]
    if facts.checked:
        promises = [replace(s, cites=frozenset({1})) for s in read_sentences(text) if _PROMISES.search(s.text)]
        doubts = unsupported(promises, basis.passages, "\n".join(grounds.given), "", Lexicon(grounds.embedder))
        problems += [Problem(kind="a claim with no support", detail=doubt) for doubt in doubts]
    return problems


def _beyond_the_request(fact: str, request: Grounds) -> list[Problem]:
    """Stricter than for a passage: a request names its subject, so any claim about that shares some of its words."""
    words = claim_words(fact)
    absent = Lexicon(request.embedder).absent(words, request.passages[1].text)
    if len(absent) > _NEW_WORDS * len(words):
        return [Problem(kind="no citation", detail=f'"{shorten(fact, 120)}" cites nothing, and is not in the request.')]
    return find_problems(f"{fact} [1]", request)


def _has_figures(text: str) -> bool:
    return any(figure.unit or not figure.spelled for figure in find_figures(text))


def _resting_on(text: str, grounds: Grounds) -> Grounds:
    """Grounds whose only passage, number 1, is this text."""
    passage = Passage(document="", title="", section="", text=text)
    return replace(grounds, calls=[], passages={1: passage}, asked=[], question="")
