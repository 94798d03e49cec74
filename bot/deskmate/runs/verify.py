"""Checks what an agent wrote against what its run has seen, and logs the verdict. The judge's calls are guarded too."""

import hashlib
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from sqlalchemy import Engine

from deskmate.checks.check import check_reply
from deskmate.checks.evidence import Evidence
from deskmate.checks.exam import Fitness, examine
from deskmate.checks.figures import find_figures
from deskmate.checks.judge import AskJudge, Prompt
from deskmate.checks.sources import Calculated
from deskmate.checks.verdict import MENTAL_ARITHMETIC, Problem, Verdict
from deskmate.checks.writing import Sifted, check_proposal, check_text, sift_facts
from deskmate.ids import new_id
from deskmate.limits import LimitReachedError, Limits
from deskmate.models.provider import Provider
from deskmate.record import Step
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.guard import JUDGE, Guard, ModelFailedError
from deskmate.runs.request import Button
from deskmate.runtime.journal import Journal
from deskmate.store.ledger import Account
from deskmate.store.model_health import Exams
from deskmate_domains.contract import Call, Facts, ToolResult
from deskmate_tools.language import N_
from deskmate_tools.text import count, shorten

V = TypeVar("V", bound=Verdict)
_LAYERS = {"exact": "the exact check", "judge": "the judge"}
_UNREAD = "No judge read it, so it is not shown."
_FEWEST_WORDS = 4
"""An act's arguments that are shorter, such as a kind of leave, make no claim for a judge to read."""
_NO_RULING = N_("the model that checks my answers gave no verdict")
_NO_ROOM = N_("a limit allowed no check")
_UNFIT = N_("the model that checks my answers has not passed its exam")


@dataclass
class GuardedJudge:
    """The checks' `AskJudge`. It gives None when the judge cannot be used, and keeps the reason."""

    provider: Provider
    guard: Guard
    engine: Engine | None = None
    """Where the exam's results are. None for the exam itself, or when the model is known to be fit."""
    obstacle: str = ""
    """For the log."""
    excuse: str = _NO_RULING
    """For the asker."""

    async def __call__(self, prompt: Prompt) -> str | None:
        try:
            if await self._is_ready():
                return (await self.guard.short_call(self._alone, JUDGE, prompt.instructions, prompt.case)).text or ""
        except LimitReachedError as stop:
            if stop.reason == "user":
                raise
            self.obstacle, self.excuse = f"the {stop.reason} limit allowed no call", _NO_ROOM
        except ModelFailedError as error:
            self.obstacle = error.failure.text
            # It did reply, so in the exam this is a mistake and no outage.
            if error.failure.kind == "max_tokens" or (error.failure.kind == "refused" and not self.engine):
                return ""
        return None

    async def choose(self, instructions: str, prompt: str, options: Collection[str]) -> str | None:
        if not await self._is_ready():
            return None
        return (await self.guard.choose(self._alone, JUDGE, instructions, prompt, options)).option

    @property
    def _alone(self) -> Provider:
        return replace(self.provider, fallback=None)  # The fallback has an exam of its own to pass.

    async def _is_ready(self) -> bool:
        self.guard.need_time()
        if self.engine and not await is_fit(self._alone, self.guard, self.engine):
            self.obstacle, self.excuse = f"{self.provider.name} has not passed the judge's exam", _UNFIT
            return False
        return True


async def verify_reply(run: DomainRun, reply: str) -> Verdict:
    """Checks an agent's reply, and logs it as a step whether or not it passes."""

    def own() -> list[Problem]:
        return [Problem(kind=f"a {run.agent_name} rule", detail=one) for one in run.domain.review(run, reply)]

    verdict = await _checked(run, lambda judge: check_reply(reply, _evidence(run), judge, own_rules=own))
    _log(run, run.agent_name, reply, shorten(reply, 300), verdict)
    return verdict


async def verify_facts(run: DomainRun, agent: str, reply: str) -> Sifted:
    """Keeps those of a researcher's facts that have a source, and logs the step."""
    sifted = await _checked(run, lambda judge: sift_facts(reply, _evidence(run), judge))
    kept = _UNREAD if sifted.by == "none" else "\n".join(f"- {fact}" for fact in sifted.kept)
    dropped = f"Dropped {count(len(sifted.problems), 'fact')} that failed the check." if sifted.problems else ""
    result = "\n".join([*(f"Dropped: {problem.detail}" for problem in sifted.problems), reply])
    summary = f"{kept}\n{dropped}".strip() or "NOT_FOUND"
    _log_step(run, agent, result, summary, sifted, kept=bool(sifted.kept) or sifted.passed)
    return sifted


async def verify_text(run: DomainRun, agent: str, reply: str, text: str, facts: Facts) -> Verdict:
    """Checks the text that was taken from a writer's reply against its facts, and logs the step."""
    verdict = await _checked(run, lambda judge: check_text(text, facts, _evidence(run), judge))
    _log(run, agent, reply, reply, verdict)
    return verdict


async def verify_proposal(run: DomainRun, arguments: dict[str, Any]) -> ToolResult | None:
    """The refusal of an act whose arguments hold something invented. With no ruling, the asker's click decides."""
    said = "\n".join(value for value in arguments.values() if isinstance(value, str))
    evidence = _evidence(run)
    from_the_asker = isinstance(run.turn.request.trigger, Button) or any(said in one for one in evidence.asked)
    if from_the_asker or not any(map(str.isalnum, said)):
        return None
    evidence = replace(evidence, given=[*evidence.given, *(exchange.reply for exchange in run.history)])
    has_claims = len(said.split()) >= _FEWEST_WORDS or not said.isascii()
    verdict = await _checked(run, lambda judge: check_proposal(said, evidence, judge if has_claims else None))
    if not verdict.problems:
        return None
    # This text is posted with the log, so it names the kind of fault and repeats nothing that the model made up.
    faults = (f"{p.kind}{'' if p.sentence is None else f' in sentence {p.sentence + 1}'}" for p in verdict.problems)
    text = f"Not proposed: it holds {', '.join(dict.fromkeys(faults))}. Use only tool results and the asker's words."
    return ToolResult(text=text)


