"""One model call: reserve its money, send it, look the reply over, settle, and try again when that may help."""

import asyncio
import json
import logging
import random
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic_ai import ModelMessage, ModelResponse, ModelSettings, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.models import DEFAULT_HTTP_TIMEOUT, ModelRequestParameters

from deskmate.limits import MICROS, LimitReachedError, StopReason
from deskmate.models.faults import REFUSED, Failure, Fault, classify
from deskmate.models.pricing import most_input_tokens
from deskmate.models.provider import Provider
from deskmate.store.ledger import Budget, BudgetHeldError, Ledger, Reservation
from deskmate.store.transactions import DATABASE_ERRORS, retry_in_thread
from deskmate.tuning import tuning
from deskmate_tools.language import N_
from deskmate_tools.text import storable

log = logging.getLogger(__name__)

T = TypeVar("T")

_LONGEST_LOOK = 0.5
_unfinished: set[asyncio.Task[Any]] = set()

__all__ = ["Failure", "Metered", "ModelCall", "call_model"]

_SHORTEST_TRY = 1
_PAUSED = Failure.of("down", N_("the model provider keeps failing, so it is not being called for a while"))


class ReservedMoney:
    """The ledger is told the truth even when the run is stopped, so no write here is ever cancelled."""

    def __init__(self, ledger: Ledger, budgets: Sequence[Budget], amount: int, model: str, timeout: float) -> None:
        self.amount = amount
        self._ledger = ledger
        self._budgets = budgets
        self._reservation = Reservation(model, timeout + tuning.model_settling)

    @property
    def share_of_month(self) -> float:
        caps = (budget.cap for budget in self._budgets if budget.reason == "workspace_cost" and budget.cap)
        return next((self.amount / cap for cap in caps), 0)

    async def reserve(self, patience: float) -> None:
        """Waits up to `patience` seconds for other runs' calls to end. Raises `LimitReachedError`."""
        waited, pause = 0.0, 0.05
        while self.amount:
            try:
                await self._try_to_reserve()
                return
            except BudgetHeldError:
                if waited >= patience:
                    raise
            began = time.monotonic()
            await asyncio.sleep(min(pause * random.uniform(0.5, 1), patience - waited))  # noqa: S311 (no secret)
            waited, pause = waited + time.monotonic() - began, min(_LONGEST_LOOK, 2 * pause)

    async def settle(self, charged: int) -> dict[str, int]:
        """Returns what each budget has used now, if that is known."""
        return await asyncio.shield(_start(self._write(self._ledger.settle, charged))) or {}

    def leave_unconfirmed(self, cause: str) -> asyncio.Future[None]:
        """It is written whether or not the result is awaited."""
        return asyncio.shield(_start(self._write(self._ledger.leave_unconfirmed, cause)))

    async def _try_to_reserve(self) -> None:
        reserving = _start(retry_in_thread(self._ledger.reserve, self._budgets, self.amount, self._reservation))
        try:
            await asyncio.shield(reserving)
        except asyncio.CancelledError:
            _start(self._release_after(reserving))
            raise

    async def _release_after(self, reserving: asyncio.Task[None]) -> None:
        with suppress(LimitReachedError, *DATABASE_ERRORS):
            await reserving
            await self._write(self._ledger.settle, 0)

    async def _write(self, work: Callable[[Reservation, Any], T], value: int | str) -> T | None:
        try:
            return await retry_in_thread(work, self._reservation, value) if self.amount else None
        except DATABASE_ERRORS:  # The reply is paid for, so it is used.
            log.warning("A model call stays charged at its reservation: the database could not be written.")
            return None


def _start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    _unfinished.add(task)  # The event loop keeps only a weak reference.
    task.add_done_callback(_unfinished.discard)
    return task


