"""The record of each leave request that the bot sends. It is what an idempotency key would have been."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Engine
from sqlmodel import Session, col, delete, select, update

from deskmate_domains.hr.storage import LeaveAttemptRow
from deskmate_tools.people.leave import LeaveRequest, NewRequest
from deskmate_tools.sql import upsert

State = Literal["unsent", "in_doubt", "missing", "waiting", "withdrawn", "settled"]
"""One is in doubt from just before it is sent until it is found. It is missing once the asker has been told so."""
IN_FLIGHT = timedelta(seconds=25)
"""How long one call to the HR system can be under way, and so how long a crash keeps an employee's turn."""
IN_DOUBT = timedelta(minutes=15)
"""How long a request that cannot be found keeps its days from being requested again."""


class Attempts:
    """Its methods block."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def find(self, approval_id: str) -> LeaveAttemptRow | None:
        return next(iter(self._where(col(LeaveAttemptRow.approval_id) == approval_id)), None)

    def of(self, employee_id: str) -> list[LeaveAttemptRow]:
        """Newest first."""
        return self._where(col(LeaveAttemptRow.employee_id) == employee_id)

    def employees_with(self, states: Collection[State]) -> set[str]:
        return {row.employee_id for row in self._where(col(LeaveAttemptRow.state).in_(states)) if row.employee_id}

    def take_turn(self, row: LeaveAttemptRow) -> bool:
        """Stores an unsent attempt, unless another of the employee's has the turn."""
        now, table = datetime.now(UTC), LeaveAttemptRow
        values = row.model_dump() | {"state": "unsent", "turn": row.employee_id}
        is_over = (col(table.turn) == row.employee_id) & (col(table.held_until) <= now)
        with self._engine.begin() as connection:
            connection.execute(update(table).where(is_over).values(turn=None))
            connection.execute(delete(table).filter_by(key=row.key, state="unsent"))
            added = upsert(self._engine, table).values(values).on_conflict_do_nothing().returning(col(table.key))
            return connection.execute(added).first() is not None

    def begin(self, approval_id: str, earlier: list[str]) -> bool:
        """False if it has lost its turn. Otherwise it may be sent, this once."""
        now, has_turn = datetime.now(UTC), col(LeaveAttemptRow.turn).is_not(None)
        values = {"state": "in_doubt", "earlier": earlier, "sent_at": now, "held_until": now + IN_FLIGHT}
        return self._change(approval_id, values, has_turn, col(LeaveAttemptRow.state) == "unsent")

    def mark(self, approval_id: str, state: State) -> None:
        self._change(approval_id, {"state": state})

    def note_found(self, approval_id: str, request: LeaveRequest) -> None:
        state = "waiting" if request.status == "pending" else "settled"
        self._change(approval_id, {"state": state, "found": request.model_dump(mode="json")})

    def hold(self, approval_id: str, length: timedelta) -> None:
        self._change(approval_id, {"held_until": datetime.now(UTC) + length})

    def release(self, approval_id: str) -> None:
        self._change(approval_id, {"held_until": datetime.now(UTC), "turn": None})

    def _change(self, approval_id: str, values: dict[str, object], *conditions: ColumnElement[bool]) -> bool:
        own = update(LeaveAttemptRow).where(col(LeaveAttemptRow.approval_id) == approval_id, *conditions)
        with self._engine.begin() as connection:
            return bool(connection.execute(own.values(values)).rowcount)

    def _where(self, condition: ColumnElement[bool]) -> list[LeaveAttemptRow]:
        with Session(self._engine) as session:
            return list(
                session.exec(select(LeaveAttemptRow).where(condition).order_by(col(LeaveAttemptRow.sent_at).desc()))
            )


def made_by(attempt: NewRequest, requests: Iterable[LeaveRequest], others: Collection[str]) -> LeaveRequest | None:
    """`others` are the IDs of requests that it cannot have made."""
    same = (
        one for one in requests if (one.type_id, one.start, one.end) == (attempt.type.id, attempt.start, attempt.end)
    )
    return next((one for one in same if one.id not in others), None)


def may_still_arrive(row: LeaveAttemptRow) -> bool:
    return row.state == "in_doubt" and row.sent_at is not None and datetime.now(UTC) < row.sent_at + IN_DOUBT
