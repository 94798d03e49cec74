"""The fourth stage: the leading domain, and those that it delegates to, work under one guard."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, RootModel, create_model

from deskmate.limits import LimitReachedError
from deskmate.record import DELEGATE, HAND_OFF, Mode, Route, RunRecord
from deskmate.registry import NO_DOMAIN, Domains
from deskmate.runs import replies, undone
from deskmate.runs.acts import Acts, propose, settle_step
from deskmate.runs.answers import answer, answer_with, go_on
from deskmate.runs.domain_run import DomainRun, Turn
from deskmate.runs.endings import EndedError, Ending, Proposed, Reply, Reroute
from deskmate.runs.recall import SavedRun
from deskmate.runs.referrals import write_back_choices, write_back_tool
from deskmate.runs.request import Button, Decision, Message
from deskmate.runs.toolset import adopted_tools
from deskmate.runs.verify import verify_proposal
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Tool, ToolResult
from deskmate_domains.contract.tool import ARGUMENT_RULES
from deskmate_tools.language import _

MAX_DEPTH = 2


@dataclass(frozen=True)
class Work:
    """What the domains did with a message."""

    mode: Mode
    ending: Ending
    runs: Sequence[DomainRun] = ()
    """The leading domain's comes first."""


async def work(turn: Turn, route: Route, domains: Domains, acts: Acts) -> Work:
    mode: Mode = "agent" if turn.provider else "direct"
    request, paused, saved = turn.request, turn.context.paused, turn.context.saved
    if route.domain == NO_DOMAIN:
        return Work(mode, Reply("answered", domains.help()))
    if not route.domains <= domains.keys():
        return Work(mode, replies.failed(_("Nothing was sent: that action is no longer available here.")))
    if request.outsiders_can_read and any(domains[name].needs_handbook for name in route.domains) and not paused:
        text = _(
            "People from another organisation can read this channel, so I don't use the handbook here. "
            "Send me a direct message instead."
        )
        return Work(mode, replies.failed(text))
    async with AsyncExitStack() as stack:
        agents = _Agents(turn, domains, stack)
        try:
            if isinstance(request.trigger, Decision) and paused and saved:
                mode, ending = paused.mode, await agents.resume(request.trigger, paused, saved, acts)
            else:
                mode, ending = await agents.answer(route)
            left = [words for run in agents.runs for words in run.undone]
            ending = undone.named(agents.with_helpers(ending), left, request.text)
            if isinstance(ending, Reply) and isinstance(request.trigger, Message) and request.may_act:
                more = write_back_choices(turn.context.referrals, request.text)
                ending = replace(ending, choices=[*more, *ending.choices])
            return Work(mode, ending, agents.runs)
        except Exception as error:
            return Work(mode, replies.crashed(request.run_id, error), agents.runs)


