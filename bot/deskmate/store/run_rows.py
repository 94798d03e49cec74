"""A run as rows: its own, and those that review searches and counts."""

from sqlalchemy import Connection, insert
from sqlmodel import col, delete, update

from deskmate.record import EVAL, RunRecord, Source, to_micros
from deskmate.store.name_mask import NameMask
from deskmate.store.review_tables import CitationRow, FeedbackRow, GapRow, NoteRow, RunTextRow
from deskmate.store.tables import RunRow
from deskmate.store.text_search import searchable
from deskmate_tools.sql import upsert
from deskmate_tools.text import fold

_ADD_TEXT, _ADD_CITATION = insert(RunTextRow), insert(CitationRow)


def rewrite(connection: Connection, record: RunRecord) -> None:
    """Changes a stored run's words. Its place in the totals stays."""
    values = {
        name: value for name, value in row_values(record).items() if name in ("record", "words", "domain", "withheld")
    }
    connection.execute(update(RunRow).where(col(RunRow.id) == record.run_id).values(values))


def remove_words(connection: Connection, record: RunRecord) -> None:
    """Leaves a run its counts and its cost. A trigger takes it out of search, the citations and the test set."""
    rewrite(connection, record.without_words())
    for table in (NoteRow, GapRow):
        connection.execute(delete(table).where(col(table.run_id) == record.run_id))
    connection.execute(update(FeedbackRow).where(col(FeedbackRow.run_id) == record.run_id).values(comment=""))


def index(connection: Connection, record: RunRecord) -> None:
    """Adds what review searches and counts. Whether a reader gets it is decided when they ask."""
    if not record.has_words:
        return
    question = NameMask.of(record)(record.goal) if record.in_dm else record.goal
    connection.execute(_ADD_TEXT, {"run_id": record.run_id, "words": searchable(question)})
    if record.channel == EVAL:
        return
    if record.sources:
        connection.execute(_ADD_CITATION, [_citation(record, n, source) for n, source in enumerate(record.sources)])
    _add_gaps(connection, record, len(record.gaps))


def note_nothing_found(connection: Connection, record: RunRecord, goes_on_with: RunRecord | None) -> None:
    """Where no gap was named, the question stands in for it. A reply or a follow-up says nothing by itself."""
    asked = record if record.intent == "new" and not record.clicked else goes_on_with
    if record.status != "not_found" or record.gaps or record.channel == EVAL:
        return
    if asked and asked.has_words and asked.intent == "new":
        _add_gaps(connection, asked, 1)


def _add_gaps(connection: Connection, record: RunRecord, gaps: int) -> None:
    if rows := [{"run_id": record.run_id, "at": record.started_at, "n": n, "answered": False} for n in range(gaps)]:
        connection.execute(upsert(connection.engine, GapRow).on_conflict_do_nothing(), rows)


def _citation(record: RunRecord, n: int, cited: Source) -> dict[str, object]:
    read = [one.source for one in record.provenance.documents if (one.path, one.title) == (cited.document, cited.title)]
    where = {"run_id": record.run_id, "at": record.started_at, "n": n, "source": read[0] if len(read) == 1 else ""}
    return where | cited.model_dump(include={"document", "title", "section", "country"})


def unindex(connection: Connection, run_id: str) -> None:
    for table in (RunTextRow, CitationRow, GapRow):
        connection.execute(delete(table).where(col(table.run_id) == run_id))


def row_values(record: RunRecord) -> dict[str, object]:
    went_wrong = record.status in ("stopped", "failed") and record.stop_reason != "user"
    return {
        "id": record.run_id,
        "thread": record.thread,
        "channel": record.channel,
        "user_id": record.user,
        "asker": searchable(record.user_name),
        "started_at": record.started_at,
        "domain": record.domain,
        "status": record.status,
        "stop_reason": record.stop_reason,
        "withheld": record.is_report,
        "message": record.provenance.message or record.run_id,
        "steps": len(record.steps),
        "cost_micros": to_micros(record.cost_usd),
        "record": record.model_dump(mode="json", exclude={"private_note", "files"}),
        "words": fold(record.goal) if record.has_words else "",
        "needs_look": record.channel != EVAL and (went_wrong or any(step.faults for step in record.steps)),
    }
