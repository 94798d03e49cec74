"""What went wrong with a model call: what people are told, whether it may be billed, and whether to try again."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel
from pydantic_ai import UserError
from pydantic_ai.exceptions import (
    ContentFilterError,
    ModelAPIError,
    ModelAuthenticationError,
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelHTTPError,
    ModelNotFoundError,
    ModelQuotaExceededError,
    ModelRequestRejectedError,
)

from deskmate.models.provider import Provider
from deskmate_tools.language import N_, _

_GATEWAY_ERRORS = (502, 504, 520, 524)
"""A gateway that lost the reply, or gave up waiting for it, may have left the model running."""
_FILTER_CODES = ("content_filter", "content_policy_violation", "invalid_prompt")
"""Of OpenAI and its copies, which reject such a prompt with HTTP 400."""

Kind = Literal["setup", "down", "timeout", "credit", "max_tokens", "refused"]


class Failure(BaseModel):
    kind: Kind
    """A wrong set-up fails the run. The others hand it to direct mode."""
    text: str
    """Written here, never by the provider, whose errors can quote the key or the prompt."""
    template: str = ""
    """The text as the catalogues have it, before `values` are filled in."""
    values: dict[str, str] = {}

    @classmethod
    def of(cls, kind: Kind, template: str, **values: str) -> "Failure":
        return cls(kind=kind, text=template.format(**values), template=template, values=values)

    def translated(self) -> str:
        """The text for the asker. Logs keep the English."""
        return _(self.template).format(**self.values) if self.template else self.text


REFUSED = Failure.of("refused", N_("the model refused, or its provider's content filter stopped it"))


@dataclass(frozen=True)
class Fault:
    failure: Failure
    maybe_billed: bool = False
    retry_after: float | None = None
    """None when another try would fail in the same way."""
    is_outage: bool = False
    """Whether the circuit breaker counts it."""


def classify(error: Exception, provider: Provider) -> Fault:
    if isinstance(error, TimeoutError):
        failure = Failure.of("timeout", N_("the model did not answer in time"))
        return Fault(failure, maybe_billed=True, is_outage=True)
    if isinstance(error, ContentFilterError):
        return Fault(REFUSED, maybe_billed=True)
    if isinstance(error, ModelAPIError) and error.provider_error_code in _FILTER_CODES:
        return Fault(REFUSED)
    if isinstance(error, ModelQuotaExceededError):
        return Fault(Failure.of("credit", N_("the account with the model provider has run out of credit or quota")))
    if isinstance(error, ModelContextWindowExceededError):
        return Fault(
            Failure.of("down", N_("the prompt is too long for the model in {setting}"), setting=provider.variable)
        )
    if template := _wrong_setup(error, provider):
        names = {"setting": provider.variable, "key": provider.key_variable, "model": provider.responses_name}
        return Fault(Failure.of("setup", template, **{name: str(value) for name, value in names.items()}))
    if isinstance(error, ModelHTTPError):
        return _http_fault(error)
    if _never_connected(error):
        failure = Failure.of("down", N_("the model provider could not be reached"))
        return Fault(failure, retry_after=0, is_outage=True)
    failure = Failure.of("down", N_("the model provider's reply was broken"))
    return Fault(failure, maybe_billed=True, retry_after=0, is_outage=True)


def _wrong_setup(error: Exception, provider: Provider) -> str | None:
    status = error.status_code if isinstance(error, ModelHTTPError) else None
    if isinstance(error, ModelNotFoundError) or status == 404:
        return N_("the provider does not know the model in {setting}")
    if status == 403:  # The key may be right, and lack this model or this region.
        return N_("the provider denies the key in {key} access to the model in {setting}")
    if isinstance(error, ModelAuthenticationError) or status == 401:
        return N_("the model provider rejected the key in {key}")
    # An Azure deployment's name need not say which model it is, so only the reply can tell.
    body = error.body if isinstance(error, ModelHTTPError) else None
    if isinstance(body, dict) and body.get("param") == "reasoning_effort" and provider.responses_name:
        return N_("this model takes tools only through the Responses API: set {setting}={model}")
    if status is None and isinstance(error, ModelRequestRejectedError | UserError):  # Raised before anything is sent.
        return N_("the model in {setting} cannot take this kind of request")
    return None


def _http_fault(error: ModelHTTPError) -> Fault:
    status = error.status_code
    passing = status in (408, 409, 429) or status >= 500
    maybe_billed = status in _GATEWAY_ERRORS
    return Fault(
        Failure.of("down", N_("the model provider answered HTTP {status}"), status=str(status)),
        maybe_billed,
        retry_after=(error.retry_after or 0) if passing else None,
        # A provider that says when to come back is obeyed instead.
        is_outage=maybe_billed or (status >= 500 and not error.retry_after),
    )


def _never_connected(error: BaseException | None) -> bool:
    if isinstance(error, ModelConnectionError) and error.phase:
        return error.phase in ("pool", "connect")
    # By name, because the SDKs use different HTTP libraries.
    while error and type(error).__name__ not in ("ConnectError", "ConnectTimeout", "ClientConnectorError"):
        error = error.__cause__
    return error is not None
