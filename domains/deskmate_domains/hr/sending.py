"""Sends a leave request at most once, to HR systems that would take it twice."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from sqlmodel import Session, col, update

from deskmate_domains.contract import Run, ToolError
from deskmate_domains.hr import wording
from deskmate_domains.hr.records import OwnRecords
from deskmate_domains.hr.storage import LeaveAttemptRow
from deskmate_tools.language import N_, _
from deskmate_tools.people.leave import InDoubtError, LeaveRequest, NewRequest
from deskmate_tools.sql import upsert

IN_FLIGHT = timedelta(seconds=20)
"""How long a request that a crash cut off is given to arrive."""
IN_DOUBT = timedelta(minutes=2)
"""The same, after the HR system failed to answer."""
PAUSE_SECONDS = 1.5
_LOOKS = 3
_ASK_AGAIN = N_("Ask again in two minutes, and I will look for it first.")


class Sending:
    """Look, record the attempt, send, and read back. Whoever finds a recent attempt waits and looks instead."""

    def __init__(self, run: Run, own: OwnRecords, request: NewRequest) -> None:
        self._run, self._own, self._request = run, own, request
        self._engine = run.resources.database
        self._key = sha256(f"{own.employee_id} {request.type.id} {request.start} {request.end}".encode()).hexdigest()

    async def send_once(self) -> tuple[LeaveRequest, bool]:
        """The request as the HR system has it, and whether this approval made it."""
        while True:
            # In this order: an attempt that is over by now has arrived by the time of the look.
            attempt, now = await asyncio.to_thread(self._attempt), datetime.now(UTC)
            retrying = attempt is not None and attempt.approval_id == self._run.approval_id
            nearby = await self._nearby()
            for one in filter(self._is_same, nearby):
                # A manager may have denied it while the bot was down.
                if one.stands or (attempt and retrying and one.id not in attempt.earlier):
                    return one, retrying
            if clash := next((one for one in nearby if one.clashes_with(self._request)), None):
                raise ToolError(wording.overlap(clash))
            held = attempt.held_until - now if attempt else timedelta(0)
            if held > IN_FLIGHT:
                raise ToolError(f"{_('Nothing was sent, because an earlier try may still arrive.')} {_(_ASK_AGAIN)}")
            earlier = [one.id for one in nearby]
            if held <= timedelta(0) and await asyncio.to_thread(self._claim, earlier, now):
                return await self._send(earlier), True
            await asyncio.sleep(PAUSE_SECONDS)

    async def _send(self, earlier: list[str]) -> LeaveRequest:
        try:
            await self._own.system.submit(self._own.employee_id, self._request)
            outcome = _("Your request was accepted, but I could not read it back. Ask me for its status later.")
        except InDoubtError as error:
            outcome = f"{error} {_('I could not find your request, and I did not send it again.')} {_(_ASK_AGAIN)}"
        except ToolError as error:
            await asyncio.to_thread(self._hold, timedelta(0))
            raise ToolError(f"{error} {_('Your leave was not requested.')}") from None
        except asyncio.CancelledError:  # The tool's time ran out.
            await asyncio.to_thread(self._hold, IN_DOUBT)
            raise
        await asyncio.to_thread(self._hold, IN_DOUBT)
        for look in range(_LOOKS):
            await asyncio.sleep(PAUSE_SECONDS if look else 0)
            with suppress(ToolError):
                if made := [one for one in await self._nearby() if self._is_same(one) and one.id not in earlier]:
                    await asyncio.to_thread(self._hold, timedelta(0))
                    return made[0]
        raise ToolError(outcome)

    async def _nearby(self) -> list[LeaveRequest]:
        return list(await self._own.system.requests(self._own.employee_id, self._request.start, self._request.end))

    def _is_same(self, other: LeaveRequest) -> bool:
        return (other.type_id, other.start, other.end) == (
            self._request.type.id,
            self._request.start,
            self._request.end,
        )

    def _attempt(self) -> LeaveAttemptRow | None:
        with Session(self._engine) as session:
            return session.get(LeaveAttemptRow, self._key)

    def _claim(self, earlier: list[str], looked_at: datetime) -> bool:
        """False if another worker has made an attempt since the look."""
        values = {
            "user_id": self._run.asker.id,
            "approval_id": self._run.approval_id,
            "earlier": earlier,
            "held_until": datetime.now(UTC) + IN_FLIGHT,
        }
        claim = upsert(self._engine, LeaveAttemptRow).values(key=self._key, **values)
        is_over = col(LeaveAttemptRow.held_until) <= looked_at
        with self._engine.begin() as connection:
            claimed = claim.on_conflict_do_update(index_elements=["key"], set_=values, where=is_over)
            return connection.execute(claimed.returning(col(LeaveAttemptRow.key))).first() is not None

    def _hold(self, length: timedelta) -> None:
        own_attempt = update(LeaveAttemptRow).where(col(LeaveAttemptRow.key) == self._key)
        with self._engine.begin() as connection:
            connection.execute(own_attempt.values(held_until=datetime.now(UTC) + length))
