"""The acts: requesting and withdrawing leave."""

from datetime import date
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from deskmate_domains.contract import Proposal, Run, ToolError, ToolResult, tool
from deskmate_domains.hr import wording
from deskmate_domains.hr.following import stop_following
from deskmate_domains.hr.managers import refer_to_the_manager
from deskmate_domains.hr.proposal import HalfDay, propose_leave
from deskmate_domains.hr.records import OwnRecords, has_hr_system, own_records
from deskmate_domains.hr.sending import Sending
from deskmate_domains.hr.tools import request_to_change
from deskmate_tools.language import _
from deskmate_tools.people.leave import InDoubtError, LeaveRequest, NewRequest

_SECONDS = 90
"""Enough to wait for the turn, send, read back and ask the manager."""


@tool("act", personal=True, available=has_hr_system, propose=propose_leave, idempotent=True, timeout=_SECONDS)
async def request_leave(
    run: Run,
    type: str,  # noqa: A002
    start_date: date,
    end_date: date,
    note: Annotated[str | None, Field(max_length=1000)] = None,
    only_dates: Annotated[list[date] | None, Field(description="For separate days")] = None,
    half_day: HalfDay | None = None,
    hours: Annotated[float | None, Field(gt=0, le=24, description="For part of each day")] = None,
    replaces: Annotated[date | None, Field(description="To move leave: its present first day")] = None,
    worked_dates: SkipJsonSchema[list[date] | None] = None,
) -> ToolResult:
    """Use it to book leave: it counts the working days, and shows them to confirm. Do not use it for others."""
    own, data = await _still_theirs(run), run.proposal.data
    new = NewRequest.model_validate(data["request"])
    request = await Sending(run, own, new).send_once()
    done = _("Your request is in {system}. {request}.").format(
        system=own.system.name, request=wording.with_status(request)
    )
    moved = ""
    if new.replaces:
        try:
            moved = await _withdraw(run, own, LeaveRequest.model_validate(data["replaced"]))
        except ToolError as error:
            moved = f"{_('Your earlier leave may still stand.')} {error}"
    return ToolResult(
        text=" ".join(filter(None, [done, moved, await refer_to_the_manager(run, own, request, new.note)]))
    )


async def _propose_withdrawal(run: Run, start_date: date | None = None) -> Proposal:
    own = await own_records(run.resources, run.asker)
    request = await request_to_change(own, start_date, run.today)
    is_pending = request.status == "pending"
    text = _("Withdraw this request: {request}") if is_pending else _("Cancel this approved leave: {request}")
    whole = _("That is the whole request. To keep some of its days, ask me to change it instead.")
    return Proposal(
        where=own.system.name,
        text="\n".join(
            [text.format(request=wording.leave(request)), *([whole] if request.start < request.end else [])]
        ),
        button=_("Withdraw") if is_pending else _("Cancel the leave"),
        data={"employee_id": own.employee_id, "request": request.model_dump(mode="json")},
    )


@tool("act", personal=True, available=has_hr_system, propose=_propose_withdrawal, idempotent=True, timeout=_SECONDS)
async def withdraw_leave(run: Run, start_date: date | None = None) -> ToolResult:
    """Use it to cancel a whole request, pending or approved. Do not use it to move or shorten one."""
    own, shown = await _still_theirs(run), LeaveRequest.model_validate(run.proposal.data["request"])
    if (now := await own.read_back(shown)).stands and wording.with_status(now) != wording.with_status(shown):
        raise ToolError(_("Nothing was sent. {reason}").format(reason=wording.now_shown(own.system.name, now)))
    return ToolResult(text=await _withdraw(run, own, shown))


async def _withdraw(run: Run, own: OwnRecords, shown: LeaveRequest) -> str:
    if (request := await own.read_back(shown)).stands:
        doubt = ""
        try:
            await own.system.withdraw(request.id)
        except InDoubtError as error:
            doubt = f"{error} "
        if (request := await own.read_back(shown)).stands:
            raise ToolError(f"{doubt}{wording.now_shown(own.system.name, request)} {_('Please try again.')}")
    await stop_following(run.resources, own, request)
    return wording.now_shown(own.system.name, request)


async def _still_theirs(run: Run) -> OwnRecords:
    own = await own_records(run.resources, run.asker)
    if (own.system.name, own.employee_id) != (run.proposal.where, run.proposal.data["employee_id"]):
        raise ToolError(_("Your record in the HR system has changed since I proposed this, so nothing was sent."))
    return own
