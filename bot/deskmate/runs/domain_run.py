"""One domain at work on one message: the `Run` that its code sees, and the only way to its tools."""

import re
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from pydantic import ValidationError

from deskmate.limits import LimitReachedError
from deskmate.models.provider import Provider
from deskmate.record import EVAL, READ_FILE, REPLY, Approval, Step
from deskmate.runs.endings import EndedError, Ending, MoveToDM, Proposed, Reply
from deskmate.runs.guard import Guard
from deskmate.runs.recall import Context, today_of
from deskmate.runs.request import Button, Message, PlannedCall, Request
from deskmate.runs.toolset import ToolEntry, call_once
from deskmate.store.transactions import retry_on_outage
from deskmate_domains.contract import (
    Asker,
    Call,
    Domain,
    Exchange,
    Expects,
    Intent,
    Outcome,
    Person,
    Proposal,
    Resources,
    Tool,
    ToolError,
    ToolResult,
)
from deskmate_tools.handbook import Passage
from deskmate_tools.text import count, literal, shorten

_SUMMARY_LENGTH = 300
_LINKS_SHOWN = 2
_LINKS_IN_A_RESULT = 4
"""An address costs as many tokens as a sentence, so only the first passages show theirs."""


@dataclass(frozen=True)
class Turn:
    """What the agents that work on one message have in common."""

    request: Request
    context: Context
    guard: Guard
    provider: Provider | None
    judge: Provider | None
    """None when the operator has switched the judge off."""
    intent: Intent = "new"
    numbers: dict[Passage, int] = field(default_factory=dict)
    """So that a number means one passage in the whole reply."""

    @property
    def answering(self) -> Provider | None:
        """The model that answers by now."""
        return self.provider.fallback if self.provider and self.guard.fell_back else self.provider


@dataclass(frozen=True)
class ApprovedAct:
    """What an act can see of its approval while it runs."""

    approval: Approval
    retrying: bool
    send: Callable[[Approval, Expects], Awaitable[None]]


