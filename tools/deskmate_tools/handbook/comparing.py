"""Compares what was read from a source with what the whole handbook holds."""

import hashlib
import os
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, time
from functools import partial
from pathlib import Path, PurePosixPath

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select, update

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.changes import Changes, Decisions, compare, full_name
from deskmate_tools.handbook.files import Document, Known, Reading
from deskmate_tools.handbook.lookalikes import Pair, Version, find_pairs
from deskmate_tools.handbook.readers.notion import without_ids
from deskmate_tools.handbook.storing import revise
from deskmate_tools.handbook.tables import PAGE, DecisionRow, DocumentRow, LookalikeRow, PassageRow, SourceRow

_BATCH = 500


def stored_documents(session: Session, source: str) -> dict[str, DocumentRow]:
    return {row.path: row for row in session.exec(select(DocumentRow).where(DocumentRow.source == source))}


def stored_decisions(session: Session, source: str) -> Decisions:
    rows = session.exec(select(DecisionRow).where(DecisionRow.source == source).order_by(DecisionRow.path))
    return {(row.about, row.key): row for row in rows}


def file_changes(
    engine: Engine,
    source: SourceRow,
    read: Callable[[Known], Reading],
    saved_at: Callable[[Document], datetime],
    *,
    afresh: bool = False,
) -> Changes:
    """`afresh` forgets what editors decided about the source's files."""
    with Session(engine) as session:  # Reading can take minutes, and needs no connection.
        stored = stored_documents(session, source.name)
        decisions = {} if afresh else stored_decisions(session, source.name)
    unwanted = {row.key for row in decisions.values() if row.about == PAGE and row.answer is False}
    reading = read(Known({path: row.file_digest for path, row in stored.items()}, unwanted))
    if not (reading.documents or reading.untouched or reading.failed or reading.unwanted):
        # An unmounted drive looks like an empty folder.
        raise ToolError(f"{source.location or source.name} has no file that I can read, so nothing was changed.")
    changes = compare(source, reading, stored)
    changes.decisions = decisions
    for document in changes.documents:
        earlier = stored[document.path].modified_at if document.reread else None
        changes.modified[document.path] = earlier or saved_at(document)
    return changes


def point_out_lookalikes(engine: Engine, changes: Changes) -> Changes:
    """For a preview."""
    with Session(engine) as session:
        for pair in find_pairs(_versions_after(session, changes)) if changes.added or changes.changed else ():
            new, other = (pair.first, pair.second) if pair.first.is_new else (pair.second, pair.first)
            row = session.get(LookalikeRow, _pair_id(pair))
            if not (row and row.both_kept):
                changes.lookalikes[new.path] = full_name(other.source.name, other.path)
    return changes


def list_lookalikes(engine: Engine) -> None:
    """Brings the editors' list up to date with the documents that have been stored since."""
    with Session(engine) as session:
        if not session.exec(select(DocumentRow.id).where(~col(DocumentRow.compared)).limit(1)).first():
            return
        rows = _all_documents(session)
        sources = {one.name: one for one in session.exec(select(SourceRow))}
        versions = [_version(session, row, sources, is_new=not row.compared) for row in rows if row.source in sources]
        found = {_pair_id(pair): pair for pair in find_pairs(versions)}
    new = {(row.source, row.path): row.id for row in rows if not row.compared}
    with Session(engine) as session, session.begin():
        ids = sorted(new.values())
        for start in range(0, len(ids), _BATCH):
            batch = col(DocumentRow.id).in_(ids[start : start + _BATCH])
            session.exec(update(DocumentRow).where(batch).values(compared=True))
        listed = {row.id: row for row in session.exec(select(LookalikeRow))}
        touched = [
            row.id
            for row in listed.values()
            if not row.both_kept
            and {(row.first_source, row.first_path), (row.second_source, row.second_path)} & new.keys()
        ]
        if touched or found:
            revise(session, engine)
            _store_pairs(session, found, listed)
            for gone in set(touched) - found.keys():
                session.exec(delete(LookalikeRow).where(col(LookalikeRow.id) == gone))


def _store_pairs(session: Session, found: Mapping[str, Pair], listed: Mapping[str, LookalikeRow]) -> None:
    present = set(session.exec(select(SourceRow.name)))
    for pair_id, pair in found.items():
        if present >= {pair.first.source.name, pair.second.source.name}:
            row = LookalikeRow(
                id=pair_id,
                first_source=pair.first.source.name,
                first_path=pair.first.path,
                second_source=pair.second.source.name,
                second_path=pair.second.path,
                first_is_newer=pair.first_is_newer,
            )
            if before := listed.get(pair_id):
                row.both_kept, row.found_at = before.both_kept, before.found_at
            session.merge(row)


def _pair_id(pair: Pair) -> str:
    places = sorted((one.source.name, one.path) for one in (pair.first, pair.second))
    return hashlib.sha256(repr(places).encode()).hexdigest()[:10]


def saved_on_disk(location: Path, document: Document) -> datetime:
    """A file inside an archive is as old as the archive."""
    exported_as = f"{document.url}{PurePosixPath(document.path).suffix}"  # With Notion's IDs, which its path lacks.
    path = exported_as if without_ids(exported_as) != exported_as else document.path
    places = [location / path, *(location / path).parents]
    saved = next((place.stat().st_mtime for place in places if os.path.exists(place)), None)  # noqa: PTH110 (never raises)
    return datetime.fromtimestamp(saved, UTC) if saved is not None else datetime.now(UTC)


def _versions_after(session: Session, changes: Changes) -> list[Version]:
    """The documents that the handbook would hold after these changes."""
    source = changes.source
    new = [
        Version(
            source,
            document.path,
            document.passages[0].title,
            document.dated,
            document.url,
            changes.modified.get(document.path),
            partial("\n".join, [passage.text for passage in document.passages]),
            is_new=True,
        )
        for document in changes.documents
    ]
    sources = {one.name: one for one in session.exec(select(SourceRow))} | {source.name: source}
    stale = {*changes.removed, *(version.path for version in new)}
    rows = (row for row in _all_documents(session) if not (row.source == source.name and row.path in stale))
    stored = [_version(session, row, sources) for row in rows if row.source in sources]
    taken_over = {version.file for version in new}  # From the source whose folder holds this one.
    return [*(version for version in stored if version.file not in taken_over), *new]


def _all_documents(session: Session) -> list[DocumentRow]:
    return list(session.exec(select(DocumentRow).order_by(DocumentRow.source, DocumentRow.path)))


def _version(session: Session, row: DocumentRow, sources: Mapping[str, SourceRow], *, is_new: bool = False) -> Version:
    source = sources[row.source]
    saved = datetime.combine(row.dated, time(), UTC) if source.kind and row.dated else row.modified_at
    return Version(source, row.path, row.title, row.dated, row.url, saved, partial(_text, session, row.id), is_new)


def _text(session: Session, document_id: str) -> str:
    query = select(PassageRow.text).where(PassageRow.document_id == document_id).order_by(col(PassageRow.position))
    return "\n".join(session.exec(query))
