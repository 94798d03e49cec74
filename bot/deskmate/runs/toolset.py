"""Runs a tool's function: in time, journalled, and without raising. Also adopts the tools of a domain's agent."""

import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_ai import (
    AbstractToolset,
    Agent,
    CombinedToolset,
    FunctionToolset,
    ModelRetry,
    RunContext,
    RunUsage,
    ToolFailed,
    ToolsetTool,
)
from pydantic_ai.models import Model
from pydantic_core import to_json

from deskmate.clock import Clock
from deskmate.ids import derived_id
from deskmate.ops.tracing import span
from deskmate.record import Crash
from deskmate.runs.guard import Guard, timed
from deskmate_domains.contract import Choice, NeedsAnswerError, Outcome, Question, Run, Tool, ToolError, ToolResult
from deskmate_domains.contract.tool import Effect
from deskmate_tools.errors import BadInputError

log = logging.getLogger(__name__)


class ToolEntry(BaseModel):
    """What the journal keeps of a tool call."""

    outcome: Outcome
    result: ToolResult
    seconds: float = 0
    stopped: bool = False
    bad_input: bool = False
    question: Question | None = None
    choices: list[Choice] = []
    crash: Crash | None = None


async def call_once(
    guard: Guard,
    name: str,
    arguments: dict[str, Any],
    function: Callable[[], Awaitable[ToolResult]],
    timeout: float,  # noqa: ASYNC109 (running out of it is a result, not an error)
    *,
    stoppable: bool = True,
    patient: bool = False,
) -> ToolEntry:
    """The call's result, whatever happens in it. A `patient` one waits out an outage of Slack or the database."""
    clock = Clock(patient)

    async def attempt() -> ToolEntry:
        try:
            async with clock.limit(timeout):
                return ToolEntry(outcome="ok", result=await function())
        except TimeoutError:
            return ToolEntry(outcome="timeout", result=ToolResult(text=f"{name} did not answer in time."))
        except NeedsAnswerError as asked:
            result = ToolResult(text=str(asked))
            return ToolEntry(
                outcome="error", result=result, bad_input=True, question=asked.question, choices=asked.choices
            )
        except ToolError as error:
            bad_input = isinstance(error, BadInputError)
            return ToolEntry(outcome="error", result=ToolResult(text=str(error)), bad_input=bad_input)
        except Exception as error:
            log.exception("The tool %s crashed in run %s", name, guard.account.run_id)
            failed = ToolResult(text=f"{name} failed unexpectedly.")
            return ToolEntry(outcome="error", result=failed, crash=Crash.of(error))

    async def work() -> ToolEntry:
        with span("tool", tool=name):
            entry, seconds = await timed(guard.unless_stopped(attempt()) if stoppable else attempt())
        if entry is None:
            cut_off = ToolResult(text="Not finished: the asker stopped the run.")
            entry = ToolEntry(outcome="refused", result=cut_off, stopped=True)
        entry.seconds = seconds - clock.waited
        return entry

    entry = await guard.once(f"{name}:{derived_id(json.dumps(arguments, sort_keys=True))}", ToolEntry, work)
    guard.seconds += entry.seconds
    return entry


class _AnyArguments(BaseModel):
    model_config = ConfigDict(extra="allow")


@asynccontextmanager
async def adopted_tools(agent: Agent[None, str], model: Model | None) -> AsyncIterator[list[Tool]]:
    """The tools that were attached to the agent itself, as tools that the guard runs like any other."""
    if all(isinstance(toolset, FunctionToolset) and not toolset.tools for toolset in agent.toolsets):
        yield []
        return
    context: RunContext[None] = RunContext(deps=None, model=model, usage=RunUsage())  # type: ignore[arg-type]
    async with await CombinedToolset(agent.toolsets).for_run(context) as entered:
        toolset = await entered.for_run_step(context)
        yield [_adopt(toolset, context, name, tool) for name, tool in (await toolset.get_tools(context)).items()]


def _adopt(toolset: AbstractToolset[None], context: RunContext[None], name: str, tool: ToolsetTool[None]) -> Tool:
    async def function(_run: Run, /, **arguments: Any) -> ToolResult:
        try:
            result = await toolset.call_tool(name, tool.args_validator.validate_python(arguments), context, tool)
        except ValidationError as error:
            raise BadInputError(f"Wrong arguments: {error.errors()[0]['msg']}.") from None
        except (ModelRetry, ToolFailed) as error:
            raise ToolError(error.message) from None
        if isinstance(result, ToolResult):
            return result
        return ToolResult(text=result if isinstance(result, str) else to_json(result, fallback=str).decode())

    definition = tool.tool_def
    declared: Any = (definition.metadata or {}).get("effect")
    effect: Effect = declared if declared in get_args(Effect) and definition.kind == "function" else "act"
    schema = definition.parameters_json_schema
    return Tool(name, definition.description or "", effect, function, _AnyArguments, json_schema=schema)