class _Agents:
    """The agents of one run. They share its guard, so a sub-agent uses up its parent's steps, money and time."""

    def __init__(self, turn: Turn, domains: Domains, stack: AsyncExitStack) -> None:
        self._turn = turn
        self._domains = domains
        self._stack = stack
        self._helped: list[Reply] = []
        self.runs: list[DomainRun] = []

    async def answer(self, route: Route) -> tuple[Mode, Ending]:
        request = self._turn.request
        self._set_limits(route.domain, delegating=bool(route.parts))
        lead = await self._start([route.domain], route.parts[0].text if route.parts else request.text)
        if isinstance(request.trigger, Button):
            return "direct", await answer_with(lead, request.trigger.call)
        mode, ending = await answer(lead)
        # The other parts are answered before an act is proposed.
        for part in route.parts[1:] if isinstance(ending, Reply | Proposed) else ():
            if all(run.domain.name != part.domain for run in self.runs):
                try:
                    await lead.call(DELEGATE, domain=part.domain, question=part.text)
                except EndedError as ended:
                    return mode, ended.ending
                except LimitReachedError as stop:
                    helper = await self._start([lead.domain.name, part.domain], part.text)
                    self._helped.append(await asyncio.to_thread(replies.stopped, helper, stop))
        return mode, ending

    async def resume(self, decision: Decision, paused: RunRecord, saved: SavedRun, acts: Acts) -> Ending:
        turn = self._turn
        self._set_limits(paused.domain, delegating=any(step.tool == DELEGATE for step in paused.steps))
        turn.guard.resume(paused, saved.usage)
        turn.numbers.update({passage: number for number, passage in saved.passages.items()})
        lead = await self._start([paused.domain], saved.goal)
        lead.calls, lead.steps = list(saved.calls), [step for step in paused.steps if not step.depth]
        lead.passages = {n: saved.passages[n] for step in lead.steps for n in step.passages if n in saved.passages}
        if decision.verdict != "approved" or not paused.approval:
            settle_step(lead, saved, "refused", f"Not run: the approval was {decision.verdict}.")
            return replies.declined(expired=decision.verdict == "expired")
        done = await acts.carry_out(lead, saved, paused.approval)
        has_agent = saved.messages and not lead.domain.pipeline
        if isinstance(done, Proposed) or done.status != "answered" or not (turn.provider and has_agent):
            return done
        if decision.access_narrowed or await retry_in_thread(_read_what_is_gone, lead):
            note = _(
                "The handbook, or who may read it here, changed while this waited. Please ask again for anything else."
            )
            return replace(done, answer=replies.paragraphs(done.answer, note))
        return await go_on(lead, turn.provider, saved, done)

    def with_helpers(self, ending: Ending) -> Ending:
        """The lead's reply, followed by those of the domains that it delegated to."""
        match ending:
            case Reply():
                return reduce(replies.joined, self._helped, ending)
            case Proposed(said=said) if self._helped:
                return replace(ending, said=reduce(replies.joined, filter(None, [said, *self._helped])))
        return ending

    def _set_limits(self, domain: str, *, delegating: bool) -> None:
        request = self._turn.request
        limits = self._domains.limits(domain, request.channel, request.limits, delegating=delegating)
        self._turn.guard.limits = limits.raised(self._turn.context.allowances)

    async def _start(self, chain: Sequence[str], goal: str) -> DomainRun:
        """`chain` is the domains from the lead down to this one."""
        turn, request, name = self._turn, self._turn.request, chain[-1]
        domain, resources, settings = self._domains[name], self._domains.resources[name], self._domains.settings
        model = turn.provider.model if turn.provider else None
        attached = await self._stack.enter_async_context(adopted_tools(domain.agent, model))
        team, referrals = self._team_tools(chain), turn.context.referrals
        writing_back = [write_back_tool(referrals)] if referrals else []
        tools = [
            tool
            for tool in [*attached, *domain.tools, *self._domains.mcp_tools.get(name, ()), *writing_back, *team]
            if tool.offered(resources.options)
            and not (tool.uses_handbook and request.outsiders_can_read)
            and (tool.effect != "act" or (request.may_act and len(chain) == 1))
        ]

        def missing() -> RootModel[list[str]]:
            return RootModel[list[str]]([t.name for t in tools if t.available and not t.available(resources)])

        if any(tool.available for tool in tools):
            absent = await turn.guard.once(f"{name}:tools", RootModel[list[str]], lambda: retry_in_thread(missing))
            tools = [tool for tool in tools if tool.name not in absent.root]
        own = settings.domain(name)
        run = DomainRun(
            domain,
            resources,
            turn,
            goal,
            _(own.contact or settings.contact),
            own.house_rules,
            propose,
            verify_proposal,
        )
        run.depth, run.tools, run.team_tools = len(chain) - 1, {t.name: t for t in tools}, [t.name for t in team]
        self.runs.append(run)
        return run

    def _team_tools(self, chain: Sequence[str]) -> list[Tool]:
        others = {
            name: domain.description
            for name, domain in self._domains.items()
            if name not in chain and not (domain.needs_handbook and self._turn.request.outsiders_can_read)
        }
        if not others or len(chain) > MAX_DEPTH:
            return []
        choices = "; ".join(f"{name} ({description})" for name, description in others.items())
        delegate = Tool(
            DELEGATE,
            f"Pass part of the message to: {choices}.",
            "read",
            partial(self._delegate, chain),
            _arguments(tuple(others), with_question=True),
        )
        hand_off = Tool(
            HAND_OFF,
            "Pass on the whole message, if none of it is your subject.",
            "read",
            self._hand_off,
            _arguments(tuple(others), with_question=False),
        )
        # A message is handed on only once.
        return [delegate] if len(chain) > 1 or self._turn.request.handed_from else [delegate, hand_off]

    async def _delegate(self, chain: Sequence[str], _parent: DomainRun, domain: str, question: str) -> ToolResult:
        self._set_limits(chain[0], delegating=True)
        position = len(self._helped)
        if not isinstance(reply := (await answer(await self._start([*chain, domain], question)))[1], Reply):
            raise EndedError(reply)
        choices = [choice.model_copy(update={"domain": choice.domain or domain}) for choice in reply.choices]
        self._helped.insert(position, replace(reply, choices=choices))
        return ToolResult(
            text=f"Ended as {reply.status}. The asker sees that reply too, so it needs no repeating. {reply.gist}"
        )

    async def _hand_off(self, _run: DomainRun, domain: str) -> ToolResult:
        raise EndedError(Reroute(domain))


def _read_what_is_gone(run: DomainRun) -> bool:
    """Whether a handbook passage that the run read has been changed or removed since."""
    searches = [call for call in run.calls if call.tool in run.tools and run.tools[call.tool].uses_handbook]
    read = {passage for call in searches for passage in call.result.passages}
    index = run.resources.handbook.index()
    return any(passage not in index for passage in read)


@lru_cache
def _arguments(domains: tuple[str, ...], *, with_question: bool) -> type[BaseModel]:
    fields: dict[str, Any] = {"domain": (Literal[domains], ...)} | ({"question": (str, ...)} if with_question else {})
    config = ARGUMENT_RULES | ConfigDict(str_min_length=1)
    return create_model("arguments", __config__=config, **fields)
