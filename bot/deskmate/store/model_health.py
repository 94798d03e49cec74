"""How models are doing, where every replica and the next start can see it: their failures, and the judge's exam."""

import time
from dataclasses import dataclass

from sqlalchemy import Engine, text
from sqlmodel import Session, col, delete, update

from deskmate.store.tables import ExamRow, OutageRow
from deskmate_tools.sql import upsert

_READ = text("SELECT failures, trials, paused_until FROM outage WHERE model = :model")
_LOCK = text(
    "INSERT INTO judge_exam (key, mistakes, locked_until) VALUES (:key, '', :until) ON CONFLICT (key) "
    "DO UPDATE SET locked_until = :until WHERE judge_exam.locked_until < :now AND (judge_exam.fit IS NULL OR :again) "
    "RETURNING key"
)


@dataclass(frozen=True)
class Outage:
    failures: int = 0
    trials: int = 0
    paused_until: float = 0


class Outages:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def read(self, model: str) -> Outage:
        with self._engine.connect() as connection:
            return Outage(*connection.execute(_READ, {"model": model}).first() or ())

    def add_failure(self, model: str, paused_until: float) -> Outage:
        first = upsert(self._engine, OutageRow).values(model=model, failures=1, trials=0, paused_until=paused_until)
        another = {"failures": OutageRow.failures + 1, "paused_until": paused_until}
        with self._engine.begin() as connection:
            connection.execute(first.on_conflict_do_update(index_elements=["model"], set_=another))
            return Outage(*connection.execute(_READ, {"model": model}).one())

    def claim_trial(self, model: str, seen: Outage, paused_until: float) -> bool:
        """True for only one of those who saw the same pause end."""
        claim = update(OutageRow).where(col(OutageRow.model) == model, col(OutageRow.trials) == seen.trials)
        with self._engine.begin() as connection:
            return connection.execute(claim.values(trials=seen.trials + 1, paused_until=paused_until)).rowcount > 0

    def end(self, model: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(OutageRow).where(col(OutageRow.model) == model))


class Exams:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def read(self, key: str) -> ExamRow:
        with Session(self._engine) as session:
            return session.get(ExamRow, key) or ExamRow(key=key)

    def lock(self, key: str, seconds: float, again: bool) -> bool:
        """False if another holds the lock, or if there is a result and it is not wanted `again`."""
        with self._engine.begin() as connection:
            values = {"key": key, "now": time.time(), "until": time.time() + seconds, "again": again}
            return connection.execute(_LOCK, values).first() is not None

    def unlock(self, key: str, mistakes: list[str] | None) -> None:
        """With None, for an exam that was not finished, an earlier result stands."""
        result = {} if mistakes is None else {"fit": not mistakes, "mistakes": ", ".join(dict.fromkeys(mistakes))}
        with self._engine.begin() as connection:
            connection.execute(update(ExamRow).where(col(ExamRow.key) == key).values(locked_until=0, **result))
