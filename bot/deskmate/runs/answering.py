"""Gets from a routed message to an ending: by the agent when there is a model, and else by direct mode."""

import asyncio
import logging

from pydantic import BaseModel
from pydantic_ai.exceptions import UnexpectedModelBehavior

from deskmate.checks.answer import Grounds, Problem, find_problems, says_not_found
from deskmate.checks.reply import only_asks, starts_with_not_found
from deskmate.limits import LimitReachedError
from deskmate.models.provider import Provider
from deskmate.record import REPLY, Mode
from deskmate.runs import endings
from deskmate.runs.conversation import Conversation, Draft
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import Ending
from deskmate.runs.guard import ModelFailedError
from deskmate_domains.common.follow_ups import question_chain
from deskmate_tools.text import literal, shorten

log = logging.getLogger(__name__)

_UNCHECKED = "I couldn't write an answer that passed my checks, so here is what I found."


class _Verdict(BaseModel):
    problems: list[Problem]


async def answer(run: DomainRun, provider: Provider | None) -> tuple[Mode, Ending]:
    mode: Mode = "agent" if provider else "direct"
    why = "No model is set"
    try:
        if provider:
            try:
                return mode, await _by_agent(run, provider)
            except ModelFailedError as error:
                if error.failure.kind == "setup":
                    return mode, endings.failed(
                        f"I can't answer: {literal(error.failure.text)}. An admin needs to fix it."
                    )
                why = f"The model is unavailable ({error.failure.text})"
            except UnexpectedModelBehavior:
                why = "The model's reply could not be used"
            mode = "direct"
            run.guard.log_event(f"{why}. Direct mode took over.")
        if not run.domain.plan:
            return mode, endings.failed(f"{why}, and I need one for this. An admin can check DESKMATE\\_MODEL.")
        await run.domain.plan(run)
        return mode, endings.quoted(run, f"{why}, so this is what my tools found, as it is.")
    except LimitReachedError as stop:
        return mode, endings.stopped(run, stop)


async def _by_agent(run: DomainRun, provider: Provider) -> Ending:
    if run.domain.opening:
        await run.domain.opening(run)
        if run.domain.findings(run).question:
            return endings.quoted(run, "")
    conversation = Conversation(run, provider)
    draft = await conversation.open()
    if problems := await _check(run, draft):
        steps = len(run.guard.steps)
        try:
            draft = await conversation.say(_retry_prompt(run, problems))
        except LimitReachedError as stop:
            if len(run.guard.steps) > steps:
                raise
            run.guard.log_event(f"No retry: {endings.describe_limit(stop, run.guard.limits)}.")
            return endings.quoted(run, _UNCHECKED)
        if await _check(run, draft):
            return await _in_place_of_the_reply(run)
    return endings.not_found(run) if _gave_up(run, draft) else endings.answered(run, draft)


async def _in_place_of_the_reply(run: DomainRun) -> Ending:
    """A model that never called a tool leaves nothing to show, so the fixed plan fetches what it can."""
    if run.domain.plan:
        try:
            await run.domain.plan(run)
        except LimitReachedError as stop:
            run.guard.log_event(f"Nothing more was fetched: {endings.describe_limit(stop, run.guard.limits)}.")
    return endings.quoted(run, _UNCHECKED)


async def _check(run: DomainRun, draft: Draft) -> list[Problem]:
    """Check the reply, and log it as a step whether or not it passes."""
    grounds = Grounds(
        calls=run.calls_that("read"),
        passages=run.passages,
        asked=[*(earlier.question for earlier in run.history), run.goal],
        given=[run.contact, run.house_rules],
        today=run.today,
        must_cite=run.domain.needs_handbook,
        question=" ".join(question_chain(run)),
        embedder=run.resources.embedder,
    )

    async def work() -> _Verdict:
        own = [] if only_asks(draft.text) else await asyncio.to_thread(run.domain.review, run, draft.text)
        problems = await asyncio.to_thread(find_problems, draft.text, grounds)
        return _Verdict(problems=problems + [Problem(kind=f"a {run.agent_name} rule", detail=one) for one in own])

    problems = [] if _gave_up(run, draft) else (await run.guard.journal.once("check", _Verdict, work)).problems
    result, summary = draft.text, "NOT_FOUND" if _gave_up(run, draft) else shorten(draft.text, 300)
    if problems:
        # The summary is posted with the log, where words that failed the check could be taken for an answer.
        summary = f"Failed the check, so not posted: {', '.join(dict.fromkeys(p.kind for p in problems))}."
        result = "\n".join([*(f"Failed the check: {problem.detail}" for problem in problems), "", draft.text])
    run.guard.log_step(run.agent_name, REPLY, {}, "refused" if problems else "ok", result, summary)
    return problems


def _gave_up(run: DomainRun, draft: Draft) -> bool:
    # A pitch that says what is missing still has a card to show.
    return says_not_found(draft.text) if run.domain.needs_handbook else starts_with_not_found(draft.text)


def _retry_prompt(run: DomainRun, problems: list[Problem]) -> str:
    reasons = "\n".join(f"- {problem.detail}" for problem in problems)
    return (
        f"Your reply was not sent, because it failed a check:\n{reasons}\n\n"
        "Write it again using only tool results, with each passage's number, like [1], after what it says. "
        f"If the results do not hold the answer, reply NOT_FOUND.\n\nQuestion: {run.goal}"
    )
