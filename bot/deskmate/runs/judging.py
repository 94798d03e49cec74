"""The judge's model calls, through the guard: for a run's replies, and for the exam."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import Engine

from deskmate.checks.exam import Fitness, examine
from deskmate.checks.judge import Prompt
from deskmate.ids import new_id
from deskmate.limits import LimitReachedError, Limits
from deskmate.models.provider import Provider
from deskmate.runs.guard.core import JUDGE, Guard, ModelFailedError
from deskmate.runtime.journal import Journal
from deskmate.store.exams import Exams
from deskmate.store.ledger import Account
from deskmate_tools.language import N_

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
            if error.failure.kind == "max_tokens":  # It did reply, so in the exam this is a mistake and no outage.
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
