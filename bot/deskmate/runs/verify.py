"""Checks what an agent wrote against what its run has seen, and logs the verdict."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar

from deskmate.checks.evidence import Evidence
from deskmate.checks.exact.figures import find_figures
from deskmate.checks.exact.sources import Calculated, Source
from deskmate.checks.judge.ruling import AskJudge
from deskmate.checks.language import language_of
from deskmate.checks.layers import check_reply
from deskmate.checks.reply import starts_with_not_found
from deskmate.checks.verdict import MENTAL_ARITHMETIC, Problem, Verdict
from deskmate.checks.writing import Sifted, check_proposal, check_text, sift_facts
from deskmate.record import Step
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.judging import GuardedJudge
from deskmate_domains.contract import Call, Facts, ToolResult
from deskmate_tools.countries import country_name
from deskmate_tools.text import count, keywords, shorten

V = TypeVar("V", bound=Verdict)

_REJECTED_BY = "rejected_by"
"""In the data of a refused proposal's result: the layer that refused it."""
_LAYERS = {"exact": "the exact check", "judge": "the judge", "none": "no judge"}
_FEWEST_WORDS = 4
"""An act's arguments that are shorter, such as a kind of leave, make no claim for a judge to read."""


def gave_up(run: DomainRun, reply: str) -> bool:
    """Whether the agent says that it has no answer. A reply with a card to show may say what is missing."""
    return starts_with_not_found(reply)


async def verify_reply(run: DomainRun, reply: str) -> Verdict:
    """Checks an agent's reply, and logs it as a step whether or not it passes."""

    def own() -> list[Problem]:
        return [Problem(kind=f"a {run.agent_name} rule", detail=one) for one in run.domain.review(run, reply)]

    verdict = await _checked(run, Verdict, lambda judge: check_reply(reply, _evidence(run), judge, own_rules=own))
    _log(run, run.agent_name, reply, shorten(reply, 300), verdict)
    return verdict


async def verify_facts(run: DomainRun, agent: str, reply: str) -> Sifted:
    """Keeps those of a researcher's facts that have a source, and logs the step."""
    sifted = await _checked(run, Sifted, lambda judge: sift_facts(reply, _evidence(run), judge))
    kept = "\n".join(f"- {fact}" for fact in sifted.kept)
    dropped = f"Dropped {count(len(sifted.problems), 'fact')} that failed the check." if sifted.problems else ""
    result = "\n".join([*(f"Dropped: {problem.detail}" for problem in sifted.problems), reply])
    summary = f"{kept}\n{dropped}".strip() or "NOT_FOUND"
    _log_step(run, agent, result, summary, sifted, kept=bool(sifted.kept) or sifted.passed)
    return sifted


async def verify_text(run: DomainRun, agent: str, reply: str, text: str, facts: Facts) -> Verdict:
    """Checks the text that was taken from a writer's reply against its facts, and logs the step."""
    verdict = await _checked(run, Verdict, lambda judge: check_text(text, facts, _evidence(run), judge))
    _log(run, agent, reply, reply, verdict)
    return verdict


async def verify_proposal(run: DomainRun, arguments: dict[str, Any]) -> ToolResult | None:
    """The refusal of an act whose arguments hold something invented, or else None."""
    said = "\n".join(value for value in arguments.values() if isinstance(value, str))
    evidence = _evidence(run)
    if not any(map(str.isalnum, said)) or any(said in message for message in evidence.asked):
        return None
    evidence = replace(evidence, given=[*evidence.given, *(exchange.reply for exchange in run.history)])
    has_claims = len(said.split()) >= _FEWEST_WORDS or not said.isascii()
    verdict = await _checked(run, Verdict, lambda judge: check_proposal(said, evidence, judge if has_claims else None))
    if not verdict.problems:
        return None
    # This text is posted with the log, so it names the kind of fault and repeats nothing that the model made up.
    faults = (f"{p.kind}{'' if p.sentence is None else f' in sentence {p.sentence + 1}'}" for p in verdict.problems)
    text = f"Not proposed: it holds {', '.join(dict.fromkeys(faults))}. Use only tool results and the asker's words."
    return ToolResult(text=text, data={_REJECTED_BY: verdict.by})


def retry_prompt(run: DomainRun, verdict: Verdict) -> str:
    """Without a reminder of NOT_FOUND, which makes a weak model give up on a passage that does answer."""
    reasons = "\n".join(f"- {problem.detail}" for problem in verdict.problems)
    return (
        f"Your reply was not sent, because it failed a check:\n{reasons}\n\n"
        "Write it again using only tool results, with each passage's number, like [1], after what it says."
        f"\n\nQuestion: {run.goal}"
    )


