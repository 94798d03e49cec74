"""Adds, syncs, lists and removes the handbook's sources."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, func, select

from deskmate_tools.embedding import Embedder, Progress
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.changes import Changes, compare, text_digest
from deskmate_tools.handbook.files import Document, Reading, read_location, read_upload
from deskmate_tools.handbook.meaning import Texts
from deskmate_tools.handbook.tables import DocumentRow, PassageRow, RevisionRow, SourceRow
from deskmate_tools.handbook.vectors import VectorStore
from deskmate_tools.sql import upsert
from deskmate_tools.text import count


@dataclass(frozen=True)
class Tags:
    """None keeps what the source has, and an empty string clears it."""

    user_group: str | None = None
    country: str | None = None
    base_url: str | None = None


@dataclass(frozen=True)
class Listing:
    source: SourceRow
    documents: int

    def __str__(self) -> str:
        where = self.source.location or "uploaded"
        return f"{self.source.name}: {count(self.documents, 'document')}, {where}. {audience(self.source)}"


def audience(source: SourceRow) -> str:
    who = f"Only for the group {source.user_group}" if source.user_group else "For all staff"
    return f"{who} in {source.country}." if source.country else f"{who}."


class Sources:
    def __init__(self, engine: Engine, embedder: Embedder | None = None) -> None:
        self._engine = engine
        self._vectors = VectorStore(engine, embedder) if embedder else None

    def listing(self) -> list[Listing]:
        with Session(self._engine) as session:
            counts = dict(session.exec(select(DocumentRow.source, func.count()).group_by(DocumentRow.source)).all())
        return [Listing(source, counts.get(source.name, 0)) for source in self._all() if not source.removed]

    def preview(
        self, location: Path, tags: Tags | None = None, name: str | None = None, progress: Progress | None = None
    ) -> Changes:
        """A file belongs to the innermost source that holds it, so a restricted subfolder stays restricted."""
        location = location.expanduser().resolve()
        others = self._all()
        source = next((s for s in others if s.location == str(location)), None)
        if source and name not in (None, source.name):
            raise ToolError(f"{location} is already the source {source.name}.")
        source = source or next((s for s in others if s.name == name), None) or _new_source(location, name, others)
        others = [other for other in others if other is not source]
        source.location = str(location)
        inner = [Path(s.location) for s in others if s.location and location in Path(s.location).parents]
        stored = self._documents(source.name)
        known = {path: row.file_digest for path, row in stored.items()}
        return _changes(source, tags, read_location(location, known, inner, progress), stored)

    def preview_upload(self, name: str, data: bytes, tags: Tags) -> Changes:
        source = next((s for s in self._all() if s.name.casefold() == name.casefold()), None) or SourceRow(name=name)
        if source.location:
            raise ToolError(f"{name} is synced from the server's disk. Change it there, or remove it first.")
        stored = self._documents(source.name)
        known = {path: row.file_digest for path, row in stored.items()}
        return _changes(source, tags, read_upload(name, data, known), stored)

    def apply(self, changes: Changes, progress: Progress | None = None, *, must_exist: bool = False) -> None:
        """With `must_exist`, the source's tags are left as they are now, and a removed source stays removed."""
        if self._vectors:  # Embedding takes long, so it comes before the transaction that blocks other writers.
            self._vectors.add(Texts([p for document in changes.documents for p in document.passages]).all(), progress)
        with Session(self._engine) as session, session.begin():
            before = session.get(SourceRow, changes.source.name)
            if must_exist and (before is None or before.removed):
                return
            source = before if must_exist and before else session.merge(changes.source)
            source.removed, source.synced_at, source.problems = False, datetime.now(UTC), changes.problems()
            if must_exist and not changes.documents and not changes.removed:
                return
            if before is None and not changes.documents:
                session.expunge(source)
                return
            self._revise(session)
            stale = [*changes.removed, *(document.path for document in changes.documents)]
            session.exec(
                delete(DocumentRow).where(col(DocumentRow.source) == source.name, col(DocumentRow.path).in_(stale))
            )
            _take_from_outer_sources(session, source)
            for document in changes.documents:
                _insert(session, source.name, document)

    def sync(self, progress: Progress | None = None) -> list[Changes | str]:
        """Each source's changes, or why it was left as it is."""
        results: list[Changes | str] = []
        for source in self._all():
            if not source.location or source.removed:
                continue
            try:
                results.append(changes := self.preview(Path(source.location)))
                self.apply(changes, progress, must_exist=True)
            except ToolError as error:
                results.append(str(error))
                self.apply(Changes(source, [], {source.name: str(error).rstrip(".")}, []), must_exist=True)
        return results

    def remove(self, name: str) -> str:
        """Takes a source's name or its path, and returns its name."""
        sources = self._all()
        wanted = (name.casefold(), str(Path(name).expanduser().resolve()))
        source = next(
            (s for s in sources if not s.removed and (s.name.casefold() in wanted or s.location in wanted)), None
        )
        if source is None:
            raise ToolError(f'There is no source called "{name}".')
        with Session(self._engine) as session, session.begin():
            self._revise(session)
            session.exec(delete(DocumentRow).where(col(DocumentRow.source) == source.name))
            row = session.get_one(SourceRow, source.name)
            if _outer(source.location, sources):
                row.removed = True
            else:
                session.delete(row)
        return source.name

    def _all(self) -> list[SourceRow]:
        with Session(self._engine) as session:
            return list(session.exec(select(SourceRow).order_by(SourceRow.name)))

    def _documents(self, source: str) -> dict[str, DocumentRow]:
        with Session(self._engine) as session:
            return {row.path: row for row in session.exec(select(DocumentRow).where(DocumentRow.source == source))}

    def _revise(self, session: Session) -> None:
        revision = {"revision": uuid.uuid4().hex}
        insert = upsert(self._engine, RevisionRow).values(id=1, **revision)
        session.exec(insert.on_conflict_do_update(index_elements=["id"], set_=revision))


