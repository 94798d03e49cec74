"""Follows the requests that were sent, and tells each asker when theirs is found, is missing or has been decided."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

from deskmate_domains.contract import TERMINAL, Job, Resources, ToolError
from deskmate_domains.hr import wording
from deskmate_domains.hr.attempts import Attempts, State, made_by, may_still_arrive
from deskmate_domains.hr.records import OwnRecords, hr_system
from deskmate_domains.hr.storage import LeaveAttemptRow
from deskmate_tools.language import _, speaking
from deskmate_tools.people.directory import Directory
from deskmate_tools.people.leave import LeaveRequest, NewRequest
from deskmate_tools.text import literal

log = logging.getLogger(__name__)
_OPEN: tuple[State, ...] = ("in_doubt", "missing", "waiting")
_GIVE_UP = timedelta(days=2)
_MARGIN = timedelta(366)
"""A request may have been moved in the HR system."""


async def follow_requests(resources: Resources) -> None:
    if not (system := hr_system(resources)):
        return
    for employee_id in await asyncio.to_thread(Attempts(resources.database).employees_with, _OPEN):
        try:
            await _follow(resources, OwnRecords(system, employee_id))
        except ToolError as error:
            log.warning("A leave request could not be looked up, and is tried again later: %s", error)


FOLLOW = Job(
    "leave", every=lambda options: timedelta(minutes=options.leave_check_minutes), run=follow_requests, at_start=True
)


async def _follow(resources: Resources, own: OwnRecords) -> None:
    attempts = Attempts(resources.database)
    before = await asyncio.to_thread(attempts.of, own.employee_id)
    sent = [NewRequest.model_validate(row.request) for row in before if row.state in _OPEN]
    if not sent:
        return
    first, last = min(one.start for one in sent) - _MARGIN, max(one.end for one in sent) + _MARGIN
    requests = await own.system.requests(own.employee_id, first, last)
    # What a run or a manager's click has touched since is theirs to tell of.
    rows = await asyncio.to_thread(attempts.of, own.employee_id)
    if [row.model_dump() for row in rows] != [row.model_dump() for row in before] or any(
        row.held_until > datetime.now(UTC) for row in rows
    ):
        return
    known = {row.found["id"] for row in rows if row.found}
    for row in (row for row in rows if row.state in _OPEN):
        with speaking(row.language):
            if row.found:
                was = LeaveRequest.model_validate(row.found)
                gone = was.model_copy(update={"status": "withdrawn"})
                await _tell_if_decided(resources, own, row, next((one for one in requests if one.id == was.id), gone))
            elif made := made_by(NewRequest.model_validate(row.request), requests, known | set(row.earlier)):
                known.add(made.id)
                text = _("I found your request in {system} after all. {request}.")
                await _tell(
                    resources, row, "found", text.format(system=own.system.name, request=wording.with_status(made))
                )
                await asyncio.to_thread(attempts.note_found, row.approval_id, made)
            else:
                await _tell_if_missing(resources, own, row)


async def _tell_if_decided(resources: Resources, own: OwnRecords, row: LeaveAttemptRow, request: LeaveRequest) -> None:
    if request.status != "pending":
        await _tell(resources, row, "decided", wording.decided(own.system.name, request, row.request))
        await take_back_the_card(resources, row, own.system.name, request)
        await asyncio.to_thread(Attempts(resources.database).mark, row.approval_id, "settled")


async def _tell_if_missing(resources: Resources, own: OwnRecords, row: LeaveAttemptRow) -> None:
    attempts = Attempts(resources.database)
    if row.state == "in_doubt" and not may_still_arrive(row):
        text = _("Your request has not arrived in {system}: {request}. If you still want it, please ask me again.")
        leave = wording.new_leave(NewRequest.model_validate(row.request))
        await _tell(resources, row, "missing", text.format(system=own.system.name, request=leave))
        await asyncio.to_thread(attempts.mark, row.approval_id, "missing")
    elif row.sent_at and datetime.now(UTC) - row.sent_at > _GIVE_UP:
        await asyncio.to_thread(attempts.mark, row.approval_id, "settled")


async def _tell(resources: Resources, row: LeaveAttemptRow, news: str, text: str) -> None:
    if row.user_id != TERMINAL:
        await resources.messenger.tell(f"leave:{row.approval_id}:{news}", row.user_id, literal(text))


async def take_back_the_card(resources: Resources, row: LeaveAttemptRow, system: str, request: LeaveRequest) -> None:
    """The manager's, if there is one."""
    entry = await asyncio.to_thread(Directory(resources.database).find, row.email) if row.email else None
    text = " · ".join(filter(None, [(entry.name if entry else None) or row.email, wording.now_shown(system, request)]))
    await resources.messenger.withdraw(row.approval_id, literal(text))


async def stop_following(resources: Resources, own: OwnRecords, request: LeaveRequest) -> None:
    """For a request that its asker took back."""
    attempts = Attempts(resources.database)
    for row in await asyncio.to_thread(attempts.of, own.employee_id):
        if row.state == "waiting" and row.found and row.found["id"] == request.id:
            await take_back_the_card(resources, row, own.system.name, request)
            await asyncio.to_thread(attempts.mark, row.approval_id, "withdrawn")
