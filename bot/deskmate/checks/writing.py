"""Checks what is written to order: a researcher's facts, a text made from them, and a proposal."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from deskmate.checks.check import choose_quotes, run_layers
from deskmate.checks.evidence import Evidence
from deskmate.checks.exact import exact_problems
from deskmate.checks.figures import stated_figures
from deskmate.checks.judge import AskJudge, judged, read_ruling, write_prompt
from deskmate.checks.reply import Sentence, citations, links, starts_with_not_found, without_citations
from deskmate.checks.verdict import NO_CITATION, Problem, Verdict
from deskmate.record import SentenceVerdict
from deskmate_domains.contract import Facts
from deskmate_tools.text import shorten

_MOST_FACTS = 12
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")


class Sifted(Verdict):
    """The verdict on a list of facts. Each has one entry in `sentences`, and each dropped one a problem."""

    kept: list[str]
    """With their citations."""
    checked: bool = True
    """False for a general topic, whose points have no source."""


async def sift_facts(reply: str, evidence: Evidence, judge: AskJudge | None = None) -> Sifted:
    """A fact rests on the passage that it cites, or else on the request. One judge call reads them all."""
    facts = _listed_facts(reply)
    citing, from_request = replace(evidence, must_cite=True), _resting_on(evidence.asked, evidence)
    bases = [citing if citations(fact) else from_request for fact in facts]
    faults = await asyncio.to_thread(lambda: [next(problems, None) for problems in map(exact_problems, facts, bases)])
    # With no citation at all, the topic is a general one. Its points may stay, labelled, if they hold no figure.
    general = [not (citations(reply) or links(fact) or stated_figures(fact)) for fact in facts]
    sifted = Sifted(by="exact", kept=[], sentences=[SentenceVerdict(text=fact, support="unchecked") for fact in facts])
    left = [n for n, fault in enumerate(faults) if not fault]
    ruling = None
    if left and judge:
        lines = [Sentence(without_citations(facts[n]), frozenset(citations(facts[n]))) for n in left]
        prompt = write_prompt(lines, replace(citing, asked=[], given=from_request.given), "facts")
        said = await judge(prompt)
        ruling = read_ruling(said or "", prompt)
        sifted.judge_unreadable = said is not None and not ruling
    if ruling:
        verdict, sifted.by = judged(lines, prompt, ruling, "facts"), "judge"
        for position, (n, result) in enumerate(zip(left, verdict.sentences, strict=True)):
            sifted.sentences[n] = result
            faults[n] = next((problem for problem in verdict.problems if problem.sentence == position), None)
            if result.support == "no_claim" and general[n]:
                sifted.checked = False
            elif result.support == "no_claim" and not citations(facts[n]):
                faults[n] = Problem(kind=NO_CITATION, detail=f'"{shorten(facts[n], 120)}" has no source.')
    elif left and judge:
        sifted.by = "none"
    else:  # Code cannot tell a general point from a paraphrase of the request.
        sifted.checked = not any(general[n] and not any(facts[n] in said for said in evidence.asked) for n in left)
    for n, fault in enumerate(faults):
        if fault:
            sifted.problems.append(fault.model_copy(update={"sentence": n}))
            sifted.sentences[n].support = "unsupported"
        else:
            sifted.kept.append(facts[n])
    sifted.quotes = choose_quotes("\n".join(sifted.kept), evidence.passages, sifted.sentences)
    return sifted


async def check_text(text: str, facts: Facts, evidence: Evidence, judge: AskJudge | None = None) -> Verdict:
    """A text may add warmth of its own, but no figure, link or promise."""
    return await run_layers(text, _resting_on([*facts.lines, *evidence.asked], evidence), judge, "text")


async def check_proposal(text: str, evidence: Evidence, judge: AskJudge | None = None) -> Verdict:
    """What an act would send may repeat the asker's messages and any tool result, and add nothing to them."""
    passages = [
        f"{p.full_text}\n{' '.join(url for _, url in p.links)} {p.url or ''}" for p in evidence.passages.values()
    ]
    basis = replace(_resting_on([*evidence.asked, *passages], evidence), calls=evidence.calls)
    return await run_layers(without_citations(text), basis, judge, "proposal")


def _listed_facts(reply: str) -> list[str]:
    lines = [] if starts_with_not_found(reply) else reply.splitlines()
    listed = [line for line in lines if _BULLET.match(line) or citations(line)]
    points = listed or [line for line in lines if not line.rstrip().endswith(":")]
    return [_BULLET.sub("", point).strip() for point in points if re.search(r"\w", point)][:_MOST_FACTS]


def _resting_on(texts: Sequence[str], evidence: Evidence) -> Evidence:
    """Evidence in which these texts are given, and no passage or tool result counts."""
    return replace(evidence, calls=[], passages={}, asked=[], last_reply="", given=[*texts, *evidence.given])
