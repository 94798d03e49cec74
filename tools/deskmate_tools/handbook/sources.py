"""Adds, syncs, lists and removes the handbook's sources."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select, update

from deskmate_tools.embedding import Embedder, Progress
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.changes import Changes
from deskmate_tools.handbook.comparing import (
    file_changes,
    list_lookalikes,
    point_out_lookalikes,
    saved_on_disk,
    stored_decisions,
)
from deskmate_tools.handbook.files import is_archive, read_location
from deskmate_tools.handbook.holding import hold_back, release
from deskmate_tools.handbook.listing import Listing, Lookalikes, open_lookalikes, read_listing
from deskmate_tools.handbook.meaning import Texts
from deskmate_tools.handbook.storing import (
    lock_source,
    revise,
    store_documents,
    store_outcome,
    store_upload,
    take_from_other_sources,
    withdraw,
)
from deskmate_tools.handbook.tables import DecisionRow, DocumentRow, FileRow, ItemRow, SourceRow, new_edition
from deskmate_tools.handbook.uploads import namesake, upload_changes
from deskmate_tools.handbook.vectors import VectorStore

MOST_TRIES = 3


class OvertakenError(ToolError):
    """The source changed while it was being read, so what was read may be out of date."""


@dataclass(frozen=True)
class Tags:
    """None keeps what the source has, and an empty string clears it."""

    user_group: str | None = None
    country: str | None = None
    base_url: str | None = None

    def put_on(self, source: SourceRow) -> None:
        for name, value in vars(self).items():
            if value is not None:
                setattr(source, name, value or None)

    def fit(self, source: SourceRow) -> bool:
        return all(value is None or (value or None) == getattr(source, name) for name, value in vars(self).items())


class Sources:
    """The methods block. `syncing` has the async functions that read connected sources."""

    def __init__(self, engine: Engine, embedder: Embedder | None = None) -> None:
        self.engine = engine
        self._vectors = VectorStore(engine, embedder) if embedder else None

    def listing(self) -> list[Listing]:
        return read_listing(self.engine)

    def state_of(self, name: str) -> Listing:
        """By its name, path or address."""
        name = self.find(name).name
        return next(one for one in self.listing() if one.source.name == name)

    def lookalikes(self) -> list[Lookalikes]:
        list_lookalikes(self.engine)
        with Session(self.engine) as session:
            return open_lookalikes(session)

    def rows(self) -> list[SourceRow]:
        """With the removed ones that are remembered."""
        with Session(self.engine) as session:
            return list(session.exec(select(SourceRow).order_by(SourceRow.name)))

    def find(self, name: str) -> SourceRow:
        """By its name, path or address."""
        wanted = (name.casefold(), name, str(Path(name).expanduser().resolve()))
        for source in self.rows():
            if not source.removed and (source.name.casefold() in wanted or source.location in wanted):
                return source
        raise ToolError(f'There is no source called "{name}".')

    def preview(
        self, location: Path, tags: Tags | None = None, name: str | None = None, progress: Progress | None = None
    ) -> Changes:
        """A file belongs to the innermost source that holds it, so a restricted subfolder stays restricted."""
        location = location.expanduser().resolve()
        others = self.rows()
        source = existing_source(others, str(location), name) or _new_source(location, name, others)
        afresh = source.location != str(location) or (location.is_file() and not is_archive(location.name))
        source.location, source.kind, source.needs_audience = str(location), None, False
        (tags or Tags()).put_on(source)
        return point_out_lookalikes(self.engine, self._read_path(source, progress, afresh=afresh))

    def preview_upload(
        self, name: str, data: bytes, tags: Tags, within: Callable[[SourceRow], bool] | None = None
    ) -> Changes:
        """It replaces the source of its name, or else its namesake among or inside the uploads that are `within`."""
        rows, upload = self.rows(), FileRow(source=name, name=name, data=data)
        source = next((s for s in rows if s.name.casefold() == name.casefold()), None)
        if not source and within:
            uploads = [row for row in rows if not row.location and within(row) and tags.fit(row)]
            plain = re.sub(r" ?\(\d\)(?=\.\w+$)", "", name)  # A browser numbers a second download.
            source = next((row for row in uploads if row.name.casefold() == plain.casefold()), None)
            if not source:
                source, upload.path = namesake(self.engine, plain, uploads) or (None, "")
        source = source or SourceRow(name=name)
        if source.location:
            where = source.location if source.kind else "the server's disk"
            raise ToolError(f"{name} is synced from {where}. Change it there, or remove it first.")
        tags.put_on(source)
        upload.source, upload.name = source.name, upload.path or source.name
        return point_out_lookalikes(self.engine, upload_changes(self.engine, source, upload))

    def apply(self, changes: Changes, progress: Progress | None = None, *, must_exist: bool = False) -> None:
        """`must_exist` is for a sync, which nobody has previewed: a removed source stays removed."""
        if not must_exist:
            release(changes)
        if not self._store(changes, must_exist):
            raise OvertakenError(f"{changes.source.name} was changed while it was being read. Try again.")
        list_lookalikes(self.engine)
        if self._vectors:  # Last, so that keywords find the new text meanwhile, and a stop loses nothing.
            self._vectors.add(Texts([p for document in changes.documents for p in document.passages]).all(), progress)

    def _store(self, changes: Changes, is_sync: bool) -> bool:
        """False if the source has changed since the reading began. Only its restrictions then count."""
        name = changes.source.name
        with Session(self.engine) as session, session.begin():
            before = lock_source(session, name)
            if is_sync and (before is None or before.removed or before.location != changes.source.location):
                return True
            if before is None and not (changes.documents or changes.left_out):
                return True
            if before and before.edition != changes.source.edition:
                if withdraw(session, name, changes.restricted):
                    before.edition = new_edition()
                    revise(session, self.engine)
                return False
            was_withheld, country = (before.is_withheld, before.country) if before else (False, None)
            source = session.merge(changes.source)
            store_outcome(source, changes)
            session.flush()
            if not is_sync:
                take_from_other_sources(session, source, changes)
            if not (changes.failure and is_sync):
                store_upload(session, changes)
            if source.country != country:
                session.exec(update(DocumentRow).where(col(DocumentRow.source) == name).values(compared=False))
            if revised := store_documents(session, changes) or not is_sync or source.is_withheld != was_withheld:
                revise(session, self.engine)
            if revised or changes.items is not None:  # A listing may show a page to be restricted that is not stored.
                source.edition = new_edition()
        return True

    def sync(self, progress: Progress | None = None) -> list[Changes | str]:
        """Reads every added path again. Gives each one's changes, or why it was left as it is."""
        results = (self.sync_files(source, progress) for source in self.rows() if source.path and not source.removed)
        return [changes.failure or changes for changes in results]

    def sync_files(self, source: SourceRow, progress: Progress | None = None) -> Changes:
        """Reads a path or a kept upload again."""
        for _ in range(MOST_TRIES):
            source = self.current(source)
            try:
                changes = self._read_path(source, progress) if source.path else upload_changes(self.engine, source)
                hold_back(self.engine, changes)
            except ToolError as error:
                changes = self.failed(source, str(error))
            try:
                self.apply(changes, progress, must_exist=True)
            except OvertakenError as error:
                changes = Changes(source, [], {}, [], failure=str(error))
            else:
                break
        return changes

    def current(self, source: SourceRow) -> SourceRow:
        """As it is now, unless it is gone or is now read from elsewhere. Nothing that is read for it is then stored."""
        with Session(self.engine) as session:
            row = session.get(SourceRow, source.name)
        return row if row and row.location == source.location else source

    def failed(self, source: SourceRow, failure: str) -> Changes:
        """What to store for a sync that saw nothing."""
        with Session(self.engine) as session:
            return Changes(source, [], {}, [], decisions=stored_decisions(session, source.name), failure=failure)

    def _read_path(self, source: SourceRow, progress: Progress | None, *, afresh: bool = False) -> Changes:
        location = Path(source.location or "")
        inner = [s.path for s in self.rows() if s.path and location in s.path.parents]
        read = partial(read_location, location, leave_out=inner, progress=progress)
        return file_changes(self.engine, source, read, partial(saved_on_disk, location), afresh=afresh)

    def remove(self, name: str) -> str:
        """Takes a source's name, path or address, and returns its name."""
        source, sources = self.find(name), self.rows()
        # Another connected source may hold this one, which only the service could tell.
        may_be_held = source.kind and any(s.kind == source.kind and s.name != source.name for s in sources)
        with Session(self.engine) as session, session.begin():
            lock_source(session, source.name)
            revise(session, self.engine)
            for table in (DocumentRow, ItemRow, DecisionRow):
                session.exec(delete(table).where(col(table.source) == source.name))
            row = session.get_one(SourceRow, source.name)
            if may_be_held or _outer(source.path, sources):
                row.removed, row.edition = True, new_edition()
                row.left_out, row.skipped, row.problems = {}, {}, []
            else:
                session.delete(row)
        return source.name


def existing_source(sources: list[SourceRow], location: str, name: str | None) -> SourceRow | None:
    """The source that is at this location, or else the one that `name` asks to replace."""
    source = next((s for s in sources if s.location == location), None)
    if source and name not in (None, source.name):
        raise ToolError(f"{location} is already the source {source.name}.")
    return source or next((s for s in sources if s.name == name), None)


def _outer(path: Path | None, sources: list[SourceRow]) -> list[SourceRow]:
    """The sources whose folders hold this path, innermost first."""
    holders = [s for s in sources if path and s.path in path.parents]
    return sorted(holders, key=lambda source: -len(source.location or ""))


def _new_source(location: Path, name: str | None, others: list[SourceRow]) -> SourceRow:
    taken = {other.name.casefold() for other in others}
    names = ("/".join(location.parts[-length:]) for length in range(1, len(location.parts) + 1))
    source = SourceRow(name=name or next((one for one in names if one.casefold() not in taken), str(location)))
    for outer in _outer(location, others)[:1]:
        source.user_group, source.country = outer.user_group, outer.country
    return source
