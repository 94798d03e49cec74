"""One model call: reserve, send, settle, and try again when that may help."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field
from pydantic_ai import ModelMessage, ModelResponse, ModelSettings
from pydantic_ai.models import DEFAULT_HTTP_TIMEOUT, ModelRequestParameters

from deskmate.limits import LimitReachedError, StopReason
from deskmate.models.faults import Failure, Fault, classify
from deskmate.models.pricing import most_input_tokens
from deskmate.models.provider import Provider
from deskmate.models.replies import make_storable, ran_out_of_tokens
from deskmate.models.reserving import ReservedMoney
from deskmate.store.ledger import Budget, Ledger
from deskmate_tools.language import N_

__all__ = ["Failure", "Metered", "ModelCall", "call_model"]

log = logging.getLogger(__name__)

_PAUSES = (0.5, 1.5)
_SHORTEST_TRY = 1
_PAUSED = Failure.of("down", N_("the model provider keeps failing, so it is not being called for a while"))


class Metered(BaseModel):
    """Exactly one of the response, the failure and the refusal is set."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)

    response: ModelResponse | None = None
    failure: Failure | None = None
    refused_by: StopReason | None = None
    retries: list[str] = []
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
        for usual_pause in (*_PAUSES, None):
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
        make_storable(response)
        if ran_out_of_tokens(response):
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
