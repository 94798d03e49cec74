"""The domains at work on one message: the one that leads, and those that it delegates to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, create_model

from deskmate.app import App
from deskmate.limits import LimitReachedError, Limits
from deskmate.record import DELEGATE, HAND_OFF, Mode, Route
from deskmate.runs import endings, stops
from deskmate.runs.acts import Acts, Messenger
from deskmate.runs.answering import answer
from deskmate.runs.context import Context
from deskmate.runs.domain_run import DomainRun
from deskmate.runs.endings import Ending
from deskmate.runs.guard import Guard
from deskmate.runs.request import Request
from deskmate_domains.contract import Tool, ToolResult
from deskmate_domains.contract.tool import ARGUMENT_RULES
from deskmate_tools.handbook import Passage

MAX_DEPTH = 2


@dataclass(eq=False)
class _HandedOffError(Exception):
    domain: str


def limits_for(app: App, request: Request, context: Context, domain: str | None, delegating: bool = False) -> Limits:
    limits, times = app.limits(domain, request.channel, request.limits, delegating=delegating), context.allowances + 1
    raised = {"thread_steps": limits.thread_steps * times, "thread_cost": limits.thread_cost * times}
    return limits.model_copy(update=raised) if context.allowances else limits


class Team:
    """All share the guard, so a sub-agent uses up its parent's steps, money, fuel, quotas and time."""

    def __init__(self, app: App, request: Request, context: Context, guard: Guard, messenger: Messenger) -> None:
        self._app = app
        self._request = request
        self._context = context
        self._guard = guard
        self._acts = Acts(guard, app.approvals, messenger, app.handbook)
        self._helped: list[Ending] = []
        self.passages: dict[Passage, int] = {}
        self.runs: list[DomainRun] = []

    async def answer(self, route: Route) -> tuple[Mode, Ending]:
        self._guard.limits = limits_for(self._app, self._request, self._context, route.domain, bool(route.parts))
        lead = self._start([route.domain], route.parts[0].text if route.parts else self._request.text)
        try:
            mode, ending = await answer(lead, self._app.provider, takes_offer=self._request.takes_offer)
        except _HandedOffError as moved:
            if acted := endings.acted(lead):
                self._guard.log_event("The message was not handed on, because its action had been tried.")
                return "agent", acted
            return "agent", Ending("answered", f"I passed this to the {moved.domain} agent.", handed_to=moved.domain)
        if self._acts.outdated:
            return mode, ending
        for part in () if ending.approval else route.parts[1:]:
            if any(run.domain.name == part.domain for run in self.runs):
                continue
            try:
                await lead.call(DELEGATE, domain=part.domain, question=part.text)
            except LimitReachedError as stop:
                self._helped.append(stops.stopped(self._start([route.domain, part.domain], part.text), stop))
        return mode, reduce(endings.joined, self._helped, ending)

    def _start(self, chain: Sequence[str], goal: str) -> DomainRun:
        """`chain` is the domains from the lead down to this one."""
        app, request, name = self._app, self._request, chain[-1]
        settings = app.settings.domain(name)
        run = DomainRun(
            domain=app.domains[name],
            resources=app.resources[name],
            guard=self._guard,
            acts=self._acts,
            goal=goal,
            message=request.text,
            asker=request.asker,
            private=request.private,
            outsiders_can_read=request.outsiders_can_read,
            today=(request.sent_at or self._context.now).astimezone(ZoneInfo(request.asker.timezone)).date(),
            history=self._context.history,
            contact=settings.contact or app.settings.contact,
            house_rules=settings.house_rules,
            numbers=self.passages,
            depth=len(chain) - 1,
            may_act=request.may_act and len(chain) == 1,
            team_tools=self._tools(chain),
        )
        self.runs.append(run)
        return run

    def _tools(self, chain: Sequence[str]) -> list[Tool]:
        others = {
            name: domain.description
            for name, domain in self._app.domains.items()
            if name not in chain and not (domain.needs_handbook and self._request.outsiders_can_read)
        }
        if not others or len(chain) > MAX_DEPTH:
            return []
        choices = "; ".join(f"{name} ({description})" for name, description in others.items())
        delegate = Tool(
            DELEGATE,
            f"Use it to have another agent answer a part of the message: {choices}. Do not use it for your subject.",
            "read",
            partial(self._delegate, chain),
            _arguments(tuple(others), with_question=True),
        )
        hand_off = Tool(
            HAND_OFF,
            "Give the whole message to another agent. Use it only when none of the message is your subject.",
            "read",
            _hand_off,
            _arguments(tuple(others), with_question=False),
        )
        # A message is handed on only once.
        return [delegate] if len(chain) > 1 or self._request.handed_from else [delegate, hand_off]

    async def _delegate(self, chain: Sequence[str], _parent: DomainRun, domain: str, question: str) -> ToolResult:
        self._guard.limits = limits_for(self._app, self._request, self._context, chain[0], delegating=True)
        position = len(self._helped)
        _, ending = await answer(self._start([*chain, domain], question), self._app.provider)
        self._helped.insert(position, ending)
        return ToolResult(
            text=f"Ended as {ending.status}. The asker sees that reply too, so it needs no repeating. {ending.gist}"
        )


async def _hand_off(_run: DomainRun, domain: str) -> ToolResult:
    raise _HandedOffError(domain)


@lru_cache
def _arguments(domains: tuple[str, ...], *, with_question: bool) -> type[BaseModel]:
    fields: dict[str, Any] = {"domain": (Literal[domains], ...)} | ({"question": (str, ...)} if with_question else {})
    config = ARGUMENT_RULES | ConfigDict(str_min_length=1)
    return create_model("arguments", __config__=config, **fields)