async def invents_nothing(run: DomainRun, text: str) -> bool:
    """Whether each of its figures and links is in a tool result or a message."""
    return (await check_proposal(text, _evidence(run))).passed


def judge_of(run: DomainRun) -> GuardedJudge | None:
    """A run that has moved to the fallback model is judged by that, unless the judge is a separate one."""
    turn = run.turn
    model = turn.answering if turn.judge and turn.provider and turn.judge.name == turn.provider.name else turn.judge
    return GuardedJudge(model, run.guard, run.resources.database) if model else None


def retry_prompt(run: DomainRun, verdict: Verdict) -> str:
    """Without a reminder of NOT_FOUND, which makes a weak model give up on a passage that does answer."""
    reasons = "\n".join(f"- {problem.detail}" for problem in verdict.problems)
    return (
        f"Your reply was not sent, because it failed a check:\n{reasons}\n\n"
        "Write it again using only tool results, with each passage's number, like [1], after what it says."
        f"\n\nQuestion: {run.goal}"
    )


def why_refused(step: Step) -> str:
    """For the log, of a reply that did not pass."""
    if step.checked_by == "none":
        return "no judge read it"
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
    # Why an errand was refused comes from the asker's records, so a reply may explain it.
    refusals = [call for call in run.calls if call.outcome == "error" and not call.fault and call.tool in run.tools]
    done += [call.model_copy(update={"outcome": "ok"}) for call in refusals if run.tools[call.tool].personal]
    names = (name for call in run.calls for name in call.result.names)
    written = (
        f"{one.author} wrote: {one.text}" for referral in run.turn.context.referrals for one in referral.messages
    )
    return Evidence(
        today=run.today,
        passages=run.passages,
        calls=[*run.calls_that("read"), *done, *run.team_calls],
        asked=[*(earlier.question for earlier in run.history), run.turn.request.text],
        last_reply=run.history[-1].reply if run.history else "",
        given=[run.contact, run.house_rules, *names, *written, *([] if run.domain.pipeline else run.person.known)],
        must_cite=run.domain.needs_handbook,
    )


async def _checked(run: DomainRun, check: Callable[[AskJudge | None], Awaitable[V]]) -> V:
    verdict = await check(judge := judge_of(run))
    if judge and verdict.by == "none":
        verdict.excuse = judge.excuse
        run.guard.log_event(f"The judge did not decide: {judge.obstacle or 'its reply could not be read'}.")
    return verdict


def _log(run: DomainRun, agent: str, reply: str, summary: str, verdict: Verdict) -> None:
    # The summary is posted with the log, where words that did not pass could be taken for an answer.
    if verdict.problems:
        summary = f"Failed the check, so not posted: {', '.join(dict.fromkeys(p.kind for p in verdict.problems))}."
        reply = "\n".join([*(f"Failed the check: {problem.detail}" for problem in verdict.problems), "", reply])
    _log_step(run, agent, reply, _UNREAD if verdict.by == "none" else summary, verdict, kept=verdict.passed)


def _log_step(run: DomainRun, agent: str, result: str, summary: str, verdict: Verdict, *, kept: bool) -> None:
    run.log_reply(agent, result, summary, [problem.kind for problem in verdict.problems], kept=kept)
    run.steps[-1].checked_by, run.steps[-1].sentences = verdict.by, verdict.sentences
    if run.turn.judge and verdict.by != "none":
        run.guard.log_event(f"Decided by {_LAYERS[verdict.by]}.")


async def fitness(provider: Provider, guard: Guard, engine: Engine, *, again: bool = False) -> Fitness:
    """Whether the model is fit. It takes the exam if it must, charged to the guard's month and to nothing else."""
    month, name = guard.limits.workspace_cost, f"exam-{new_id()}"
    budgets = dict.fromkeys(("cost", "thread_cost", "user_cost", "workspace_cost"), month)
    limits = Limits.model_validate(budgets | {"model_timeout": guard.limits.model_timeout, "time": 86_400})
    own = Guard(limits, Account(name, name, name, guard.account.day), guard.ledger, Journal())
    judge = GuardedJudge(provider, own)
    address = hashlib.sha256((provider.model.base_url or "").encode()).hexdigest()[:8]  # It can hold a password.
    candidate = f"{provider.name} {address} {provider.judge_max_tokens}"
    result = await examine(Exams(engine), candidate, judge, limits.model_timeout, again=again)
    return result if result.examined else Fitness(fit=False, examined=False, why=judge.obstacle)


async def is_fit(provider: Provider, guard: Guard, engine: Engine) -> bool:
    """`fitness` within a run: journalled, and ended by Stop."""

    async def work() -> Fitness:
        return await guard.unless_stopped(fitness(provider, guard, engine)) or Fitness(fit=False, examined=False)

    return (await guard.once("fitness", Fitness, work)).fit


def describe_fitness(provider: Provider, result: Fitness) -> str:
    """A sentence for an operator."""
    if result.fit:
        return f"{provider.name} passed the judge's exam."
    if not result.examined:
        return f"{provider.name} could not take the judge's exam{f' ({result.why})' if result.why else ''}."
    return f"{provider.name} failed the judge's exam: {result.why}. Set DESKMATE_JUDGE_MODEL to a stronger model."
