"""Stores the calls that wait for approval, and lets each be decided once."""

from datetime import UTC, datetime, timedelta
from typing import Literal, cast

from sqlalchemy import Engine
from sqlmodel import Session, col, select, update

from deskmate.record import RunRecord
from deskmate.store.tables import ApprovalRow
from deskmate_tools.sql import upsert

Resolution = Literal["approved", "cancelled", "expired"]

EDITED = "edited"
"""In place of a verdict, for a proposal that another has replaced."""

LIFETIME = timedelta(days=1)
_UNDECIDED = col(ApprovalRow.verdict).is_(None)


class Approvals:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def open(self, approval_id: str, record: RunRecord, paused: str) -> None:
        row = ApprovalRow(
            id=approval_id,
            user_id=record.user,
            thread=record.thread,
            channel=record.channel,
            created_at=datetime.now(UTC),
            paused=paused,
        )
        with self._engine.begin() as connection:
            connection.execute(upsert(self._engine, ApprovalRow).on_conflict_do_nothing(), row.model_dump())

    def find(self, approval_id: str) -> ApprovalRow | None:
        with Session(self._engine) as session:
            return session.get(ApprovalRow, approval_id)

    def waiting_in(self, thread: str, user_id: str) -> str | None:
        query = select(ApprovalRow.id).where(_UNDECIDED, ApprovalRow.thread == thread, ApprovalRow.user_id == user_id)
        with Session(self._engine) as session:
            return session.exec(query.order_by(col(ApprovalRow.created_at).desc())).first()

    def overdue(self) -> list[ApprovalRow]:
        late = col(ApprovalRow.created_at) < datetime.now(UTC) - LIFETIME
        with Session(self._engine) as session:
            return list(session.exec(select(ApprovalRow).where(_UNDECIDED, late)))

    def decide(
        self, approval_id: str, user_id: str, verdict: Resolution, claimant: str
    ) -> tuple[Resolution, str] | None:
        """The verdict that holds and the paused run. None unless it is the asker's, and this claim came first."""
        theirs = (col(ApprovalRow.id) == approval_id) & (col(ApprovalRow.user_id) == user_id)
        in_time = col(ApprovalRow.created_at) >= datetime.now(UTC) - LIFETIME
        with Session(self._engine) as session, session.begin():
            for when, holds in ((in_time, verdict), (~in_time, "expired")):
                claim = update(ApprovalRow).where(theirs, _UNDECIDED, when)
                session.exec(claim.values(verdict=holds, decided_by=claimant))
            row = session.exec(select(ApprovalRow).where(theirs, ApprovalRow.decided_by == claimant)).first()
            return (cast(Resolution, row.verdict), row.paused) if row and row.paused else None

    def replace(self, approval_id: str, new_id: str, claimant: str) -> bool:
        """Moves the call to a new approval, so that no click on the old one counts. False if it was decided first."""
        same = col(ApprovalRow.id) == approval_id
        with Session(self._engine) as session, session.begin():
            claim = update(ApprovalRow).where(same, _UNDECIDED).values(verdict=EDITED, decided_by=claimant)
            is_first = session.exec(claim).rowcount
            if not (old := session.get(ApprovalRow, approval_id)):
                return False
            if is_first:
                session.add(ApprovalRow(**old.model_dump(exclude={"id", "verdict", "decided_by"}), id=new_id))
                old.paused = ""
            return old.decided_by == claimant

    def begin(self, approval_id: str) -> bool:
        """False if the act was begun before."""
        fresh = update(ApprovalRow).where(col(ApprovalRow.id) == approval_id, ~col(ApprovalRow.begun))
        with Session(self._engine) as session, session.begin():
            return bool(session.exec(fresh.values(begun=True)).rowcount)

    def abandon(self, approval_id: str) -> None:
        """For a proposal that its asker was never shown: nothing is pending, and nothing will expire."""
        undecided = update(ApprovalRow).where(col(ApprovalRow.id) == approval_id, _UNDECIDED)
        with Session(self._engine) as session, session.begin():
            session.exec(undecided.values(verdict="expired", paused=""))

    def close(self, approval_id: str) -> None:
        with Session(self._engine) as session, session.begin():
            session.exec(update(ApprovalRow).where(col(ApprovalRow.id) == approval_id).values(paused=""))
