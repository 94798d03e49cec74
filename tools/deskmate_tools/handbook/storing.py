"""Writes a source's changes to the handbook's tables, inside the caller's transaction."""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, or_, select, update

from deskmate_tools.handbook.changes import NO_TEXT, OTHER_TYPE, Changes, text_digest
from deskmate_tools.handbook.files import Document, readers_in_use
from deskmate_tools.handbook.readers import READER_VERSION
from deskmate_tools.handbook.readers.notion import without_ids
from deskmate_tools.handbook.tables import (
    DecisionRow,
    DocumentRow,
    FileRow,
    ItemRow,
    PassageRow,
    RevisionRow,
    SourceRow,
    new_edition,
)
from deskmate_tools.sql import upsert

_PASSAGE_COLUMNS = {"section", "page", "text", "ocr"}
_Row = TypeVar("_Row", ItemRow, DecisionRow)


def lock_source(session: Session, name: str) -> SourceRow | None:
    """It writes first, which is the only way to take SQLite's lock."""
    session.exec(update(SourceRow).where(col(SourceRow.name) == name).values(edition=SourceRow.edition))
    return session.get(SourceRow, name)


def revise(session: Session, engine: Engine) -> None:
    """Tells every process that its index is stale."""
    revision = {"revision": uuid.uuid4().hex}
    insert = upsert(engine, RevisionRow).values(id=1, **revision)
    session.exec(insert.on_conflict_do_update(index_elements=["id"], set_=revision))


def store_outcome(source: SourceRow, changes: Changes) -> None:
    now = datetime.now(UTC)
    source.removed, source.tried_at, source.problems = False, now, changes.problems()
    source.failure = changes.failure
    skipped = dict.fromkeys(changes.skipped, OTHER_TYPE) | dict.fromkeys(changes.empty, NO_TEXT)
    if changes.failure:
        source.failing_since = source.failing_since or now
        source.left_out, source.skipped = source.left_out | changes.left_out, source.skipped | skipped
        if changes.grace is not None:
            source.refused_until = min(source.refused_until or now + changes.grace, now + changes.grace)
        source.locked_out = bool(source.refused_until and source.refused_until <= now)
    else:
        source.synced_at = source.synced_at if changes.held else now
        source.failing_since, source.refused_until, source.locked_out = None, None, False
        source.left_out, source.skipped = changes.left_out, skipped


def withdraw(session: Session, source: str, paths: Iterable[str]) -> bool:
    """Takes documents out, so that they are loaded anew if they come back. Returns whether there was any."""
    of_source = update(ItemRow).where(col(ItemRow.source) == source).values(digest=None)
    gone = [path for path in paths if _delete(session, source, [path])]
    for path in gone:
        session.exec(of_source.where(col(ItemRow.path) == path))
    return bool(gone)


def store_upload(session: Session, changes: Changes) -> None:
    """A whole new file takes the place of the earlier one, and of the files that replaced parts of that."""
    kept = col(FileRow.source) == changes.source.name
    upload = changes.upload
    if changes.source.location or (upload and not upload.path):
        session.exec(delete(FileRow).where(kept))
    if upload:
        session.merge(upload)
    session.exec(update(FileRow).where(kept).values(read_with=readers_in_use()))


def store_documents(session: Session, changes: Changes) -> bool:
    """Returns whether search would notice. A document whose text is the same keeps its rows."""
    name = changes.source.name
    stored = {row.path: row for row in session.exec(select(DocumentRow).where(DocumentRow.source == name))}
    revised = _delete(session, name, changes.removed)
    for document in changes.documents:
        row = stored.get(document.path)
        if row and row.text_digest == text_digest(document):
            row.sqlmodel_update(_file_facts(document, changes))
        else:
            _delete(session, name, [document.path] if row else [])
            _insert(session, document, changes)
            revised = True
    if changes.items is not None:
        _replace_rows(session, ItemRow, name, changes.items)
    _replace_rows(session, DecisionRow, name, changes.decisions.values())
    return revised


def take_from_other_sources(session: Session, source: SourceRow, changes: Changes) -> None:
    """A source inside another's folder, site or page tree takes its documents out of that one at once."""
    sources = list(session.exec(select(SourceRow).where(SourceRow.name != source.name)))
    for outer in sources:
        if source.path and outer.path and outer.path in source.path.parents:
            inside, path = source.path.relative_to(outer.path), col(DocumentRow.path)
            names = [inside.as_posix(), without_ids(inside.as_posix())]
            below = or_(path.in_(names), *(path.startswith(f"{name}/", autoescape=True) for name in names))
            if names[0] != names[1]:  # A Notion page that shares its title is numbered, but its address has its ID.
                below |= col(DocumentRow.url) == inside.with_suffix("").as_posix()
            session.exec(delete(DocumentRow).where(col(DocumentRow.source) == outer.name, below))
            outer.edition = new_edition()
        elif source.kind and outer.kind == source.kind:
            outer.edition = new_edition()
            ours = {item.id for item in changes.items or [] if item.digest}
            for item in session.exec(select(ItemRow).where(ItemRow.source == outer.name)).all():
                if item.id in ours:
                    _delete(session, outer.name, [item.path])
                    item.digest = None


def _delete(session: Session, source: str, paths: Iterable[str]) -> bool:
    of_source = delete(DocumentRow).where(col(DocumentRow.source) == source)
    return sum(session.exec(of_source.where(col(DocumentRow.path) == path)).rowcount for path in paths) > 0


def _replace_rows(session: Session, table: type[_Row], source: str, rows: Iterable[_Row]) -> None:
    def key(row: ItemRow | DecisionRow) -> object:
        return row.id if isinstance(row, ItemRow) else (row.about, row.key)

    stored = {key(row): row for row in session.exec(select(table).filter_by(source=source))}
    for new in rows:
        if row := stored.pop(key(new), None):
            row.sqlmodel_update(new.model_dump())
        else:
            session.add(table(**new.model_dump()))
    for row in stored.values():
        session.delete(row)


def _file_facts(document: Document, changes: Changes) -> dict[str, Any]:
    return {
        "file_digest": document.file_digest,
        "scanned_pages": document.scanned_pages,
        "warnings": document.warnings,
        "reader_version": READER_VERSION,
        "modified_at": changes.modified.get(document.path),
    }


def _insert(session: Session, document: Document, changes: Changes) -> None:
    row = DocumentRow(
        id=uuid.uuid4().hex,
        source=changes.source.name,
        path=document.path,
        title=document.passages[0].title,
        dated=document.dated,
        url=document.url,
        text_digest=text_digest(document),
        **_file_facts(document, changes),
    )
    session.add(row)
    session.flush()
    session.add_all(
        PassageRow(document_id=row.id, position=n, links=list(p.links), **p.model_dump(include=_PASSAGE_COLUMNS))
        for n, p in enumerate(document.passages)
    )
