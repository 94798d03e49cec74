"""Says whether a model is fit to judge, and has it take the exam if that is not known."""

import asyncio
import time

from pydantic import BaseModel

from deskmate.checks.judge import exam
from deskmate.checks.judge.ruling import AskJudge
from deskmate.store.exams import Exams
from deskmate.store.retrying import retry_in_thread

_POLL_SECONDS = 0.1
_SITTINGS = 2
"""One slip does not make a model unfit."""


class Fitness(BaseModel):
    fit: bool
    examined: bool = True
    """False when the exam could not be finished, which says nothing about the model."""
    why: str = ""
    """For a model that is not fit, such as "it passed a false sentence"."""


async def examine(exams: Exams, model: str, ask: AskJudge, seconds: float, *, again: bool = False) -> Fitness:
    """`model` names it with its address and token limit. `seconds` is the longest that `ask` can take."""
    key = f"{model} {exam.version()}"
    if not again and (row := await retry_in_thread(exams.read, key)).fit is not None:
        return Fitness(fit=row.fit, why=row.mistakes)
    if await retry_in_thread(exams.lock, key, seconds * len(exam.PAPERS) * _SITTINGS, again):
        mistakes = None
        try:
            mistakes = await _sit(ask)
        finally:
            await retry_in_thread(exams.unlock, key, mistakes)
        if mistakes is None:
            return Fitness(fit=False, examined=False)
    while (row := await retry_in_thread(exams.read, key)).locked_until > time.time():  # noqa: ASYNC110 (another process)
        await asyncio.sleep(_POLL_SECONDS)
    return Fitness(fit=bool(row.fit), examined=row.fit is not None, why=row.mistakes)


async def _sit(ask: AskJudge) -> list[str] | None:
    """The mistakes of the last sitting. None when a call failed."""
    mistakes: list[str] = []
    for _ in range(_SITTINGS):
        replies = []
        for paper in exam.PAPERS:
            if (reply := await ask(paper.prompt)) is None:
                return None
            replies.append(reply)
        if not (mistakes := list(exam.mistakes(replies))):
            break
    return mistakes
