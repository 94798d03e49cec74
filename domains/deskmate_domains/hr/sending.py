"""Sends a leave request at most once, to HR systems that would take it twice."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime

from deskmate_domains.contract import TERMINAL, Run, ToolError
from deskmate_domains.hr import wording
from deskmate_domains.hr.attempts import IN_FLIGHT, Attempts, made_by, may_still_arrive
from deskmate_domains.hr.records import OwnRecords
from deskmate_domains.hr.storage import LeaveAttemptRow
from deskmate_tools.language import _, current_language
from deskmate_tools.people.leave import InDoubtError, LeaveRequest, NewRequest

PAUSE_SECONDS = 1.5
_LOOKS = 3
_TURN_SECONDS = 0.1


class Sending:
    """Take the employee's turn, look, record the attempt, send, and read back. A retry only looks."""

    def __init__(self, run: Run, own: OwnRecords, request: NewRequest) -> None:
        self._run, self._own, self._request = run, own, request
        self._attempts, self._id = Attempts(run.resources.database), run.approval_id

    async def send_once(self) -> LeaveRequest:
        """The request as the HR system has it."""
        try:
            while not (tried := await asyncio.to_thread(self._attempts.find, self._id)) or tried.state == "unsent":
                if not await asyncio.to_thread(self._attempts.take_turn, self._row()):
                    await asyncio.sleep(_TURN_SECONDS)
                elif await asyncio.to_thread(
                    self._attempts.begin, self._id, earlier := await self._require_free_days()
                ):
                    return await self._look_for_it(earlier, await self._send())
            await asyncio.to_thread(self._attempts.hold, self._id, IN_FLIGHT)
            return await self._look_for_it(tried.earlier, _("A restart cut me off while I was sending your request."))
        finally:
            await asyncio.to_thread(self._attempts.release, self._id)

    async def _require_free_days(self) -> list[str]:
        """The IDs of the requests in the period."""
        # In this order: an attempt that is no longer in doubt is shown by the time of the look.
        others, nearby = await asyncio.to_thread(self._attempts.of, self._own.employee_id), await self._nearby()
        if clash := next((one for one in nearby if one.clashes_with(self._request)), None):
            raise ToolError(wording.overlap(clash))
        for row in filter(may_still_arrive, others):
            other = NewRequest.model_validate(row.request)
            if other.days.keys() & self._request.days.keys() and not made_by(other, nearby, row.earlier):
                text = _("Nothing was sent, because an earlier try may still arrive: {request}.")
                raise ToolError(f"{text.format(request=wording.new_leave(other))} {self._what_next()}")
        return [one.id for one in nearby]

    async def _send(self) -> str:
        """What to say if it cannot be found."""
        try:
            await self._own.system.submit(self._own.employee_id, self._request)
        except InDoubtError as error:
            return str(error)
        except ToolError as error:
            await asyncio.to_thread(self._attempts.mark, self._id, "unsent")
            raise ToolError(f"{error} {_('Your leave was not requested.')}") from None
        return _("{system} accepted your request.").format(system=self._own.system.name)

    async def _look_for_it(self, earlier: list[str], otherwise: str) -> LeaveRequest:
        for look in range(_LOOKS):
            await asyncio.sleep(PAUSE_SECONDS if look else 0)
            with suppress(ToolError):
                if made := made_by(self._request, await self._nearby(), earlier):
                    await asyncio.to_thread(self._attempts.note_found, self._id, made)
                    return made
        unseen = _("I could not find your request, and I did not send it again.")
        raise ToolError(f"{otherwise} {unseen} {self._what_next()}")

    def _what_next(self) -> str:
        if self._run.asker.id == TERMINAL:
            return _("Ask me for your requests in a quarter of an hour.")
        return _("I will keep looking, and tell you what I find within a quarter of an hour or so.")

    async def _nearby(self) -> list[LeaveRequest]:
        return list(await self._own.system.requests(self._own.employee_id, self._request.start, self._request.end))

    def _row(self) -> LeaveAttemptRow:
        asker = self._run.asker
        return LeaveAttemptRow(
            key=self._id,
            approval_id=self._id,
            user_id=asker.id,
            email=asker.email and asker.email.strip().lower(),
            employee_id=self._own.employee_id,
            language=current_language(),
            earlier=[],
            held_until=datetime.now(UTC) + IN_FLIGHT,
            request=self._request.model_dump(mode="json", exclude={"note"}),
        )
