"""Keeps the handbook in the database, and its search index fresh."""

import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from sqlalchemy import Engine
from sqlmodel import Session, col, delete, func, select, update

from deskmate_tools.embedding import Embedder, Progress
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.files import SUFFIXES, Document, read_source
from deskmate_tools.handbook.index import Index
from deskmate_tools.handbook.passage import Passage
from deskmate_tools.handbook.tables import DocumentRow, PassageRow, RevisionRow
from deskmate_tools.sql import upsert


class Handbook(Protocol):
    """Both methods block, so async code calls them in a thread."""

    def index(self, progress: Progress | None = None) -> Index: ...

    def document_count(self) -> int: ...


@dataclass
class AddReport:
    failed: dict[str, str]
    skipped: list[str]
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)


class SampleHandbook:
    """The made-up company's handbook. It never enters the database, so it cannot mix with a real one."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._documents = read_source(Path(__file__).parent / "sample").documents

    @cached_property
    def _index(self) -> Index:
        passages = [passage for document in self._documents for passage in document.passages]
        vectors = self._embedder.embed([p.full_text for p in passages]) if self._embedder else None
        return Index(passages, vectors, self._embedder)

    def index(self, progress: Progress | None = None) -> Index:
        return self._index

    def document_count(self) -> int:
        return len(self._documents)


class StoredHandbook:
    def __init__(self, engine: Engine, embedder: Embedder | None) -> None:
        self._engine = engine
        self._embedder = embedder
        self._lock = threading.Lock()
        self._loaded: tuple[str | None, Index] | None = None

    def document_count(self) -> int:
        with Session(self._engine) as session:
            return session.exec(select(func.count()).select_from(DocumentRow)).one()

    def add(self, source: Path, progress: Progress | None = None) -> AddReport:
        """Make the handbook match this file or folder. An unreadable file keeps its earlier version."""
        source = source.expanduser().resolve()
        reading = read_source(source)
        if not reading.documents and not reading.failed:
            raise ToolError(f"{source} has no {', '.join(SUFFIXES)} file, so nothing was changed.")
        report = AddReport(reading.failed, reading.skipped)
        root = source if source.is_dir() else source.parent
        with Session(self._engine) as session:
            # Known by location, so a file added alone and again with its folder is stored once.
            stored = {
                _location(row).relative_to(root).as_posix(): row
                for row in session.exec(select(DocumentRow))
                if _location(row).is_relative_to(source)
            }
        fresh: list[Document] = []
        for document in reading.documents:
            if not document.passages:
                report.empty.append(document.path)
            elif document.path in stored and stored[document.path].digest == document.digest:
                report.unchanged.append(document.path)
            else:
                (report.changed if document.path in stored else report.added).append(document.path)
                fresh.append(document)
        report.removed = sorted(stored.keys() - {*report.unchanged, *report.changed, *report.failed})
        stale = [stored[path].id for path in report.changed + report.removed]
        if fresh or stale:
            self._replace(source, stale, fresh, progress)
        return report

    def index(self, progress: Progress | None = None) -> Index:
        """The index as of now, even after another process changed the handbook."""
        with self._lock, Session(self._engine) as session:
            revision = session.exec(select(RevisionRow.revision)).first()
            if self._loaded is None or self._loaded[0] != revision:
                self._loaded = revision, self._load(session, progress)
            return self._loaded[1]

    def _replace(self, source: Path, stale: list[str], fresh: list[Document], progress: Progress | None) -> None:
        # Embedding takes long, so it happens before the transaction that blocks other writers.
        embeddings = iter(self._embed([p for document in fresh for p in document.passages], progress))
        embedded_with = self._embedder.name if self._embedder else None
        with Session(self._engine) as session, session.begin():
            revision = {"revision": uuid.uuid4().hex}
            insert = upsert(self._engine, RevisionRow).values(id=1, **revision)
            session.exec(insert.on_conflict_do_update(index_elements=["id"], set_=revision))
            session.exec(delete(DocumentRow).where(col(DocumentRow.id).in_(stale)))
            for document in fresh:
                row = DocumentRow(
                    id=uuid.uuid4().hex,
                    source=str(source),
                    path=document.path,
                    title=document.passages[0].title,
                    digest=document.digest,
                )
                session.add(row)
                session.flush()
                session.add_all(
                    PassageRow(
                        document_id=row.id,
                        position=position,
                        section=passage.section,
                        text=passage.text,
                        links=list(passage.links),
                        embedding=next(embeddings, None),
                        embedded_with=embedded_with,
                    )
                    for position, passage in enumerate(document.passages)
                )

    def _embed(self, passages: Sequence[Passage], progress: Progress | None) -> list[bytes]:
        if not self._embedder:
            return []
        return [row.tobytes() for row in self._embedder.embed([p.full_text for p in passages], progress)]

    def _load(self, session: Session, progress: Progress | None) -> Index:
        joined = select(DocumentRow, PassageRow).join(PassageRow)
        rows = session.exec(joined.order_by(DocumentRow.source, DocumentRow.path, col(PassageRow.position))).all()
        passages = [
            Passage(document=doc.path, title=doc.title, section=row.section, text=row.text, links=tuple(row.links))
            for doc, row in rows
        ]
        if not self._embedder or not rows:
            return Index(passages, None, None)
        # Passages added without this model are embedded now, once.
        embeddings = [row.embedding or b"" for _, row in rows]
        missing = [i for i, (_, row) in enumerate(rows) if row.embedded_with != self._embedder.name]
        for i, embedding in zip(missing, self._embed([passages[i] for i in missing], progress), strict=True):
            embeddings[i], row = embedding, rows[i][1]
            session.exec(
                update(PassageRow)
                .where(col(PassageRow.document_id) == row.document_id, col(PassageRow.position) == row.position)
                .values(embedding=embedding, embedded_with=self._embedder.name)
            )
        session.commit()
        vectors = np.frombuffer(b"".join(embeddings), dtype=np.float32).reshape(len(rows), -1)
        return Index(passages, vectors, self._embedder)


def _location(row: DocumentRow) -> Path:
    source = Path(row.source)
    return source if source.name == row.path else source / row.path
