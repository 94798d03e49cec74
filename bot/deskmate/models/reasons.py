"""A provider's own words for a failure. They can quote the prompt, so only `doctor` listens, to its own requests."""

from dataclasses import replace

from pydantic_ai import ModelMessage, ModelResponse, ModelSettings
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel

from deskmate.models.provider import Provider
from deskmate.ops.logs import redact
from deskmate_tools.text import shorten

_LONGEST = 400


class Reasons:
    def __init__(self) -> None:
        self._last = ""

    def listen_to(self, provider: Provider) -> Provider:
        """The same provider, without a fallback that would hide its faults."""
        return replace(provider, model=_Overheard(provider.model, self), fallback=None)

    def note(self, reason: str) -> None:
        self._last = shorten(" ".join(redact(reason).split()), _LONGEST)

    @property
    def quoted(self) -> str:
        """A sentence to append, or nothing."""
        return f' The reason given: "{self._last}"' if self._last else ""


class _Overheard(WrapperModel):
    def __init__(self, model: Model, reasons: Reasons) -> None:
        super().__init__(model)
        self._reasons = reasons

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        try:
            response = await self.wrapped.request(messages, model_settings, model_request_parameters)
        except Exception as error:
            self._reasons.note(_message(getattr(error, "body", None)) or _first_cause(error))
            raise
        if response.finish_reason == "content_filter":
            details = response.provider_details or {}
            given = (details[key] for key in ("refusal", "block_reason", "finish_reason") if details.get(key))
            self._reasons.note(str(next(given, "")))
        return response


def _message(body: object) -> str:
    """Each provider nests it differently."""
    if isinstance(body, dict):
        return _message(body.get("error") or body.get("message")) or str(body or "")
    return str(body or "")


def _first_cause(error: BaseException) -> str:
    """An SDK says "Connection error" of a wrong certificate and of an unknown host alike."""
    return (_first_cause(error.__cause__) if error.__cause__ else "") or str(error)
