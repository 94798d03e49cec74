"""Stores finished runs and reads them back."""

from collections.abc import Iterator
from datetime import UTC, datetime

from sqlalchemy import Connection, Engine, bindparam
from sqlmodel import Session, col, func, or_, select, update

from deskmate.record import EVAL, Mark, Provenance, Route, RunRecord, to_micros
from deskmate.registry import NO_DOMAIN
from deskmate.store.privacy import conversations
from deskmate.store.questions import count_question
from deskmate.store.run_rows import index, note_nothing_found, remove_words, rewrite, row_values, unindex
from deskmate.store.tables import AllowanceRow, DailyTotalRow, RunRow
from deskmate_tools.sql import upsert

_REVIEWABLE = select(RunRow.record).where(~col(RunRow.withheld))
_EXISTS = select(RunRow.id).where(RunRow.id == bindparam("id"))
_SO_FAR = select(func.min(RunRow.started_at), func.sum(RunRow.steps)).where(
    RunRow.thread == bindparam("thread"), RunRow.id != bindparam("id")
)
_TOTALS = ("runs", "steps", "cost_micros", "millis")


class RunStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # Built once: making a statement costs more than running it.
        self._insert = upsert(engine, RunRow).on_conflict_do_nothing().returning(col(RunRow.id))
        total = upsert(engine, DailyTotalRow)
        self._add_to_total = total.on_conflict_do_update(
            index_elements=["day", "domain", "status"],
            set_={name: getattr(DailyTotalRow, name) + total.excluded[name] for name in _TOTALS},
        )

    def save(self, record: RunRecord, *, delivered: bool = True) -> None:
        """Stores a run. Saving it again, as a replay does, changes nothing: only one that was paused is replaced."""
        values = row_values(record) | {"undelivered": not delivered}
        with self._engine.begin() as connection:
            if connection.execute(self._insert, values).first():
                note_nothing_found(connection, record, count_question(connection, record))
            else:
                paused = (col(RunRow.id) == record.run_id) & (col(RunRow.status) == "awaiting_approval")
                if not (before := connection.execute(select(RunRow.record).where(paused)).scalar()):
                    return
                self._count(connection, RunRecord.model_validate(before), -1)
                connection.execute(update(RunRow).where(paused).values(values))
                unindex(connection, record.run_id)
            self._count(connection, record, 1)
            index(connection, record)
            conversations.note(connection, record.thread, record.provenance)
            if record.is_report and record.handed_from:
                self._withhold_the_earlier_runs(connection, record)

    def _withhold_the_earlier_runs(self, connection: Connection, report: RunRecord) -> None:
        """Makes those that handed a personal report on as wordless as its own. They keep their counts."""
        for earlier in _of_the_message(connection, report):
            if earlier.run_id != report.run_id and not earlier.is_report:
                self._count(connection, earlier, -1)
                wiped = {"domain": NO_DOMAIN, "routing": Route(domain=NO_DOMAIN, by="sensitive"), "steps": []}
                rewrite(connection, earlier.without_words().model_copy(update=wiped))

    def share(self, record: RunRecord) -> None:
        """Lets reviewers read this one message of a DM. A personal conversation stays hidden."""
        with self._engine.begin() as connection:
            _mark(connection, record, "shared")

    def keep_out_of_review(self, record: RunRecord) -> None:
        """Makes its conversation personal, and removes the message's words from every run that holds them."""
        with self._engine.begin() as connection:
            _mark(connection, record, "kept_out")
            for run in _of_the_message(connection, record):
                if not run.approval:  # Its asker has yet to decide on those words.
                    remove_words(connection, run)

    def join(self, thread: str, other: str) -> None:
        """Makes the two threads one conversation."""
        with self._engine.begin() as connection:
            conversations.note(connection, thread, Provenance(threads=frozenset([other])))

    def _count(self, connection: Connection, record: RunRecord, sign: int) -> None:
        if not record.is_report and record.channel != EVAL:
            amounts = 1, len(record.steps), to_micros(record.cost_usd), round(record.seconds * 1000)
            key = {"day": record.started_at.astimezone(UTC).date(), "domain": record.domain, "status": record.status}
            connection.execute(self._add_to_total, key | {n: sign * v for n, v in zip(_TOTALS, amounts, strict=True)})

    def asker_of(self, run_id: str) -> str | None:
        """Also of a personal report, which `get` never gives."""
        with Session(self._engine) as session:
            return session.exec(select(RunRow.user_id).where(RunRow.id == run_id)).first()

    def get(self, run_id: str) -> RunRecord | None:
        with Session(self._engine) as session:
            record = session.exec(_REVIEWABLE.where(RunRow.id == run_id)).first()
        return RunRecord.model_validate(record) if record else None

    def exists(self, run_id: str) -> bool:
        with self._engine.connect() as connection:
            return connection.execute(_EXISTS, {"id": run_id}).first() is not None

    def was_delivered(self, run_id: str) -> bool:
        with Session(self._engine) as session:
            return not session.exec(select(RunRow.undelivered).where(RunRow.id == run_id)).first()

    def mark_delivered(self, run_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(update(RunRow).where(col(RunRow.id) == run_id).values(undelivered=False))

    def newest(
        self, limit: int | None = None, thread: str | None = None, user_id: str | None = None
    ) -> Iterator[RunRecord]:
        query = _REVIEWABLE.order_by(col(RunRow.started_at).desc()).limit(limit)
        if thread:
            query = query.where(RunRow.thread == thread)
        if user_id:
            query = query.where(RunRow.user_id == user_id)
        with Session(self._engine) as session:
            for record in session.exec(query.execution_options(yield_per=100)):
                yield RunRecord.model_validate(record)

    def context(
        self, thread: str, limit: int, borrow: tuple[str, datetime, datetime] | None, before: datetime | None = None
    ) -> list[RunRecord]:
        """The thread's latest runs, oldest first, and with `borrow` those of a channel between two times."""
        wanted = col(RunRow.thread) == thread
        if borrow:
            wanted = or_(wanted, (col(RunRow.channel) == borrow[0]) & col(RunRow.started_at).between(*borrow[1:]))
        query = select(RunRow.record).where(wanted, or_(RunRow.domain != NO_DOMAIN, col(RunRow.withheld)))
        if before:
            query = query.where(RunRow.started_at < before)
        with Session(self._engine) as session:
            records = session.exec(query.order_by(col(RunRow.started_at).desc()).limit(limit)).all()
        return [RunRecord.model_validate(record) for record in reversed(records)]

    def threads_of_reports(self, user_id: str, since: datetime, until: datetime) -> frozenset[str]:
        theirs = RunRow.user_id == user_id, col(RunRow.withheld), col(RunRow.started_at).between(since, until)
        with Session(self._engine) as session:
            return frozenset(session.exec(select(RunRow.thread).where(*theirs)))

    def so_far(self, thread: str, without: str = "") -> tuple[datetime | None, int]:
        """When the thread began, and its runs' steps."""
        with self._engine.connect() as connection:
            began, steps = connection.execute(_SO_FAR, {"thread": thread, "id": without}).one()
        return began, steps or 0

    def first_in(self, channel: str) -> str | None:
        query = select(RunRow.id).where(RunRow.channel == channel, ~col(RunRow.withheld))
        with Session(self._engine) as session:
            return session.exec(query.order_by(col(RunRow.started_at)).limit(1)).first()

    def allowances(self, thread: str) -> int:
        with Session(self._engine) as session:
            return session.exec(select(func.count()).where(AllowanceRow.thread == thread)).one()

    def allow_more(self, record: RunRecord) -> None:
        """Once for each stopped run."""
        row = upsert(self._engine, AllowanceRow).values(run_id=record.run_id, thread=record.thread)
        with self._engine.begin() as connection:
            connection.execute(row.on_conflict_do_nothing())


def _of_the_message(connection: Connection, record: RunRecord) -> list[RunRecord]:
    same = or_(RunRow.message == (record.provenance.message or record.run_id), RunRow.id == record.run_id)
    return [RunRecord.model_validate(one) for one in connection.scalars(select(RunRow.record).where(same))]


def _mark(connection: Connection, record: RunRecord, mark: Mark) -> None:
    conversations.note(
        connection, record.thread, Provenance(message=record.provenance.message, marks=frozenset([mark]))
    )
