"""Loads the configured models, each with the settings that its provider needs."""

import hashlib
import re
import shlex
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from genai_prices.data_snapshot import get_snapshot
from pydantic_ai import ModelSettings, UserError
from pydantic_ai.models import Model, infer_model

from deskmate.errors import SetupError
from deskmate.limits import Limits, micros
from deskmate.models.breaker import Breaker
from deskmate.models.pricing import Pricing, find_pricing, is_local
from deskmate.settings import Price, Settings

_FALLBACK = "DESKMATE_FALLBACK_"
_KEY_VARIABLES = {
    "azure": "AZURE_OPENAI_API_KEY",
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK or AWS_ACCESS_KEY_ID",
    "cohere": "CO_API_KEY",
    "huggingface": "HF_TOKEN",
}
"""Those that are not the provider's name and _API_KEY."""
_RESPONSES_API = {"openai-chat": "openai", "azure": "azure-responses"}
"""For each way to OpenAI's Chat Completions API, the way to its Responses API."""
_ROOM_WITHOUT_THINKING = 2048
_SHARE_OF_A_BUDGET = 1 / 3


@dataclass(frozen=True)
class Provider:
    name: str
    model: Model
    pricing: Pricing
    settings: ModelSettings
    breaker: Breaker
    judge_max_tokens: int
    """Its longest reply as a judge, in the exam and afterwards alike."""
    fallback: "Provider | None" = None
    prefix: str = "DESKMATE_"
    """What the names of its settings begin with."""

    @property
    def is_fallback(self) -> bool:
        return self.prefix == _FALLBACK

    @property
    def variable(self) -> str:
        return f"{self.prefix}MODEL"

    @property
    def key_variable(self) -> str:
        system = self.model.system.split("-")[0]
        return _KEY_VARIABLES.get(system, f"{system.upper()}_API_KEY")

    @property
    def responses_name(self) -> str | None:
        return _responses_name(self.name)

    def max_tokens(self, limits: Limits) -> int:
        """The default leaves room to think, unless reserving that would leave a run no money for its other calls."""
        if "max_tokens" in limits.model_fields_set:
            return limits.max_tokens
        if is_local(self.model):  # It must fit into a small context.
            return _ROOM_WITHOUT_THINKING
        budget = micros(min(limits.cost, limits.thread_cost, limits.user_cost, limits.workspace_cost))
        share = budget * _SHARE_OF_A_BUDGET / self._cost_of_thinking if self._cost_of_thinking else 1
        return max(_ROOM_WITHOUT_THINKING, int(limits.max_tokens * min(1, share)))

    @cached_property
    def _cost_of_thinking(self) -> int:
        return self.pricing.ceiling(0, Limits().max_tokens)


def load_provider(settings: Settings) -> Provider | None:
    if not settings.model:
        if settings.fallback_model:
            raise SetupError("DESKMATE_FALLBACK_MODEL needs a DESKMATE_MODEL to stand in for.")
        return None
    provider = _load(settings.model, settings.price, "DESKMATE_", settings)
    if settings.fallback_model:
        return replace(provider, fallback=_load(settings.fallback_model, settings.fallback_price, _FALLBACK, settings))
    return provider


def judge_is_off(settings: Settings) -> bool:
    """By the operator's choice, which is not the same as having no model."""
    return (settings.judge_model or "").strip().lower() == "off"


def load_judge(settings: Settings, provider: Provider | None) -> Provider | None:
    """The model that reads replies against their sources: the agent's own, unless another is set."""
    if not settings.judge_model:
        return provider
    if judge_is_off(settings):
        return None
    return _load(settings.judge_model, settings.judge_price, "DESKMATE_JUDGE_", settings)


def _load(name: str, price: Price | None, prefix: str, settings: Settings) -> Provider:
    model = _connect(name, f"{prefix}MODEL")
    tuning = _without_retries(model) | _reasoning_with_tools(name, model, f"{prefix}MODEL")
    if is_local(model):  # Small models ramble at a server's default temperature. Hosted ones may refuse any other.
        tuning["temperature"] = 0
    elif not price:  # A set price has no rate for writing to a cache, which costs more.
        tuning["cache"] = {"messages": False}
    if _takes_store(model):  # Or the provider keeps each prompt and reply for later retrieval.
        tuning["openai_store"] = False
    address = hashlib.sha256((model.base_url or "").encode()).hexdigest()[:8]  # It can hold a password.
    pricing = find_pricing(model, price, f"{prefix}PRICE")
    breaker = Breaker(f"{name} {address}")
    return Provider(
        name, model, pricing, cast(ModelSettings, tuning), breaker, settings.judge_max_tokens, prefix=prefix
    )


def _connect(name: str, variable: str) -> Model:
    if ":" not in name:
        raise SetupError(f"{variable} must name a provider and a model, such as anthropic:claude-haiku-5-5.")
    try:
        return infer_model(name)
    except (UserError, ImportError, ValueError) as error:
        if isinstance(error, ImportError) and (extra := re.search(r"pydantic-ai-slim\[.+?\]", str(error))):
            command = f'{shlex.quote(sys.executable)} -m pip install "{extra[0]}"'
            raise SetupError(f"{variable}={name} needs a package that is not installed. Run: {command}") from None
        # The library's advice goes on to name Python arguments, which are no use to an operator.
        advice = str(error).split(" or pass it via")[0].split(" or pass the")[0].rstrip(".")
        raise SetupError(f"{variable}={name} cannot be used: {advice}.") from None


def _without_retries(model: Model) -> dict[str, Any]:
    """An SDK's own retries would go unreserved."""
    client = getattr(model, "client", None)
    if client is None or not hasattr(client, "max_retries"):
        return {"max_retries": 0}
    # As a setting, it would copy the client for each request, and each copy waits for a free thread before it sends.
    client.max_retries = 0
    return {}


def _takes_store(model: Model) -> bool:
    """Some companies' copies of OpenAI's API, such as Google's, refuse a request that has the field `store`."""
    if model.system != "openai":
        return model.system == "azure"
    try:
        return get_snapshot().find_provider(None, None, model.base_url).id in ("openai", "azure")
    except LookupError:  # An unknown address may be a proxy to OpenAI.
        return True


def _reasoning_with_tools(name: str, model: Model, variable: str) -> dict[str, Any]:
    """Over Chat Completions, OpenAI's later models take tools only while they do not reason."""
    if not (instead := _responses_name(name)):
        return {}
    from pydantic_ai.providers.openai import OpenAIProvider  # Only now, because OpenAI's SDK is slow to import.

    profile: dict[str, Any] = dict(OpenAIProvider.model_profile(model.model_name) or {})  # Azure's does not say.
    if not (
        profile.get("openai_chat_function_tools_require_reasoning_off") and profile.get("thinking_enabled_by_default")
    ):
        return {}
    if not profile.get("openai_supports_reasoning_effort_none"):
        raise SetupError(f"{name} takes tools only through the Responses API. Set {variable}={instead}.")
    return {"openai_reasoning_effort": "none"}


def _responses_name(name: str) -> str | None:
    kind, _, model = name.partition(":")
    return f"{_RESPONSES_API[kind]}:{model}" if kind in _RESPONSES_API else None
