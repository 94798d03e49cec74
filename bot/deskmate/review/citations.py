"""Which of the handbook's documents and sections the answers rest on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Select, select
from sqlmodel import col, func

from deskmate.review.actions import Review
from deskmate.review.handbook import Document
from deskmate.store.review_tables import CitationRow, FeedbackRow, NoteRow
from deskmate.store.tables import RunRow

_KEY = col(CitationRow.source), col(CitationRow.document), col(CitationRow.title), col(CitationRow.country)
_RUN, _AT, _SECTION = col(CitationRow.run_id), col(CitationRow.at), col(CitationRow.section)
_RUNS = func.count(_RUN.distinct())


@dataclass(frozen=True)
class Cited:
    document: Document
    runs: int
    bad_runs: list[str]
    """The ids of those that got a thumbs down or a correction, newest first."""


def cited_documents(
    review: Review, documents: Sequence[Document], since: datetime, until: datetime | None = None
) -> list[Cited]:
    """Of these documents, those that were cited or quoted, the most cited first."""
    runs: Counter[Document] = Counter()
    period = [since <= _AT, *([until > _AT] if until else [])]
    for document, number in _rows(review, documents, select(*_KEY, _RUNS).where(*period).group_by(*_KEY)):
        runs[document] += number
    rated = select(col(FeedbackRow.run_id)).where(col(FeedbackRow.good) == False)  # noqa: E712 (SQL, for the index)
    bad = rated.union(select(col(NoteRow.run_id)).where(col(NoteRow.kind) == "correction"))
    # The period is checked here, so that the query starts from the few bad runs.
    found = _rows(review, documents, select(*_KEY, _AT, _RUN).where(_RUN.in_(bad)).distinct())
    bad_runs: dict[Document, list[str]] = {}
    for document, at, run_id in sorted(found, key=lambda row: row[1], reverse=True):
        if at >= since:
            bad_runs.setdefault(document, []).append(run_id)
    return [Cited(document, number, bad_runs.get(document, [])) for document, number in runs.most_common()]


def cited_sections(review: Review, documents: Sequence[Document], since: datetime) -> Counter[tuple[Document, str]]:
    """How many runs cited or quoted each section of these documents."""
    query = select(*_KEY, _SECTION, _RUNS).where(since <= _AT).group_by(*_KEY, _SECTION)
    sections: Counter[tuple[Document, str]] = Counter()
    for document, section, number in _rows(review, documents, query):
        sections[document, section] += number
    return sections


def _rows(review: Review, documents: Sequence[Document], query: Select[*tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """The rows about these documents that the reviewer may read, each with its document in place of the key."""
    in_source = {(one.source, one.path): one for one in documents}
    by_name = {(one.path, one.title, one.country): one for one in documents}
    hidden = select(col(RunRow.id)).where(~review.views.counted())
    with review.app.engine.connect() as connection:
        rows = connection.execute(query.where(_RUN.not_in(hidden))).all()
    for source, path, title, country, *rest in rows:
        if document := in_source.get((source, path)) if source else by_name.get((path, title, country)):
            yield document, *rest