def why_refused(step: Step) -> str:
    """For the log, of a reply that failed the check."""
    return f"{MENTAL_ARITHMETIC}, which failed the check" if MENTAL_ARITHMETIC in step.faults else "it failed the check"


def unused_sums(run: DomainRun, answer: str) -> list[Call]:
    """The calculations whose result is neither in the answer nor in a later one."""
    sums = [(call, call.result.computed) for call in run.calls if call.result.computed]
    figures = find_figures(answer) if sums else []
    units = frozenset(figure.unit for figure in figures if figure.unit)
    return [
        call
        for call, computed in sums
        if computed.value is not None
        and not any(computed.value in later.inputs for _, later in sums if later is not computed)
        and not any(map(Calculated(computed.value, units).backs, figures))
    ]


def _evidence(run: DomainRun) -> Evidence:
    done = [call for call in run.calls_that("act") if call.outcome == "ok"]
    country = [f"The asker works in {country_name(run.person.country)}."] if run.person.country else []
    names = (name for call in run.calls for name in call.result.names)
    return Evidence(
        today=run.today,
        passages=run.passages,
        calls=[*run.calls_that("read"), *done, *run.team_calls],
        asked=[*(earlier.question for earlier in run.history), run.shared.request.text],
        last_reply=run.history[-1].reply if run.history else "",
        given=[run.contact, run.house_rules, *names, *([] if run.domain.pipeline else [*country, *run.person.facts])],
        must_cite=run.domain.needs_handbook,
    )


async def _checked(run: DomainRun, kind: type[V], check: Callable[[AskJudge | None], Awaitable[V]]) -> V:
    shared, model = run.shared, run.shared.judge
    if model and shared.provider and run.guard.fell_back and model.name == shared.provider.name:
        model = shared.provider.fallback
    judge = GuardedJudge(model, run.guard, shared.judge_max_tokens, run.resources.database) if model else None
    found = await check(judge)

    async def first_found() -> V:
        return kind.model_validate(found.model_dump())  # The journal keeps only the fields that were set.

    # A replay takes the journal's verdict: the embedding model need not give the same vectors twice.
    verdict = await run.guard.once("check", kind, first_found)
    if judge and (obstacle := "its reply could not be read" if verdict.judge_unreadable else judge.obstacle):
        run.guard.log_event(f"The judge did not decide: {obstacle}.")
    return verdict


def _log(run: DomainRun, agent: str, reply: str, summary: str, verdict: Verdict) -> None:
    if verdict.by == "none":
        summary = "No judge read it, so not posted."
    if verdict.problems:
        # The summary is posted with the log, where words that failed the check could be taken for an answer.
        summary = f"Failed the check, so not posted: {', '.join(dict.fromkeys(p.kind for p in verdict.problems))}."
        reply = "\n".join([*(f"Failed the check: {problem.detail}" for problem in verdict.problems), "", reply])
    _log_step(run, agent, reply, summary, verdict, kept=verdict.passed)


def _log_step(run: DomainRun, agent: str, result: str, summary: str, verdict: Verdict, *, kept: bool) -> None:
    run.log_reply(agent, result, summary, [problem.kind for problem in verdict.problems], kept=kept)
    run.steps[-1].checked_by = run.shared.checked_by = verdict.by
    run.steps[-1].sentences = verdict.sentences
    run.shared.personal |= _may_reveal(run, result)
    if run.shared.judge:
        run.guard.log_event(f"Decided by {_LAYERS[verdict.by]}.")


def arguments_may_reveal(run: DomainRun) -> bool:
    """Whether the agent may have put the asker's private facts into a search of its own."""
    chosen = (step for step in run.steps[1:] if step.passages) if run.has_model else ()
    return any(_may_reveal(run, " ".join(map(str, step.args.values()))) for step in chosen)


def _may_reveal(run: DomainRun, reply: str) -> bool:
    """Whether it may rest on the asker's private facts. Across languages that cannot be ruled out."""
    if not (values := [fact.partition(": ")[2] or fact for fact in run.person.facts]):
        return False
    said, asked = set(keywords(reply)), set(keywords(run.shared.request.text))
    found = [*(passage.full_text for passage in run.passages.values()), *(call.result.text for call in run.calls)]
    public = asked.union(*map(keywords, found))
    phrases = [set(keywords(phrase)) for value in values for phrase in re.split(r"[,;()]", value)]
    figures = (figure for figure in find_figures(reply) if figure.unit or figure.kind == "date")
    shows = any((phrase & said) - public for phrase in phrases) or any(map(Source("\n".join(values)).backs, figures))
    hints = language_of(reply) == "other" or any(phrase <= said and not phrase <= asked for phrase in phrases)
    return shows or (hints and not run.resources.sample)  # A hint at a made-up employee gives nothing away.
