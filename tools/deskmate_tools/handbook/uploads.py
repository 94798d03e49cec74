"""Uploaded files. They are kept in the database, so that every replica and backup can read them again."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select

from deskmate_tools.handbook.changes import Changes
from deskmate_tools.handbook.comparing import file_changes
from deskmate_tools.handbook.files import Document, Known, Reading, is_archive, read_upload, readers_in_use
from deskmate_tools.handbook.tables import DocumentRow, FileRow, PreviewRow, SourceRow

_PREVIEW_LIFE = timedelta(hours=1)


def namesake(engine: Engine, name: str, uploads: Sequence[SourceRow]) -> tuple[SourceRow, str] | None:
    """The archive and the path of the only file with this name. Of several, nothing shows which is meant."""
    archives = {source.name: source for source in uploads if is_archive(source.name)}
    with Session(engine) as session:
        rows = session.exec(select(DocumentRow.source, DocumentRow.path).where(col(DocumentRow.source).in_(archives)))
        found = [(archives[one], path) for one, path in rows if PurePosixPath(path).name.casefold() == name.casefold()]
    return found[0] if len(found) == 1 else None


def upload_changes(engine: Engine, source: SourceRow, upload: FileRow | None = None) -> Changes:
    """Of a new upload, or else of reading the kept files again."""
    files: dict[str, FileRow] = {}
    if not upload or upload.path:
        with Session(engine) as session:
            files = {row.path: row for row in session.exec(select(FileRow).where(FileRow.source == source.name))}
    files |= {upload.path: upload} if upload else {}
    whole, parts = files.get(""), {path: row.data for path, row in files.items() if path}

    def read(known: Known) -> Reading:
        if whole:
            return read_upload(whole.name, whole.data, replace(known, replaced=parts))
        return _read_parts(parts, known, source)

    def uploaded_at(document: Document) -> datetime:
        return (files.get(document.path) or files[""]).uploaded_at

    afresh = bool(upload and not upload.path and not is_archive(upload.name))
    changes = file_changes(engine, source, read, uploaded_at, afresh=afresh)
    if upload and (upload.path or upload.name) not in changes.failed:
        changes.upload = upload
    return changes


def _read_parts(parts: dict[str, bytes], known: Known, source: SourceRow) -> Reading:
    """Of an archive that an earlier release did not keep. Its other documents stay as they were read."""
    reading = Reading(untouched=[path for path in known.digests if path not in parts], skipped=list(source.skipped))
    reading.unwanted = [path for path in known.unwanted if path not in parts]
    for path, data in parts.items():
        part = read_upload(path, data, known)
        reading.documents += part.documents
        reading.untouched += part.untouched
        reading.unwanted += part.unwanted
        reading.failed |= part.failed
    return reading


def uploads_to_read_again(engine: Engine) -> set[str]:
    with Session(engine) as session:
        return set(session.exec(select(FileRow.source).where(FileRow.read_with != readers_in_use())))


def keep_for_preview(engine: Engine, preview: PreviewRow) -> None:
    with Session(engine) as session, session.begin():
        session.merge(preview)


def previewed(engine: Engine, preview_id: str) -> PreviewRow | None:
    forget_old_previews(engine)
    with Session(engine) as session:
        return session.get(PreviewRow, preview_id)


def take_previewed(engine: Engine, preview_id: str) -> PreviewRow | None:
    """Only once, however often its form is sent."""
    row = previewed(engine, preview_id)
    with Session(engine) as session, session.begin():
        return row if session.exec(delete(PreviewRow).where(col(PreviewRow.id) == preview_id)).rowcount else None


def forget_old_previews(engine: Engine) -> None:
    with Session(engine) as session, session.begin():
        session.exec(delete(PreviewRow).where(col(PreviewRow.uploaded_at) < datetime.now(UTC) - _PREVIEW_LIFE))
