"""The guard, the one way to a model or a tool: a run's limits, what it has used of them, and its step log."""

import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Coroutine, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic_ai import ModelMessage, ModelRequest, ModelResponse, ModelSettings, UserPromptPart
from pydantic_ai.messages import InstructionPart
from pydantic_ai.models import ModelRequestParameters

from deskmate.ids import derived_id
from deskmate.limits import MICROS, MODEL_FUEL, TOOL_FUEL, LimitReachedError, Limits
from deskmate.models.metering import Failure, Metered, ModelCall, call_model
from deskmate.models.provider import Provider
from deskmate.ops.tracing import span
from deskmate.record import Event, RunRecord, Step, to_micros
from deskmate.runtime.journal import Journal, M
from deskmate.store.ledger import Account, Ledger
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Outcome

T = TypeVar("T")
MODEL = "model"
JUDGE = "judge"
_LONGEST_PICK = 5
"""In words. A longer reply discusses the options."""


class ModelFailedError(Exception):
    """A model gave no usable reply, after its retries."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.text)
        self.failure = failure


@dataclass(frozen=True)
class Picked:
    """What a model made of a choice."""

    option: str | None = None
    """None when it gave no reply, or one that names no single option."""
    tokens: int = 0


class _ModelEntry(BaseModel):
    model_config = ConfigDict(defer_build=True)

    metered: Metered
    run_cost: int
    seconds: float


class Usage(BaseModel):
    """The counts that a run's record does not hold."""

    fuel: int = 0
    calls: dict[str, int] = {}
    """By tool, and of the model."""
    first_steps: dict[str, int] = {}
    """For each distinct tool call, the step that first made it."""
    repeats: int = 0


