"""Acts: the proposal, the asker's decision, and the one call that follows from it."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError

from deskmate.app import App
from deskmate.record import Approval, Step
from deskmate.runs import replies
from deskmate.runs.domain_run import ApprovedAct, DomainRun
from deskmate.runs.endings import Proposed, Reply
from deskmate.runs.recall import SavedRun
from deskmate.runs.referrals import Sender, refer
from deskmate.runs.request import Access, Decision, Request
from deskmate.runs.toolset import ToolEntry, call_once
from deskmate.runtime.journal import Journal
from deskmate.store.approvals import Approvals, Resolution
from deskmate.store.transactions import retry_in_thread
from deskmate_domains.contract import Call, Outcome, Proposal, Tool, ToolError, ToolResult
from deskmate_tools.language import _
from deskmate_tools.text import literal, shorten


class _Claim(BaseModel):
    request: Request | None = None


async def propose(run: DomainRun, tool: Tool, arguments: dict[str, Any]) -> Proposal:
    """What the asker is shown of an act."""
    if tool.propose:
        return await tool.propose(run, **arguments)
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False, default=str)}" for name, value in arguments.items()]
    return Proposal(where=tool.name, text="\n".join(lines) or _("(It takes no details.)"))


async def decide(
    approvals: Approvals,
    approval_id: str,
    user_id: str,
    verdict: Resolution,
    claimant: str,
    now: Access,
    journal: Journal,
) -> Request | None:
    """The request with which the paused run goes on. None unless this is its asker's first decision."""

    def claim() -> _Claim:
        if not (decided := approvals.decide(approval_id, user_id, verdict, claimant)):
            return _Claim()
        request = SavedRun.model_validate_json(decided[1]).request
        decision = Decision(approval_id=approval_id, verdict=decided[0], access_narrowed=request.had_more_than(now))
        asker = request.asker.model_copy(update={"groups": request.asker.groups & now.groups})
        asker.is_admin = asker.is_admin if now.is_admin is None else now.is_admin
        outsiders = request.outsiders_can_read or now.outsiders_can_read
        change = {"trigger": decision, "asker": asker, "outsiders_can_read": outsiders}
        return _Claim(request=request.model_copy(update=change))

    return (await journal.once(f"{approval_id}:claim", _Claim, lambda: retry_in_thread(claim))).request


@dataclass(frozen=True)
class Acts:
    """Carries out approved acts."""

    app: App
    sender: Sender

    async def carry_out(self, run: DomainRun, saved: SavedRun, approval: Approval) -> Reply | Proposed:
        """Makes the stored call once, and says what came of it. A changed destination is proposed again."""
        entry = await self._call(run, saved, approval)
        if entry.outcome == "refused":
            moved = Approval(id=f"{approval.id}r", proposal=Proposal(**entry.result.data))
            said = replies.failed(_("Nothing was sent, because the destination has changed since you approved it."))
            return Proposed(moved, saved.call, saved.step, saved.conversation, saved.call_id, said=said)
        text = entry.result.text
        if entry.outcome == "timeout":
            text = _("This action did not answer in time, so I don't know whether it happened. I did not try it again.")
        step = settle_step(run, saved, entry.outcome, text)
        step.approval, step.crash = approval.id, entry.crash
        result = entry.result.model_copy(update={"text": text})
        run.calls.append(Call(tool=saved.call.tool, args=saved.call.arguments, outcome=entry.outcome, result=result))
        return Reply(
            "answered" if entry.outcome == "ok" else "failed", literal(text), literal(text), choices=result.choices
        )

    async def _call(self, run: DomainRun, saved: SavedRun, approval: Approval) -> ToolEntry:
        """Its outcome is "refused", with a new proposal as its data, when the destination has changed."""
        name, arguments = saved.call.tool, saved.call.arguments
        try:
            tool = run.tools[name]
            parsed = dict(tool.arguments.model_validate(arguments))
        except (KeyError, ValidationError):
            text = _("Nothing was sent: that action is no longer available here.")
            return ToolEntry(outcome="error", result=ToolResult(text=text))
        timeout, row = run.timeout_of(tool), await retry_in_thread(self.app.approvals.find, approval.id)

        async def propose_again() -> ToolResult:
            return ToolResult(data=(await propose(run, tool, parsed)).model_dump())

        if not (row and row.begun):
            entry = await call_once(run.guard, f"{name} (proposal)", arguments, propose_again, timeout, stoppable=False)
            if entry.outcome != "ok":
                text = _("Nothing was sent. {reason}").format(reason=entry.result.text)
                return ToolEntry(outcome="error", result=ToolResult(text=text), crash=entry.crash)
            now, shown = Proposal(**entry.result.data), approval.proposal
            if (now.where, now.recipient_email) != (shown.where, shown.recipient_email):
                return ToolEntry(outcome="refused", result=entry.result)

        async def act() -> ToolResult:
            retrying = not await retry_in_thread(self.app.approvals.begin, approval.id)
            if retrying and not tool.idempotent:
                raise ToolError(
                    _("A restart cut this action off, so I don't know whether it happened. I did not try it again.")
                )
            run.act = ApprovedAct(
                approval, retrying, partial(refer, self.app, self.sender, run, run.turn.context.referrals)
            )
            try:
                return await tool.function(run, **parsed)
            finally:
                run.act = None

        patient = run.turn.request.delivered_later  # In the terminal, someone is waiting.
        return await call_once(run.guard, name, arguments, act, timeout, stoppable=False, patient=patient)


def settle_step(run: DomainRun, saved: SavedRun, outcome: Outcome, text: str) -> Step:
    """Puts what came of the act into the step that proposed it."""
    step = run.guard.steps[saved.step - 1]
    step.outcome, step.result, step.summary = outcome, text, shorten(text, 300)
    return step
