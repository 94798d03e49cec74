"""Takes a reply through the two layers: code, and then the judge. With no judge given, code decides alone."""

import asyncio
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from deskmate.checks.evidence import Evidence, may_ask
from deskmate.checks.exact import exact_problems, worked_out
from deskmate.checks.figures import find_figures
from deskmate.checks.judge import AskJudge, Genre, judged, read_ruling, write_prompt
from deskmate.checks.reply import citations, read_sentences, split_sentences
from deskmate.checks.verdict import MENTAL_ARITHMETIC, NO_CITATION, Problem, Verdict
from deskmate.record import Layer, SentenceVerdict
from deskmate_tools.handbook import Passage
from deskmate_tools.text import keywords

Rules = Callable[[], Iterable[Problem]]
"""Further exact checks of one reply. They run in a thread."""

_MOST_PROBLEMS = 10

_FIGURE_WEIGHT = 3


async def check_reply(
    reply: str, evidence: Evidence, judge: AskJudge | None = None, *, own_rules: Rules = tuple
) -> Verdict:
    """Checks an agent's answer or pitch. `own_rules` are its domain's."""
    genre: Genre = "answer" if evidence.must_cite else "advice"
    verdict = await run_layers(reply, evidence, judge, genre, own_rules)
    if verdict.by != "none" and not verdict.problems and _lacks_citation(reply, evidence, verdict):
        verdict.problems.append(Problem(kind=NO_CITATION, detail="The reply cites no passage."))
    if verdict.by == "judge" and (rejected := {problem.sentence for problem in verdict.problems}):
        sums = await asyncio.to_thread(worked_out, reply, evidence)
        verdict.problems += [
            Problem(kind=MENTAL_ARITHMETIC, detail=f'Work out "{figure}" with `calculate`.', sentence=position)
            for position, figure in sums.items()
            if position in rejected
        ]
    if verdict.passed and verdict.by == "exact":
        verdict.only_asks = _only_asks(reply, evidence, verdict.sentences)
    if verdict.passed:
        verdict.quotes = await asyncio.to_thread(choose_quotes, reply, evidence.passages, verdict.sentences)
    return verdict


async def run_layers(
    reply: str, evidence: Evidence, judge: AskJudge | None, genre: Genre, more_rules: Rules = tuple
) -> Verdict:
    def exact() -> Verdict:
        return _by_code("exact", reply, [*exact_problems(reply, evidence), *more_rules()])

    verdict = await asyncio.to_thread(exact)
    if verdict.problems or not judge:
        return verdict
    sentences = read_sentences(reply)
    prompt = await asyncio.to_thread(write_prompt, sentences, evidence, genre)
    said = await judge(prompt)
    if said is not None and (ruling := read_ruling(said, prompt)):
        return judged(sentences, prompt, ruling, genre)
    return Verdict(by="none", sentences=verdict.sentences, judge_unreadable=said is not None)


def _by_code(layer: Layer, reply: str, problems: Sequence[Problem]) -> Verdict:
    faulty = {problem.sentence for problem in problems}
    sentences = [
        SentenceVerdict(text=sentence.text, support="unsupported" if position in faulty else "unchecked")
        for position, sentence in enumerate(read_sentences(reply))
    ]
    return Verdict(by=layer, problems=list(dict.fromkeys(problems))[:_MOST_PROBLEMS], sentences=sentences)


def _lacks_citation(reply: str, evidence: Evidence, verdict: Verdict) -> bool:
    """Only a judge can tell that a handbook answer with nothing behind it claims nothing, as "I can't see that"."""
    if not evidence.must_cite or citations(reply) or evidence.results or evidence.calendars or may_ask(reply):
        return False
    return any(sentence.support != "no_claim" and not sentence.quote for sentence in verdict.sentences)


def _only_asks(reply: str, evidence: Evidence, sentences: Sequence[SentenceVerdict]) -> bool:
    """By its shape alone. A reply with tool results to tell of is a question only if it is nothing else."""
    asks = [may_ask(sentence.text) for sentence in sentences]
    return not citations(reply) and (all(asks) if evidence.results else any(asks))


def choose_quotes(reply: str, passages: Mapping[int, Passage], judged: Sequence[SentenceVerdict]) -> dict[int, str]:
    """The first that a judge named, or else the one that shares most with the reply."""
    named = {sentence.passage: sentence.quote for sentence in reversed(judged)}
    cited = (number for number in sorted(citations(reply)) if number in passages)
    return {number: named.get(number) or _closest_sentence(reply, number, passages[number]) for number in cited}


def _closest_sentence(reply: str, number: int, passage: Passage) -> str:
    claim = " ".join(sentence.text for sentence in read_sentences(reply) if number in (sentence.cites or [number]))
    words, figures = set(keywords(claim)), {figure.value for figure in find_figures(claim)}

    def overlap(candidate: str) -> int:
        shared_figures = figures & {figure.value for figure in find_figures(candidate)}
        return len(words & set(keywords(candidate))) + _FIGURE_WEIGHT * len(shared_figures)

    candidates = [part for part in split_sentences(passage.text) if re.search(r"[^\W\d]", part)]
    return max(candidates or [passage.text], key=overlap).removeprefix("- ")