class Metered(BaseModel):
    """Exactly one of the response, the failure and the refusal is set."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    response: ModelResponse | None = None
    failure: Failure | None = None
    refused_by: StopReason | None = None
    retries: list[str] = []
    failed_charges: list[int] = []
    """What each failed request is charged, in their order."""
    requests: int = 0
    """How many were made. None is while the provider is paused."""
    seconds: float = 0
    """Spent on the requests and between them. Waiting for the database, or for room in a budget, is left out."""
    totals: dict[str, int] = Field(default={}, exclude=True)
    """What each budget had used afterwards, where settling showed it."""


@dataclass(frozen=True)
class ModelCall:
    messages: list[ModelMessage]
    parameters: ModelRequestParameters
    settings: ModelSettings
    max_tokens: int
    timeout: float
    """For all its requests together."""
    max_tokens_setting: str = "DESKMATE_LIMITS__MAX_TOKENS"
    """What to raise when reasoning leaves no room for a reply."""
    time_left: float | None = None
    """The run's, which also covers the pauses between requests. By default the time-out."""
    despite_outage: bool = False
    """Send it even while the provider is paused, as `doctor` does."""
    brief: bool = False
    """Ask for as little thinking as the model allows, as judging and routing do."""


async def call_model(provider: Provider, ledger: Ledger, budgets: Sequence[Budget], call: ModelCall) -> Metered:
    """The call is charged to each of the budgets, which may be any of an account's, in their order."""
    return await _Metering(provider, ledger, budgets, call).run()


class _Metering:
    def __init__(self, provider: Provider, ledger: Ledger, budgets: Sequence[Budget], call: ModelCall) -> None:
        self._provider, self._ledger, self._budgets, self._call = provider, ledger, budgets, call
        tokens = most_input_tokens(call.messages, call.parameters, trust_counts=not provider.is_fallback)
        self._most = provider.pricing.ceiling(tokens, call.max_tokens)
        self._result = Metered()
        self._paused = 0.0

    async def run(self) -> Metered:
        for usual_pause in (*tuning.model_retry_pauses, None):
            try:
                fault = await self._attempt()
            except LimitReachedError as refusal:
                return self._result if self._result.failure else Metered(refused_by=refusal.reason)
            if not fault or usual_pause is None or fault.retry_after is None:
                break
            pause = max(usual_pause, fault.retry_after)
            if self._timeout(after=pause) < _SHORTEST_TRY or self._provider.breaker.is_open:
                break
            await asyncio.sleep(pause)
            self._paused += pause
            self._result.seconds += pause
        return self._result

    def _timeout(self, after: float = 0) -> float:
        """How long the next request may take, if it is sent after such a pause."""
        call, spent = self._call, self._result.seconds
        time_left = call.timeout if call.time_left is None else call.time_left
        return min(call.timeout - (spent - self._paused), time_left - spent - after)

    async def _attempt(self) -> Fault | None:
        """Makes one request if it may, and notes the outcome in the result."""
        result, breaker, outages = self._result, self._provider.breaker, self._ledger.outages
        if (timeout := self._timeout()) <= 0:
            result.failure = result.failure or classify(TimeoutError(), self._provider).failure
            return None
        admission = await breaker.admit(outages, timeout)
        is_trial = admission == "trial" or self._call.despite_outage
        money = ReservedMoney(self._ledger, self._budgets, self._most, self._provider.name, timeout)
        if is_trial or admission == "usual":
            await money.reserve(patience=timeout)
            if is_trial or not breaker.is_open:  # It may have opened during the wait.
                return await self._request(money, timeout, is_trial=is_trial)
            await money.settle(0)
        result.failure = result.failure or _PAUSED
        return None

    async def _request(self, money: ReservedMoney, seconds: float, *, is_trial: bool) -> Fault | None:
        provider, call, result, outages = self._provider, self._call, self._result, self._ledger.outages
        if result.failure:
            result.retries, result.failure = [*result.retries, result.failure.text], None
        settings = provider.settings | call.settings | ModelSettings(max_tokens=call.max_tokens)
        if call.brief:  # Any level, even "low", would turn thinking on in a model that does not think by default.
            settings["thinking"] = False
        if call.timeout > DEFAULT_HTTP_TIMEOUT:  # Otherwise the SDK's stays, which soon gives up on connecting.
            settings["timeout"] = call.timeout
        sent_at = time.monotonic()
        outcome: ModelResponse | Fault
        try:
            async with asyncio.timeout(seconds):
                outcome = await provider.model.request(call.messages, settings, call.parameters)
        except asyncio.CancelledError:
            money.leave_unconfirmed("the run was stopped during the call")
            raise
        except Exception as error:  # A malformed reply can raise anything inside an SDK.
            outcome = classify(error, provider)
            log.warning("Model call failed: %s (%s)", outcome.failure.text, type(error).__name__)
        result.requests += 1
        result.seconds += time.monotonic() - sent_at

        if isinstance(outcome, ModelResponse):
            await self._accept(outcome, money)
            await provider.breaker.answered(outages)
            return None
        result.failure = outcome.failure
        result.failed_charges = [*result.failed_charges, money.amount if outcome.maybe_billed else 0]
        await (money.leave_unconfirmed(outcome.failure.text) if outcome.maybe_billed else money.settle(0))
        if outcome.is_outage:
            await provider.breaker.failed(outages, sent_at, money.share_of_month if outcome.maybe_billed else 0)
        elif is_trial:
            await provider.breaker.answered(outages)
        return outcome

    async def _accept(self, response: ModelResponse, money: ReservedMoney) -> None:
        if (cost := self._cost(response)) is None:
            await money.leave_unconfirmed("the reply did not count its tokens")
        else:
            self._result.totals = await money.settle(cost)
            response.usage.cost = Decimal(cost) / MICROS  # Or the library looks its price up once more.
        make_storable(response)
        drop_what_cannot_be_sent_back(response)
        if response.finish_reason == "content_filter":  # Whatever came before the stop is unfinished.
            self._result.failure = REFUSED
        elif ran_out_of_tokens(response):
            most, setting = self._call.max_tokens, self._call.max_tokens_setting
            template = N_("the model used all {tokens} tokens before it had a reply: raise {setting}")
            self._result.failure = Failure.of("max_tokens", template, tokens=f"{most:,}", setting=setting)
        else:
            self._result.response = response

    def _cost(self, response: ModelResponse) -> int | None:
        try:
            return self._provider.pricing.cost(response.usage) if response.usage.input_tokens > 0 else None
        except ValueError:
            return None