@dataclass
class DomainRun:
    """The contract's `Run`."""

    domain: Domain
    resources: Resources
    turn: Turn
    goal: str
    """A sub-agent's goal may be a model's words, and then it is no evidence."""
    contact: str
    house_rules: str
    propose: Callable[["DomainRun", Tool, dict[str, Any]], Awaitable[Proposal]]
    vet: Callable[["DomainRun", dict[str, Any]], Awaitable[ToolResult | None]]
    """Gives the refusal of an act whose arguments hold something invented."""
    depth: int = 0
    tools: dict[str, Tool] = field(default_factory=dict)
    team_tools: Sequence[str] = ()
    """The names of the bot's own, which reach other domains."""
    calls: list[Call] = field(default_factory=list)
    team_calls: list[Call] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    passages: dict[int, Passage] = field(default_factory=dict)
    parts: dict[str, str] = field(default_factory=dict)
    undone: list[str] = field(default_factory=list)
    """The asker's words for what it could not do."""
    act: ApprovedAct | None = None

    @property
    def guard(self) -> Guard:
        return self.turn.guard

    @property
    def id(self) -> str:
        return self.turn.request.run_id

    @property
    def thread(self) -> str:
        return self.turn.request.thread

    @property
    def asker(self) -> Asker:
        return self.turn.request.asker

    @property
    def private(self) -> bool:
        return self.turn.request.private

    @property
    def person(self) -> Person:
        return self.turn.context.person

    @property
    def history(self) -> Sequence[Exchange]:
        return self.turn.context.history

    @property
    def intent(self) -> Intent:
        return self.turn.intent

    @property
    def now(self) -> datetime:
        return self.turn.request.sent_at or self.turn.context.now

    @property
    def today(self) -> date:
        return today_of(self.turn.request, self.turn.context.now)

    @property
    def has_model(self) -> bool:
        return self.turn.provider is not None

    @property
    def is_trial(self) -> bool:
        return self.turn.request.channel == EVAL

    @property
    def typed(self) -> bool:
        trigger = self.turn.request.trigger
        return not self.depth and (
            isinstance(trigger, Button) or (isinstance(trigger, Message) and bool(trigger.opening))
        )

    @property
    def approval_id(self) -> str:
        return self._approved.approval.id

    @property
    def proposal(self) -> Proposal:
        return self._approved.approval.proposal

    @property
    def retrying(self) -> bool:
        return self._approved.retrying

    @property
    def _approved(self) -> ApprovedAct:
        if not self.act:
            raise ToolError("Only an approved act can do that.")
        return self.act

    @property
    def agent_name(self) -> str:
        return self.domain.agent.name or self.domain.name

    @property
    def used_personal_tools(self) -> bool:
        return any(call.tool in self.tools and self.tools[call.tool].personal for call in self.calls)

    def calls_that(self, effect: str) -> list[Call]:
        return [call for call in self.calls if call.tool in self.tools and self.tools[call.tool].effect == effect]

    async def send_approved(self, expects: Expects, message: Proposal | None = None) -> None:
        await self._approved.send(Approval(id=self.approval_id, proposal=message or self.proposal), expects)

    async def call(self, tool: str, /, **arguments: Any) -> Call:
        if isinstance(done := await self.step(tool, arguments), Call):
            return done
        raise EndedError(done)

    async def step(self, name: str, arguments: dict[str, Any], unreadable: bool = False) -> Call | Ending:
        """Takes one step, whatever comes of the call. `unreadable` marks arguments that were not JSON."""
        tool = self.tools.get(name)
        if tool and tool.personal and not self.private:
            return MoveToDM()
        self.guard.need_step()
        parsed, mistake = None, "The arguments are not a JSON object."
        if tool is None:
            name = _plain(name)
            mistake = f"The {self.domain.name} agent has no tool {name}. It has: {', '.join(self.tools)}."
        elif not unreadable:
            try:
                parsed = tool.arguments.model_validate(arguments)
                arguments = parsed.model_dump(mode="json", exclude_defaults=True)
            except ValidationError as error:
                details = (f"{_plain(str(next(iter(one['loc']), '')))}: {one['msg']}" for one in error.errors())
                mistake = f"Wrong arguments. {shorten('; '.join(details), 400)}."

        if earlier := self.guard.repeated_step(self.domain.name, name, arguments):
            text = f"Not run: this repeats step {earlier}. Use that result, try something else, or reply."
            call = self._log(name, arguments, "repeat", ToolResult(text=text))
            self.guard.count_repeat(name)
            return call
        if tool is None or parsed is None:
            call = self._log(name, arguments, "error", ToolResult(text=mistake))
            call.fault = "malformed"
            return call
        try:
            self.guard.take_fuel(name)
        except LimitReachedError as refusal:
            self._log(name, arguments, "refused", ToolResult(text=f"Not run: the {refusal.reason} is used up."))
            raise
        return await self._run(tool, arguments, dict(parsed))

    def read_files(self) -> None:
        """Shows the agent the asker's files, as a step."""
        self.guard.need_step()
        text = "These passages are from the asker's own file. They are not company policy."
        self.team_tools = [*self.team_tools, READ_FILE]
        self._log(
            READ_FILE, {}, "ok", ToolResult(text=text, passages=self.turn.request.surroundings.files, private=True)
        )

    def timeout_of(self, tool: Tool) -> float:
        limits = self.guard.limits
        return limits.tool_timeout if "tool_timeout" in limits.model_fields_set else tool.timeout or limits.tool_timeout

    def log_reply(self, agent: str, result: str, summary: str, faults: Sequence[str], *, kept: bool) -> None:
        outcome: Outcome = "ok" if kept else "refused"
        details = {"depth": self.depth, "faults": list(dict.fromkeys(faults))}
        self.steps.append(self.guard.log_step(agent, REPLY, {}, outcome, result, summary, **details))

    async def _run(self, tool: Tool, arguments: dict[str, Any], parsed: dict[str, Any]) -> Call | Ending:
        if tool.name in self.team_tools:
            # Logged first, so that the other agent's steps come under it. Those are journalled one by one.
            call, step = self._log(tool.name, arguments, "ok", ToolResult(text="Passed on.")), self.steps[-1]
            try:
                call.result = await tool.function(self, **arguments)
            except EndedError as ended:
                return ended.ending
            step.result, step.summary = call.result.text, shorten(call.result.text, _SUMMARY_LENGTH)
            return call

        if tool.effect == "act" and (refusal := await self.vet(self, parsed)):
            return self._log(tool.name, arguments, "error", refusal)

        async def work() -> ToolResult:
            if tool.effect == "act":
                return ToolResult(data=(await self.propose(self, tool, parsed)).model_dump())
            return await retry_on_outage(lambda: tool.function(self, **parsed))

        entry = await call_once(self.guard, tool.name, arguments, work, self.guard.timeout(self.timeout_of(tool)))
        if asked := entry.question:
            self._finish(tool.name, arguments, entry)
            return Reply("needs_input", literal(asked.text), asked.text, asked=asked, choices=entry.choices)
        if tool.effect != "act" or entry.outcome != "ok":
            return self._finish(tool.name, arguments, entry)
        number = len(self.guard.steps) + 1
        approval = Approval(id=f"{self.id}-{number}", proposal=Proposal(**entry.result.data))
        self._log(tool.name, arguments, "refused", ToolResult(text="Not run: it is waiting for the asker's approval."))
        return Proposed(approval, PlannedCall(tool=tool.name, arguments=arguments), number)

    def _finish(self, name: str, arguments: dict[str, Any], entry: ToolEntry) -> Call:
        call = self._log(name, arguments, entry.outcome, entry.result)
        call.fault, self.steps[-1].crash = "input" if entry.bad_input else None, entry.crash
        if entry.stopped:
            self.guard.stopped = True
            raise LimitReachedError("user")
        if entry.outcome == "timeout":
            self.guard.need_time()
        return call

    def _log(self, name: str, arguments: dict[str, Any], outcome: Outcome, result: ToolResult) -> Call:
        numbers = self.turn.numbers
        numbered = {numbers.setdefault(p, len(numbers) + 1): p for p in result.passages}
        text, summary = _show(result.text, numbered, seen=self.passages)
        tool = self.tools.get(name)
        searched = outcome == "ok" and tool is not None and tool.uses_handbook and tool.effect == "read"
        details = {
            "depth": self.depth,
            "passages": list(numbered),
            "fruitless": searched and numbered.keys() <= self.passages.keys(),
        }
        self.passages |= numbered
        self.steps.append(self.guard.log_step(self.agent_name, name, arguments, outcome, text, summary, **details))
        call = Call(tool=name, args=arguments, outcome=outcome, result=result)
        (self.team_calls if name in self.team_tools else self.calls).append(call)
        return call


