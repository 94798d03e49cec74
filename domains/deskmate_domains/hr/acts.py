"""The acts: requesting and withdrawing leave."""

from datetime import date
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from deskmate_domains.contract import Proposal, Run, ToolError, ToolResult, tool
from deskmate_domains.hr import wording
from deskmate_domains.hr.proposal import HalfDay, propose_leave
from deskmate_domains.hr.records import OwnRecords, has_hr_system, own_records
from deskmate_domains.hr.sending import Sending
from deskmate_domains.hr.tools import YEAR
from deskmate_tools.errors import BadInputError
from deskmate_tools.language import _
from deskmate_tools.people.leave import InDoubtError, LeaveRequest, NewRequest

_SECONDS = 60
"""Enough to wait for an earlier try, send, and read back."""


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
    worked_dates: SkipJsonSchema[list[date] | None] = None,
) -> ToolResult:
    """Use it to book leave: it counts the working days, and shows them to confirm. Do not use it for others."""
    own = await _still_theirs(run)
    request, is_new = await Sending(run, own, NewRequest.model_validate(run.proposal.data["request"])).send_once()
    if not is_new:
        return ToolResult(text=wording.overlap(request))
    done = _("Your request is in {system}. {request}.")
    return ToolResult(text=done.format(system=own.system.name, request=wording.with_status(request)))


async def _propose_withdrawal(run: Run, start_date: date | None = None) -> Proposal:
    own = await own_records(run)
    first, last = (start_date, start_date) if start_date else (run.today - YEAR, run.today + 2 * YEAR)
    standing = [one for one in await own.system.requests(own.employee_id, first, last) if one.stands]
    pending = [one for one in standing if one.status == "pending"]
    if len(pending) > 1:
        raise BadInputError(
            _("Which request do you mean? {requests}.").format(requests="; ".join(map(wording.leave, pending)))
        )
    if not pending and standing and start_date:
        raise ToolError(_too_late(own, standing[0]))
    if not pending:
        raise ToolError(_("I found no such request of yours that is waiting for approval."))
    return Proposal(
        where=own.system.name,
        text=_("Withdraw this request: {request}").format(request=wording.leave(pending[0])),
        button=_("Withdraw"),
        data={"employee_id": own.employee_id, "request": pending[0].model_dump(mode="json")},
    )


@tool("act", personal=True, available=has_hr_system, propose=_propose_withdrawal, idempotent=True, timeout=_SECONDS)
async def withdraw_leave(run: Run, start_date: date | None = None) -> ToolResult:
    """Use it for a pending request. Do not use it for approved leave."""
    own, shown = await _still_theirs(run), LeaveRequest.model_validate(run.proposal.data["request"])

    async def read_back() -> LeaveRequest:
        for one in await own.system.requests(own.employee_id, shown.start, shown.end):
            if one.id == shown.id:
                return one
        return shown.model_copy(update={"status": "withdrawn"})  # Some systems delete it.

    if (request := await read_back()).status == "pending":
        try:
            await own.system.withdraw(request.id)
        except InDoubtError as error:
            if (await read_back()).status == "pending":
                raise ToolError(f"{error} {_('It is still waiting for approval. Please try again.')}") from None
        request = await read_back()
    if request.status == "approved":
        raise ToolError(_too_late(own, request))
    done = _("{system} now shows: {request}.")
    return ToolResult(text=done.format(system=own.system.name, request=wording.with_status(request)))


async def _still_theirs(run: Run) -> OwnRecords:
    own = await own_records(run)
    if (own.system.name, own.employee_id) != (run.proposal.where, run.proposal.data["employee_id"]):
        raise ToolError(_("Your record in the HR system has changed since I proposed this, so nothing was sent."))
    return own


def _too_late(own: OwnRecords, request: LeaveRequest) -> str:
    advice = _("{request}. I can only withdraw a request that is still waiting, so cancel this one in {system}.")
    return advice.format(request=wording.with_status(request), system=own.system.name)
