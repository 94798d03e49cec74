"""What counts as a question, and how it fared. Every page, the digest and the metrics count by this alone.

A question is something that a person asked in their own words. It counts once, by the last run that worked on it.
A greeting, a click, a request to send or book something, a personal report and a trial are not questions.
"""

from collections import Counter
from collections.abc import Collection
from datetime import UTC, date
from functools import lru_cache
from typing import Literal

from sqlalchemy import Connection, Engine, Insert, bindparam
from sqlmodel import Session, col, func, select, update

from deskmate.record import EVAL, RunRecord
from deskmate.registry import NO_DOMAIN
from deskmate.store.tables import DailyQuestionsRow, RunRow
from deskmate_tools.sql import upsert

Answered = Literal["full", "part", "none", "asked_back"]
"""With "asked_back", the bot asked for more and the asker has not replied."""

_SETTLE = update(RunRow).where(col(RunRow.id) == bindparam("run")).values(answered=bindparam("how"))


def how_answered(record: RunRecord) -> Answered | None:
    """What this run did for a question. None if it worked on no question, or left it to another run."""
    is_small_talk = record.domain == NO_DOMAIN and record.status == "answered"
    if is_small_talk or record.is_report or record.handed_to or record.moved_to_dm:
        return None
    lacks_something = record.partial or bool(record.gaps)
    match record.status:
        case "answered":
            return "part" if lacks_something else "full"
        case "quoted":
            return "part"
        case "needs_input":
            return "asked_back"
        case "awaiting_approval" if record.sources:  # It answered something beside its proposal.
            return "part" if lacks_something else "full"
        case "awaiting_approval" if not lacks_something:
            return None
    return "none"


def count_question(connection: Connection, record: RunRecord) -> RunRecord | None:
    """Counts a newly stored run. If it goes on with an earlier run's question, it takes that one's place.

    Returns that earlier run.
    """
    if record.channel == EVAL:
        return None
    if earlier := _standing_for_it(connection, record):
        _count(connection, *earlier, -1)
    if (answered := how_answered(record)) and (earlier or not record.clicked):
        _count(connection, record, answered, 1)
    return earlier[0] if earlier else None


def daily_questions(engine: Engine, since: date, domains: Collection[str] | None = None) -> list[DailyQuestionsRow]:
    query = select(DailyQuestionsRow).where(DailyQuestionsRow.day >= since, DailyQuestionsRow.questions > 0)
    with Session(engine) as session:
        return [row for row in session.exec(query) if domains is None or row.domain in domains]


def questions_so_far(engine: Engine) -> dict[tuple[str, str], int]:
    key = col(DailyQuestionsRow.domain), col(DailyQuestionsRow.answered)
    with Session(engine) as session:
        rows = session.exec(select(*key, func.sum(DailyQuestionsRow.questions)).group_by(*key))
        return {(domain, answered): total for domain, answered, total in rows}


def tally(rows: Collection[DailyQuestionsRow]) -> Counter[str]:
    """By how they were answered."""
    questions: Counter[str] = Counter()
    for row in rows:
        questions[row.answered] += row.questions
    return questions


def _standing_for_it(connection: Connection, record: RunRecord) -> tuple[RunRecord, str] | None:
    """The run that is counted for the question which this one goes on with, and how."""
    others = select(RunRow.record, RunRow.answered).where(RunRow.id != record.run_id)
    others = others.order_by(col(RunRow.started_at).desc()).limit(1)
    if record.provenance.message not in ("", record.run_id):
        if record.clicked:  # Passing it to a person does not answer it.
            return None
        same = RunRow.message == record.provenance.message
        row = connection.execute(others.where(same, col(RunRow.answered).is_not(None))).first()
    elif record.intent == "answer" or record.clicked:
        here = col(RunRow.thread).in_({record.thread, *record.provenance.threads})
        last = connection.execute(others.where(here, col(RunRow.user_id) + "" == record.user)).first()
        row = last if last and last.answered == "asked_back" else None
    else:
        return None
    return (RunRecord.model_validate(row.record), row.answered) if row else None


def _count(connection: Connection, record: RunRecord, answered: str, change: int) -> None:
    connection.execute(_SETTLE, {"run": record.run_id, "how": answered if change > 0 else None})
    key = {"day": record.started_at.astimezone(UTC).date(), "domain": record.domain, "answered": answered}
    connection.execute(_adding(connection.engine), key | {"questions": change})


@lru_cache(maxsize=1)
def _adding(engine: Engine) -> Insert:
    """Making a statement costs more than running it."""
    row = upsert(engine, DailyQuestionsRow)
    more = {"questions": DailyQuestionsRow.questions + row.excluded.questions}
    return row.on_conflict_do_update(index_elements=["day", "domain", "answered"], set_=more)
