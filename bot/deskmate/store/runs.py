"""Stores finished runs and reads them back."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Engine
from sqlmodel import Session, col, func, or_, select

from deskmate.record import RunRecord, to_micros
from deskmate.registry import NO_DOMAIN
from deskmate.store.tables import RunRow
from deskmate_tools.sql import upsert

_REVIEWABLE = select(RunRow.record).where(~col(RunRow.withheld))


class RunStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def save(self, record: RunRecord) -> None:
        """Saving a run again, as a replay does, changes nothing."""
        row = upsert(self._engine, RunRow).values(
            id=record.run_id,
            thread=record.thread,
            channel=record.channel,
            user_id=record.user,
            started_at=record.started_at,
            domain=record.domain,
            status=record.status,
            stop_reason=record.stop_reason,
            withheld=record.concern is not None,
            steps=len(record.steps),
            cost_micros=to_micros(record.cost_usd),
            record=record.model_dump(mode="json", exclude={"private_note"}),
        )
        with Session(self._engine) as session, session.begin():
            session.exec(row.on_conflict_do_nothing())

    def matching(self, id_start: str) -> list[RunRecord]:
        """At most two: enough to tell that the start of an id is ambiguous."""
        query = _REVIEWABLE.where(col(RunRow.id).startswith(id_start, autoescape=True)).limit(2)
        with Session(self._engine) as session:
            return [RunRecord.model_validate(record) for record in session.exec(query)]

    def newest(self, limit: int | None = None, thread: str | None = None) -> Iterator[RunRecord]:
        query = _REVIEWABLE.order_by(col(RunRow.started_at).desc()).limit(limit)
        if thread:
            query = query.where(RunRow.thread == thread)
        with Session(self._engine) as session:
            for record in session.exec(query.execution_options(yield_per=100)):
                yield RunRecord.model_validate(record)

    def context(self, thread: str, limit: int, borrow: tuple[str, datetime, datetime] | None) -> list[RunRecord]:
        """The thread's latest runs, oldest first, and with `borrow` those of a channel between two times."""
        wanted = col(RunRow.thread) == thread
        if borrow:
            wanted = or_(wanted, (col(RunRow.channel) == borrow[0]) & col(RunRow.started_at).between(*borrow[1:]))
        query = select(RunRow.record).where(wanted, or_(RunRow.domain != NO_DOMAIN, col(RunRow.withheld)))
        with Session(self._engine) as session:
            records = session.exec(query.order_by(col(RunRow.started_at).desc()).limit(limit)).all()
        return [RunRecord.model_validate(record) for record in reversed(records)]

    def steps_in(self, thread: str) -> int:
        with Session(self._engine) as session:
            return session.exec(select(func.sum(RunRow.steps)).where(RunRow.thread == thread)).one() or 0

    def began(self, thread: str) -> datetime | None:
        query = select(RunRow.started_at).where(RunRow.thread == thread).order_by(col(RunRow.started_at))
        with Session(self._engine) as session:
            return session.exec(query.limit(1)).first()
