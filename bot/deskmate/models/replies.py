"""Looks a model's reply over before anything stores it."""

import json
from contextlib import suppress

from pydantic_ai import ModelResponse, TextPart, ThinkingPart, ToolCallPart

from deskmate_tools.text import storable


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


def ran_out_of_tokens(response: ModelResponse) -> bool:
    """Whether `max_tokens` was reached before there was any text, or a whole tool call."""
    if response.finish_reason != "length" or (response.text or "").strip():
        return False
    try:
        return not [call.args_as_dict(raise_if_invalid=True) for call in response.tool_calls]
    except (ValueError, AssertionError):
        return True
