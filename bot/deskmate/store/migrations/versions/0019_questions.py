"""Counts questions, tells documents of the same name apart, and lets search find trials and names with accents."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from deskmate.store.text_search import searchable

revision = "0019"
down_revision = "0018"

_run = sa.table(
    "run", *map(sa.column, ("id", "started_at", "words", "asker", "answered")), sa.column("record", sa.JSON)
)
_citation = sa.table("citation", *map(sa.column, ("run_id", "n", "source", "country")))
_text = sa.table("run_text", sa.column("run_id"), sa.column("words"))
_BY_STATUS = {"answered": "full", "quoted": "part", "needs_input": "asked_back"}
_BATCH = 500

Record = dict[str, Any]


def upgrade() -> None:
    op.add_column("run", sa.Column("asker", sa.String(), nullable=False, server_default=""))
    op.add_column("run", sa.Column("answered", sa.String()))
    op.add_column("citation", sa.Column("source", sa.String(), nullable=False, server_default=""))
    op.add_column("citation", sa.Column("country", sa.String()))
    totals = op.create_table(
        "daily_questions",
        sa.Column("day", sa.Date(), primary_key=True),
        *(sa.Column(name, sa.String(), primary_key=True) for name in ("domain", "answered")),
        sa.Column("questions", sa.Integer(), nullable=False),
    )
    connection = op.get_bind()
    counted: dict[str, tuple[date, str, str]] = {}
    latest: dict[tuple[str, str], str] = {}
    for rows in _oldest_first(connection):
        _index(connection, rows)
        for row in rows:
            _count(row.record, counted, latest)
    _update(connection, _run, [{"_id": run, "answered": key[2]} for run, key in counted.items()], "id")
    days = Counter(counted.values())
    op.bulk_insert(totals, [{"day": d, "domain": n, "answered": a, "questions": q} for (d, n, a), q in days.items()])
    op.create_index("run_by_answered", "run", ["answered", "started_at"])


def _oldest_first(connection: sa.Connection) -> Iterator[list[sa.Row[Any]]]:
    ids = connection.scalars(sa.select(_run.c.id).order_by(_run.c.started_at)).all()
    for start in range(0, len(ids), _BATCH):
        query = sa.select(_run.c.id, _run.c.words, _run.c.record).where(_run.c.id.in_(ids[start : start + _BATCH]))
        yield list(connection.execute(query.order_by(_run.c.started_at)))


def _index(connection: sa.Connection, rows: list[sa.Row[Any]]) -> None:
    _update(connection, _run, [{"_id": r.id, "asker": searchable(r.record.get("user_name", ""))} for r in rows], "id")
    if trials := [row for row in rows if row.words and row.record["channel"] == "eval"]:
        connection.execute(_text.insert(), [{"run_id": r.id, "words": searchable(r.record["goal"])} for r in trials])
    citations = []
    for row in rows:
        documents = row.record.get("provenance", {}).get("documents", [])
        for n, cited in enumerate(row.record.get("sources", [])):
            read = [source for source, *name in documents if name == [cited["document"], cited["title"]]]
            source = read[0] if len(read) == 1 else ""
            citations.append({"_run_id": row.id, "_n": n, "source": source, "country": cited.get("country")})
    _update(connection, _citation, citations, "run_id", "n")


def _update(connection: sa.Connection, table: sa.TableClause, rows: list[Record], *keys: str) -> None:
    if rows:
        connection.execute(table.update().where(*(table.c[key] == sa.bindparam(f"_{key}") for key in keys)), rows)


def _count(record: Record, counted: dict[str, tuple[date, str, str]], latest: dict[tuple[str, str], str]) -> None:
    """These runs do not say that they began with a click or a proposal, so their shape must."""
    status, by, asker = record["status"], record["routing"]["by"], (record["thread"], record["user"])
    before, latest[asker] = latest.get(asker, ""), record["run_id"]
    clicked = by == "request" and record["mode"] == "direct" and status == "answered"
    proposed = status == "awaiting_approval" or any(
        step.get("approval") or step["summary"].startswith("Not run: the approval") for step in record["steps"]
    )
    was_asked_back = counted.get(before, (None, "", ""))[2] == "asked_back"
    goes_on = was_asked_back and (clicked or record.get("intent") == "answer")
    counted.pop(record.get("handed_from") or (before if goes_on else ""), None)
    is_small_talk = record["domain"] == "none" and status == "answered"
    if record["channel"] == "eval" or by == "sensitive" or is_small_talk or proposed or (clicked and not goes_on):
        return
    if not (record.get("handed_to") or record.get("moved_to_dm")):
        answered = "part" if status == "answered" and record.get("gaps") else _BY_STATUS.get(status, "none")
        day = datetime.fromisoformat(record["started_at"]).astimezone(UTC).date()
        counted[record["run_id"]] = day, record["domain"], answered