def _changes(source: SourceRow, tags: Tags | None, reading: Reading, stored: dict[str, DocumentRow]) -> Changes:
    if not (reading.documents or reading.untouched or reading.failed):
        # An unmounted drive looks like an empty folder.
        raise ToolError(f"{source.location or source.name} has no file that I can read, so nothing was changed.")
    for name, value in vars(tags or Tags()).items():
        if value is not None:
            setattr(source, name, value or None)
    return compare(source, reading, stored)


def _outer(location: str | None, sources: list[SourceRow]) -> list[SourceRow]:
    """The sources whose folders hold this location, innermost first."""
    holders = [s for s in sources if location and s.location and Path(s.location) in Path(location).parents]
    return sorted(holders, key=lambda source: -len(source.location or ""))


def _new_source(location: Path, name: str | None, others: list[SourceRow]) -> SourceRow:
    taken = {other.name.casefold() for other in others}
    names = ("/".join(location.parts[-length:]) for length in range(1, len(location.parts) + 1))
    source = SourceRow(name=name or next((one for one in names if one.casefold() not in taken), str(location)))
    for outer in _outer(str(location), others)[:1]:
        source.user_group, source.country = outer.user_group, outer.country
    return source


def _take_from_outer_sources(session: Session, source: SourceRow) -> None:
    for outer in _outer(source.location, list(session.exec(select(SourceRow)))):
        inside = Path(source.location or "").relative_to(outer.location or "").as_posix()
        path = col(DocumentRow.path)
        below = (path == inside) | path.startswith(f"{inside}/", autoescape=True)
        session.exec(delete(DocumentRow).where(col(DocumentRow.source) == outer.name, below))


def _insert(session: Session, source: str, document: Document) -> None:
    row = DocumentRow(
        id=uuid.uuid4().hex,
        source=source,
        path=document.path,
        title=document.passages[0].title,
        dated=document.dated,
        url=document.url,
        file_digest=document.file_digest,
        text_digest=text_digest(document),
        scanned_pages=document.scanned_pages,
    )
    session.add(row)
    session.flush()
    session.add_all(
        PassageRow(document_id=row.id, position=n, section=p.section, page=p.page, text=p.text, links=list(p.links))
        for n, p in enumerate(document.passages)
    )
