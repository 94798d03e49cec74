"""What reaches the asker's manager in Slack: a request to decide, or a word from the asker."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from deskmate_domains.contract import (
    Decider,
    Message,
    Proposal,
    Resources,
    Run,
    TeamDecision,
    ToolError,
    ToolResult,
    tool,
)
from deskmate_domains.hr import wording
from deskmate_domains.hr.attempts import Attempts
from deskmate_domains.hr.records import OwnRecords, has_balances, hr_system, is_sample, own_entry
from deskmate_domains.hr.team import absence_line, absences_between, absences_of, reports_of
from deskmate_domains.hr.tools import balance_lines, standing_requests
from deskmate_tools.language import N_, _
from deskmate_tools.people.directory import Directory
from deskmate_tools.people.employee import Employee
from deskmate_tools.people.leave import DecidesLeave, InDoubtError, LeaveRequest
from deskmate_tools.text import literal

_DECIDING = timedelta(minutes=2)
_MOST_ABSENCES = 15
_NOT_HERE = N_("That request can no longer be decided in Slack. It can be in the HR system.")


def decided_in_slack(resources: Resources, entry: Employee | None) -> Decider | None:
    """Who decides this person's leave there. In the sample company, the People team stands in for their manager."""
    options = resources.options
    if not (options.leave_approval_in_slack and isinstance(hr_system(resources), DecidesLeave)):
        return None
    if is_sample(resources):
        return Decider(options.people_channel) if options.people_channel else None
    return Decider("", entry.manager_email) if entry and entry.manager_email not in (None, entry.email) else None


async def refer_to_the_manager(run: Run, own: OwnRecords, request: LeaveRequest, note: str) -> str:
    """What the asker is told of it. The request stands whatever happens here."""
    entry = await own_entry(run.resources, run.asker)
    if not (entry and request.status == "pending" and (to := decided_in_slack(run.resources, entry))):
        return ""
    subject = wording.leave(request)
    lines = [
        _("{name} requests leave: {request}").format(name=run.asker.name, request=subject),
        _("It replaces this, which is given up even if the new request is declined: {request}.").format(
            request=wording.with_status(LeaveRequest.model_validate(replaced))
        )
        if (replaced := run.proposal.data.get("replaced"))
        else "",
        _("Note: {note}").format(note=note) if note else "",
        *await _background(run, own, entry, request),
        _("{system} records your decision under Deskmate's own user, with your name in its note.").format(
            system=own.system.name
        ),
    ]
    card = Proposal(where=to.channel, recipient_email=to.email, text="\n".join(filter(None, lines)), subject=subject)
    try:
        await run.send_approved("decision", card)
    except ToolError:
        return _("I could not reach your manager in Slack, so it waits for them in {system}.").format(
            system=own.system.name
        )
    return _("I have asked your manager in Slack.")


async def _background(run: Run, own: OwnRecords, entry: Employee, request: LeaveRequest) -> list[str]:
    team = [one for one in await reports_of(run.resources, entry.manager_email or "") if one.email != entry.email]
    try:
        balances = await balance_lines(own, await standing_requests(own, run.today), run.today)
        listed = await absences_of(own.system, team, await own.system.absences(request.start, request.end))
        away = await asyncio.to_thread(absences_between, run.resources, listed, request.start, request.end)
    except ToolError:
        return [_("I could not look up the balance, or who else is out.")]
    others = wording.at_most(_MOST_ABSENCES, list(map(absence_line, away))) or [_("Nobody")]
    return [
        *(line for line in balances if line.startswith((f"{request.type_name}:", f"{request.type_name} :"))),
        wording.listing(_("Also out in the team then:"), others),
    ]


def decider(resources: Resources, approval_id: str) -> Decider:
    """Their manager of today."""
    row = Attempts(resources.database).find(approval_id)
    entry = Directory(resources.database).find(row.email) if row and row.email else None
    if not (row and row.state != "withdrawn" and (today := decided_in_slack(resources, entry))):
        raise ToolError(_(_NOT_HERE))
    return today


async def on_decision(resources: Resources, decision: TeamDecision) -> Message:
    """Only a request that is still waiting is decided, so running this again changes nothing."""
    attempts, system = Attempts(resources.database), hr_system(resources)
    row = await asyncio.to_thread(attempts.find, decision.approval_id)
    if not (row and row.found and row.employee_id and system and isinstance(system, DecidesLeave)):
        raise ToolError(_(_NOT_HERE))
    own, shown = OwnRecords(system, row.employee_id), LeaveRequest.model_validate(row.found)
    verdict = _("Approved by {name}.") if decision.approved else _("Declined by {name}.")
    said = f"{verdict.format(name=decision.by_name)} {decision.reason}".strip()
    await asyncio.to_thread(attempts.hold, row.approval_id, _DECIDING)
    try:
        request = await own.read_back(shown)
        if wording.leave(request) != wording.leave(shown):  # The manager has not seen what they would decide.
            raise ToolError(f"{wording.now_shown(system.name, request)} {_(_NOT_HERE)}")
        if request.status == "pending" and row.state == "waiting":
            request = await _decide(own, system, request, decision.approved, said)
        if request.status not in ("pending", "approved" if decision.approved else "denied"):
            raise ToolError(wording.now_shown(system.name, request))
        if request.status != "pending":  # Otherwise it has a further step, and is still followed.
            await asyncio.to_thread(attempts.mark, row.approval_id, "settled")
    finally:
        await asyncio.to_thread(attempts.release, row.approval_id)
    return Message(text=f"{literal(said)}\n\n{literal(wording.decided(system.name, request, row.request))}")


async def _decide(
    own: OwnRecords, system: DecidesLeave, request: LeaveRequest, approved: bool, said: str
) -> LeaveRequest:
    try:
        await system.decide(request.id, approved, f"{said} {_('(Decided in Slack, through Deskmate.)')}")
    except InDoubtError as error:
        with suppress(ToolError):
            if (now := await own.read_back(request)).status != "pending":
                return now
        raise ToolError(f"{error} {_('I cannot see that your decision arrived. Please try again.')}") from None
    return await own.read_back(request)


async def _propose_a_word(run: Run, message: str) -> Proposal:
    entry = await own_entry(run.resources, run.asker)
    if not (entry and entry.manager_email):
        raise ToolError(_("The staff directory gives no address for your manager, so please tell them yourself."))
    stand_in = run.resources.options.people_channel if is_sample(run.resources) else None
    where = f"{entry.manager_name} ({entry.manager_email})" if entry.manager_name else entry.manager_email
    return Proposal(where=stand_in or where, recipient_email=entry.manager_email, text=message, editable=True)


@tool("act", personal=True, available=has_balances, propose=_propose_a_word, idempotent=True)
async def tell_manager(run: Run, message: Annotated[str, Field(min_length=1, max_length=1000)]) -> ToolResult:
    """Use it to tell the asker's manager, in their voice, after booking any sick leave. Do not use it unasked."""
    if is_sample(run.resources) and not run.proposal.channel:
        return ToolResult(text=_("In the sample company your manager is made up, so nothing was sent."))
    await run.send_approved("nothing")
    return ToolResult(text=_("I told your manager."))