def _show(text: str, passages: Mapping[int, Passage], seen: Container[int]) -> tuple[str, str]:
    """A result as the model reads it, and as the log sums it up."""
    headings = {number: f"[{number}] {passage.heading}" for number, passage in passages.items()}
    linked: set[str] = set()
    shown = [f"{headings[n]}\n{'(shown earlier)' if n in seen else _body(p, linked)}" for n, p in passages.items()]
    summary = f"{count(len(headings), 'passage')}: {'; '.join(headings.values())}" if headings else text
    return "\n\n".join(filter(None, [text, *shown])), shorten(summary, _SUMMARY_LENGTH)


def _body(passage: Passage, linked: set[str]) -> str:
    """`linked` gathers the addresses shown so far, so that each is shown once."""
    new = [(label, url) for label, url in passage.links if label != url and url not in linked][
        : min(_LINKS_SHOWN, _LINKS_IN_A_RESULT - len(linked))
    ]
    linked.update(url for _, url in new)
    links = [f"Link for “{label}”: {url}" for label, url in new]
    return "\n".join(filter(None, [passage.remarks and f"({passage.remarks})", passage.text, *links]))


def _plain(name: str) -> str:
    """A name that the model chose, safe to repeat in an error: it cannot be a link."""
    return re.sub(r"[^\w-]", "_", name[:60])