class Guard:
    """Every model call and tool call of a run, and of its sub-agents, passes through its one guard."""

    def __init__(
        self,
        limits: Limits,
        account: Account,
        ledger: Ledger,
        journal: Journal,
        thread_steps_used: int = 0,
        on_step: Callable[[Sequence[Step]], None] = lambda _: None,
        stop: asyncio.Event | None = None,
    ) -> None:
        self.limits = limits
        self.account = account
        self.journal = journal
        self.thread_steps_used = thread_steps_used
        self.steps: list[Step] = []
        self.events: list[Event] = []
        self.cost = 0
        self.model_calls = 0
        self.judge_calls = 0
        self.agent_replies = 0
        self.seconds = 0.0
        """The time of the run's work, added up. So a replay sees the same time, and an outage uses none."""
        self.stopped = False
        self.fell_back = False
        self.prompt_version: str | None = None
        self._stop = stop
        self.ledger = ledger
        self._on_step = on_step
        self.usage = Usage()
        self._keys: Counter[str] = Counter()
        self._unlogged_tokens = 0
        self._unlogged_judging = 0
        self._logged_seconds = 0.0

    def resume(self, paused: RunRecord, usage: Usage) -> None:
        """Takes up the log and the counts of a run that waited for an approval."""
        self.steps, self.events, self.usage = list(paused.steps), list(paused.events), usage
        self.cost, self.model_calls, self.judge_calls = (
            to_micros(paused.cost_usd),
            paused.model_calls,
            paused.judge_calls,
        )
        self.seconds = self._logged_seconds = paused.seconds
        self.prompt_version = paused.prompt_version

    async def once(self, name: str, kind: type[M], work: Callable[[], Awaitable[M]]) -> M:
        """Journals the work under the run, the coming step and this name."""
        key = f"{self.account.run_id}:step {len(self.steps) + 1}:{name}"
        self._keys[key] += 1
        return await self.journal.once(f"{key}:{self._keys[key]}", kind, work)

    def need_step(self) -> None:
        if self.stopped:
            raise LimitReachedError("user")
        if self.thread_steps_used + len(self.steps) >= self.limits.thread_steps:
            raise LimitReachedError("thread_steps")
        if len(self.steps) >= self.limits.steps:
            raise LimitReachedError("steps")
        self.need_time()

    def need_time(self) -> None:
        if self.seconds >= self.limits.time:
            raise LimitReachedError("time")

    def timeout(self, own: float) -> float:
        return min(own, self.limits.time - self.seconds)

    async def unless_stopped(self, work: Coroutine[Any, Any, T]) -> T | None:
        """None when the asker stops the run. For use inside a journal entry, so that a replay sees the same."""
        if self._stop is None:
            return await work
        if self._stop.is_set():
            work.close()
            return None
        working, waiting = asyncio.create_task(work), asyncio.create_task(self._stop.wait())
        try:
            await asyncio.wait([working, waiting], return_when=asyncio.FIRST_COMPLETED)
            return working.result() if working.done() else None
        finally:
            working.cancel()
            waiting.cancel()

    def note_prompt(self, *parts: object) -> None:
        """The first agent's prompt names the version."""
        self.prompt_version = self.prompt_version or derived_id(repr(parts))[:8]

    def take_fuel(self, name: str) -> None:
        """Count one call of a tool or the model against its quota and the fuel, or refuse it."""
        fuel = MODEL_FUEL if name == MODEL else TOOL_FUEL
        if self.usage.calls.get(name, 0) >= self.limits.quota.get(name.lower(), float("inf")):
            raise LimitReachedError("quota", name)
        if self.limits.fuel is not None and self.usage.fuel + fuel > self.limits.fuel:
            raise LimitReachedError("fuel")
        self.usage.calls[name] = self.usage.calls.get(name, 0) + 1
        self.usage.fuel += fuel

    def repeated_step(self, domain: str, tool: str, arguments: dict[str, Any]) -> int | None:
        """The earlier step that made this same call, if there is one."""
        key = json.dumps([domain, tool, arguments], sort_keys=True)
        first = self.usage.first_steps.setdefault(key, len(self.steps) + 1)
        return first if first <= len(self.steps) else None

    def count_repeat(self, tool: str) -> None:
        self.usage.repeats += 1
        if self.usage.repeats >= self.limits.loop:
            raise LimitReachedError("loop", tool)

    def log_step(
        self,
        agent: str,
        tool: str,
        args: dict[str, Any],
        outcome: Outcome,
        result: str,
        summary: str,
        **details: Any,
    ) -> Step:
        step = Step(
            n=len(self.steps) + 1,
            agent=agent,
            tool=tool,
            args=args,
            result=result,
            summary=summary,
            outcome=outcome,
            tokens=self._unlogged_tokens,
            running_cost_usd=self.cost / MICROS,
            judge_cost_usd=self._unlogged_judging / MICROS,
            ms=round((self.seconds - self._logged_seconds) * 1000),
            **details,
        )
        self.steps.append(step)
        self._unlogged_tokens, self._unlogged_judging, self._logged_seconds = 0, 0, self.seconds
        self._on_step(self.steps)
        return step

    def log_event(self, text: str, cost: int = 0) -> None:
        self.events.append(Event(after_step=len(self.steps), text=text, cost_usd=cost / MICROS))

    async def agent_call(
        self,
        provider: Provider,
        messages: list[ModelMessage],
        parameters: ModelRequestParameters,
        settings: ModelSettings,
        agent: str = "agent",
    ) -> ModelResponse:
        """An agent's model call, which needs room for the step that it leads to."""
        self.need_step()
        self.take_fuel(MODEL)
        call = ModelCall(messages, parameters, settings, provider.max_tokens(self.limits), self.limits.model_timeout)
        response = await self._with_fallback(provider, call, agent)
        self.agent_replies += 1
        self._unlogged_tokens += response.usage.total_tokens
        return response

    async def choose(
        self, provider: Provider, purpose: str, instructions: str, prompt: str, options: Collection[str]
    ) -> Picked:
        """Has the model pick one option. A limit or a fault gives none: the run meets that next."""
        try:
            self.need_step()
            response = await self.short_call(provider, purpose, instructions, prompt)
        except (LimitReachedError, ModelFailedError):
            return Picked()
        words = re.findall(r"[\w-]+", (response.text or "").rpartition("</think>")[2].lower())
        named = [option for option in options if option.lower() in words]
        is_clear = len(named) == 1 and len(words) <= _LONGEST_PICK
        return Picked(named[0] if is_clear else None, response.usage.total_tokens)

    async def short_call(self, provider: Provider, purpose: str, instructions: str, prompt: str) -> ModelResponse:
        """One question to the model, with no tools and little thinking."""
        message = ModelRequest([UserPromptPart(prompt)], instructions=instructions)
        parameters = ModelRequestParameters(instruction_parts=[InstructionPart(instructions)])
        call = ModelCall(
            [message], parameters, {}, provider.max_tokens(self.limits), self.limits.model_timeout, brief=True
        )
        if purpose == JUDGE:
            call = replace(call, max_tokens=provider.judge_max_tokens, max_tokens_setting="DESKMATE_JUDGE_MAX_TOKENS")
        return await self._with_fallback(provider, call, purpose)

    async def _with_fallback(self, provider: Provider, call: ModelCall, purpose: str) -> ModelResponse:
        """A model call that costs money and time, but no step, fuel or quota. `purpose` names it in the journal."""
        if not (self.fell_back and provider.fallback):
            try:
                return await self._paid_call(provider, call, purpose)
            except ModelFailedError as error:
                if not provider.fallback or error.failure.kind == "refused":
                    raise
            self.fell_back = True
            self.log_event(f"The fallback model, {provider.fallback.name}, took over.")
        if purpose != JUDGE:
            call = replace(call, max_tokens=provider.fallback.max_tokens(self.limits))
        return await self._paid_call(provider.fallback, call, purpose)

    async def _paid_call(self, provider: Provider, call: ModelCall, purpose: str) -> ModelResponse:
        call = replace(call, timeout=self.timeout(call.timeout), time_left=self.limits.time - self.seconds)

        async def work() -> _ModelEntry:
            calling = call_model(provider, self.ledger, self.account.budgets(self.limits), call)
            with span("model", model=provider.name):
                metered, seconds = await timed(self.unless_stopped(calling))
            # Read from the ledger, which also knows of a call that a crash or a stop cut off.
            scope = self.account.run_scope
            cost = (metered and metered.totals.get(scope)) or await retry_in_thread(self.ledger.used, scope)
            seconds = metered.seconds if metered else seconds  # Waiting for the database or for money is left out.
            return _ModelEntry(metered=metered or Metered(refused_by="user"), run_cost=cost, seconds=seconds)

        entry = await self.once(f"{purpose}:{MODEL}", _ModelEntry, work)
        spent = entry.run_cost - self.cost
        self.cost, self.seconds, result = entry.run_cost, self.seconds + entry.seconds, entry.metered
        if result.refused_by:
            self.stopped = result.refused_by == "user"
            raise LimitReachedError(result.refused_by)
        if result.requests:
            self.judge_calls += purpose == JUDGE
            self.model_calls += purpose != JUDGE
        for reason, charge in zip(result.retries, chain(result.failed_charges, repeat(0)), strict=False):
            self.log_event(f"Tried the model again: {reason}.", min(charge, spent))
            spent -= min(charge, spent)
        if result.response:
            self._unlogged_judging += spent if purpose == JUDGE else 0
            return result.response
        failure = result.failure or Failure(kind="down", text="the model did not answer")
        self.log_event(f"The model call failed: {failure.text}.", spent)
        self.need_time()
        raise ModelFailedError(failure)


async def timed(work: Awaitable[T]) -> tuple[T, float]:
    start = time.monotonic()
    return await work, time.monotonic() - start
