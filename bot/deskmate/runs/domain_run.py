"""One domain at work on one message: the `Run` that its code sees, and the only way to its tools."""

import asyncio
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from pydantic import BaseModel, ValidationError

from deskmate.limits import LimitReachedError
from deskmate.runs.guard import Guard, timed
from deskmate_domains.contract import (
    Asker,
    Call,
    Domain,
    Exchange,
    Outcome,
    Resources,
    Tool,
    ToolError,
    ToolResult,
)
from deskmate_tools.handbook import Passage
from deskmate_tools.text import count, shorten

log = logging.getLogger(__name__)

_SUMMARY_LENGTH = 300
_LINKS_SHOWN = 2


class _ToolEntry(BaseModel):
    outcome: Outcome
    result: ToolResult
    seconds: float


@dataclass
class DomainRun:
    domain: Domain
    resources: Resources
    guard: Guard
    goal: str
    asker: Asker
    private: bool
    outsiders_can_read: bool
    today: date
    history: Sequence[Exchange]
    contact: str
    house_rules: str
    calls: list[Call] = field(default_factory=list)
    passages: dict[int, Passage] = field(default_factory=dict)

    @property
    def agent_name(self) -> str:
        return self.domain.agent.name or self.domain.name

    @property
    def tools(self) -> dict[str, Tool]:
        return {t.name: t for t in self.domain.tools if not (t.uses_handbook and self.outsiders_can_read)}

    def calls_that(self, effect: str) -> list[Call]:
        return [call for call in self.calls if call.tool in self.tools and self.tools[call.tool].effect == effect]

    async def call(self, tool: str, /, **arguments: Any) -> Call:
        return await self.step(tool, arguments)

    async def step(self, name: str, arguments: dict[str, Any], unreadable: bool = False) -> Call:
        """Whatever comes of the call, it is one step. `unreadable` marks arguments that were not JSON."""
        self.guard.need_step()
        tool, parsed, mistake = self.tools.get(name), None, "The arguments are not a JSON object."
        if tool is None:
            name = _plain(name)
            mistake = f"The {self.domain.name} agent has no tool {name}. It has: {', '.join(self.tools)}."
        elif not unreadable:
            try:
                parsed = tool.arguments.model_validate(arguments)
                arguments = parsed.model_dump(mode="json", exclude_defaults=True)
            except ValidationError as error:
                details = (f"{_plain(str(problem['loc'][0]))}: {problem['msg']}" for problem in error.errors())
                mistake = f"Wrong arguments. {shorten('; '.join(details), 400)}."

        if earlier := self.guard.repeated_step(name, arguments):
            text = f"Not run: this repeats step {earlier}. Use that result, try something else, or reply."
            call = self._log(name, arguments, "repeat", ToolResult(text=text))
            self.guard.count_repeat(name)
            return call
        if tool is None or parsed is None:
            return self._log(name, arguments, "error", ToolResult(text=mistake))
        if tool.effect == "act":
            return self._log(name, arguments, "refused", ToolResult(text="Not run: the asker has not approved it."))
        try:
            self.guard.take_fuel(name)
        except LimitReachedError as refusal:
            self._log(name, arguments, "refused", ToolResult(text=f"Not run: the {refusal.reason} is used up."))
            raise

        entry = await self.guard.journal.once(name, _ToolEntry, lambda: self._execute(tool, parsed))
        self.guard.seconds += entry.seconds
        call = self._log(name, arguments, entry.outcome, entry.result)
        if entry.outcome == "timeout":
            self.guard.need_time()
        return call

    async def _execute(self, tool: Tool, arguments: BaseModel) -> _ToolEntry:
        async def attempt() -> tuple[Outcome, ToolResult]:
            try:
                async with asyncio.timeout(self.guard.timeout(self.guard.limits.tool_timeout)):
                    return "ok", await tool.function(self, **dict(arguments))
            except TimeoutError:
                return "timeout", ToolResult(text=f"{tool.name} did not answer in time.")
            except ToolError as error:
                return "error", ToolResult(text=str(error))
            except Exception:
                log.exception("The tool %s crashed in run %s", tool.name, self.guard.account.run_id)
                return "error", ToolResult(text=f"{tool.name} failed unexpectedly.")

        (outcome, result), seconds = await timed(attempt())
        return _ToolEntry(outcome=outcome, result=result, seconds=seconds)

    def _log(self, name: str, arguments: dict[str, Any], outcome: Outcome, result: ToolResult) -> Call:
        shown, headings, had = [result.text], [], len(self.passages)
        for passage in result.passages:
            number = next((n for n, known in self.passages.items() if known == passage), None)
            body = "(shown earlier)" if number else _body(passage)
            number = number or len(self.passages) + 1
            self.passages[number] = passage
            headings.append(f"[{number}] {passage.heading}")
            shown.append(f"{headings[-1]}\n{body}")
        summary = f"{count(len(headings), 'passage')}: {'; '.join(headings)}" if headings else result.text
        text = "\n\n".join(filter(None, shown))
        self.calls.append(Call(tool=name, args=arguments, outcome=outcome, result=result))
        fruitless = outcome == "ok" and self.tools[name].uses_handbook and len(self.passages) == had
        self.guard.log_step(
            self.agent_name, name, arguments, outcome, text, shorten(summary, _SUMMARY_LENGTH), fruitless
        )
        return self.calls[-1]


def _plain(name: str) -> str:
    """A name that the model chose, safe to repeat in an error: it cannot be a link."""
    return re.sub(r"[^\w-]", "_", name[:60])


def _body(passage: Passage) -> str:
    links = [f"Link for “{label}”: {url}" for label, url in passage.links[:_LINKS_SHOWN] if label != url]
    return "\n".join(filter(None, [passage.remarks and f"({passage.remarks})", passage.text, *links]))
