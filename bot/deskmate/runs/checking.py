"""Gives the checks what a run has seen, and logs what they find."""

import asyncio
from collections.abc import Callable, Sequence

from pydantic import BaseModel

from deskmate.checks.grounds import Grounds, Problem
from deskmate.runs.domain_run import DomainRun
from deskmate_domains.common.follow_ups import question_chain


class _Verdict(BaseModel):
    problems: list[Problem]


def grounds_of(run: DomainRun) -> Grounds:
    done = [call for call in run.calls_that("act") if call.outcome == "ok"]
    return Grounds(
        calls=[*run.calls_that("read"), *done, *run.team_calls],
        passages=run.passages,
        asked=[*(earlier.question for earlier in run.history), run.message],
        given=[run.contact, run.house_rules, *(name for call in run.calls for name in call.result.names)],
        today=run.today,
        must_cite=run.domain.needs_handbook,
        question=" ".join(question_chain(run)),
        embedder=run.resources.embedder,
    )


async def checked(run: DomainRun, check: Callable[[], list[Problem]]) -> list[Problem]:
    """In a thread, and journalled: the embedding model need not give the same vectors twice."""

    async def work() -> _Verdict:
        return _Verdict(problems=await asyncio.to_thread(check))

    return (await run.guard.journal.once("check", _Verdict, work)).problems


def log_reply(run: DomainRun, agent: str, reply: str, summary: str, problems: Sequence[Problem]) -> None:
    kinds = list(dict.fromkeys(problem.kind for problem in problems))
    if problems:
        # The summary is posted with the log, where words that failed the check could be taken for an answer.
        summary = f"Failed the check, so not posted: {', '.join(kinds)}."
        reply = "\n".join([*(f"Failed the check: {problem.detail}" for problem in problems), "", reply])
    run.log_reply(agent, reply, summary, kinds, kept=not problems)