def make_storable(response: ModelResponse) -> None:
    """Before it is checked, so that what is stored and posted is what was checked."""
    for part in response.parts:
        if isinstance(part, TextPart | ThinkingPart):
            part.content = storable(part.content)
        elif isinstance(part, ToolCallPart):
            part.tool_name, part.tool_call_id = storable(part.tool_name), storable(part.tool_call_id)
            part.args = storable(part.args)
            if (
                isinstance(part.args, str) and "\\u" in part.args
            ):  # Arguments are JSON again, with escapes of their own.
                with suppress(ValueError, RecursionError):
                    part.args = json.dumps(storable(json.loads(part.args)), ensure_ascii=False)


def drop_what_cannot_be_sent_back(response: ModelResponse) -> None:
    """Anthropic rejects a blank text block, and OpenAI a reasoning item with nothing after it."""
    parts = [part for part in response.parts if not isinstance(part, TextPart) or part.content.strip()]
    while parts and isinstance(parts[-1], ThinkingPart):
        parts.pop()
    response.parts = parts


def ran_out_of_tokens(response: ModelResponse) -> bool:
    """Whether `max_tokens` was reached before there was any text, or a whole tool call."""
    if response.finish_reason != "length" or (response.text or "").strip():
        return False
    try:
        return not [call.args_as_dict(raise_if_invalid=True) for call in response.tool_calls]
    except (ValueError, AssertionError):
        return True
