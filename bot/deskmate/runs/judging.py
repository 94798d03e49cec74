"""The judge's model calls, through the guard: for a run's replies, and for the exam."""

import hashlib
from dataclasses import dataclass, replace

from pydantic_ai import ModelRequest, UserPromptPart
from pydantic_ai.messages import InstructionPart
from pydantic_ai.models import ModelRequestParameters
from sqlalchemy import Engine

from deskmate.checks.judge.fitness import Fitness, examine
from deskmate.checks.judge.prompt import Prompt
from deskmate.limits import LimitReachedError, Limits
from deskmate.models.provider import Provider
from deskmate.runs.guard.core import JUDGE, Guard, ModelFailedError
from deskmate.runs.guard.journal import Journal
from deskmate.runs.request import new_id
from deskmate.store.exams import Exams
from deskmate.store.ledger import Account


@dataclass
class GuardedJudge:
    """The checks' `AskJudge`. It gives None when the judge cannot be used, and keeps the reason."""

    provider: Provider
    guard: Guard
    max_tokens: int
    engine: Engine | None = None
    """Where the exam's results are. None for the exam itself, or when the model is known to be fit."""
    obstacle: str = ""

    async def __call__(self, prompt: Prompt) -> str | None:
        alone = replace(self.provider, fallback=None)  # The fallback has an exam of its own to pass.
        message = ModelRequest([UserPromptPart(prompt.case)], instructions=prompt.instructions)
        parameters = ModelRequestParameters(instruction_parts=[InstructionPart(prompt.instructions)])
        try:
            self.guard.need_time()
            if self.engine and not await is_fit(alone, self.guard, self.engine):
                self.obstacle = f"{alone.name} has not passed the judge's exam"
                return None
            response = await self.guard.paid_call(alone, [message], parameters, {}, self.max_tokens, JUDGE)
        except LimitReachedError as stop:
            if stop.reason == "user":
                raise
            self.obstacle = f"the {stop.reason} limit allowed no call"
        except ModelFailedError as error:
            self.obstacle = error.failure.text
        else:
            return response.text or ""
        return None


async def fitness(provider: Provider, guard: Guard, engine: Engine, *, again: bool = False) -> Fitness:
    """Whether the model is fit. It takes the exam if it must, charged to the guard's month and to nothing else."""
    month, name = guard.limits.workspace_cost, f"exam-{new_id()}"
    budgets = dict.fromkeys(("cost", "thread_cost", "user_cost", "workspace_cost"), month)
    limits = Limits.model_validate(budgets | {"model_timeout": guard.limits.model_timeout, "time": 86_400})
    own = Guard(limits, Account(name, name, name, guard.account.day), guard.ledger, Journal())
    judge = GuardedJudge(provider, own, provider.judge_max_tokens)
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
