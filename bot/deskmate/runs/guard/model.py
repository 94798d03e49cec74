"""The model as an agent sees it."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelSettings,
    RunContext,
    ToolAvailabilityDeltaPart,
    ToolDefinition,
)
from pydantic_ai.models import CompletedStreamedResponse, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel

from deskmate.models.provider import Provider
from deskmate.runs.guard.core import Guard

TODAY = "Today is "
"""Instructions from here on change with the day and the asker, and are no part of the prompt's version."""


class GuardedModel(WrapperModel):
    """Sends every request through the guard, and offers only tools that the guard runs."""

    def __init__(self, provider: Provider, guard: Guard, agent: str, tools: Sequence[ToolDefinition]) -> None:
        super().__init__(provider.model)
        self._source = provider
        self._guard = guard
        self._agent = agent
        self._tools = list(tools)

    def prepare_messages(
        self, messages: list[ModelMessage], model_request_parameters: ModelRequestParameters | None = None
    ) -> list[ModelMessage]:
        # The library does not know the guard's tools, and would tell the model that each one it has used is gone.
        return super().prepare_messages(list(map(_without_tool_changes, messages)), model_request_parameters)

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        # A provider's own tools would run, and be billed, where no step or reservation sees them.
        parameters = replace(
            model_request_parameters, function_tools=self._tools, tool_visibility=None, native_tools=[], output_tools=[]
        )
        instructions = "\n".join(part.content for part in parameters.instruction_parts or [])
        self._guard.note_prompt(instructions.rpartition(TODAY)[0], [(t.name, t.description) for t in self._tools])
        response = await self._guard.agent_call(self._source, messages, parameters, model_settings or {}, self._agent)
        calls = response.tool_calls
        if len({call.tool_call_id for call in calls}) < len(calls):  # Some local servers reuse one id.
            for number, call in enumerate(calls):
                call.tool_call_id += f"_{number}"
        return response

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        """The same metered request, replayed as a stream."""
        response = await self.request(messages, model_settings, model_request_parameters)
        yield CompletedStreamedResponse(response, model_request_parameters=model_request_parameters, replay_events=True)

    async def compact_messages(self, *_arguments: Any, **_options: Any) -> ModelResponse:
        raise NotImplementedError("Compaction is a model call that the ledger would not see.")


def _without_tool_changes(message: ModelMessage) -> ModelMessage:
    if not isinstance(message, ModelRequest):
        return message
    return replace(message, parts=[part for part in message.parts if not isinstance(part, ToolAvailabilityDeltaPart)])
