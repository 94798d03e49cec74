"""Reads a connected source: loads what changed, and leaves out what not all of its readers may see."""

import asyncio
import hashlib
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import PurePosixPath

from deskmate_tools.embedding import Progress
from deskmate_tools.errors import BadInputError, ToolError
from deskmate_tools.handbook.changes import OTHER_TYPE, UNCONFIRMED, UNWANTED, Changes, Decisions, compare
from deskmate_tools.handbook.connectors import Connector, Item, Readers, Root
from deskmate_tools.handbook.connectors.service import DeniedError, OutageError, RefusedError
from deskmate_tools.handbook.files import MAX_FILES, Reading, earlier_readers, read_upload
from deskmate_tools.handbook.readers import READER_VERSION, SUFFIXES
from deskmate_tools.handbook.tables import PAGE, DecisionRow, DocumentRow, ItemRow, SourceRow
from deskmate_tools.text import shorten, storable
from deskmate_tools.web import ServiceError

_MOST_OUTAGES_IN_A_ROW = 3
NARROWER = "fewer people may read it than the rest of the source"


@dataclass(frozen=True)
class Stored:
    """What the handbook holds before a sync."""

    documents: Mapping[str, DocumentRow]
    items: Mapping[str, ItemRow]
    decisions: Decisions
    neighbours: Mapping[str, str]
    """The names of the other sources of the same kind, by address."""


async def open_root(connector: Connector) -> Root:
    try:
        return await connector.open()
    except (BadInputError, OutageError, RefusedError):
        raise
    except ToolError as error:
        raise DeniedError(str(error)) from None
    except Exception as error:
        raise ToolError(_explain(error)) from None


def grace_after(error: Exception, grace: timedelta) -> timedelta | None:
    """For how long a source's pages may still answer. None for an outage, which says nothing about who may read."""
    if isinstance(error, DeniedError):
        return timedelta() if error.at_once else grace
    is_denial = type(error) is ServiceError and error.status in (401, 403, 404)
    return grace if is_denial else None


def _explain(error: Exception) -> str:
    """One odd reply, or a fault in a package's connector, must not stop other sources. Its text may hold a secret."""
    unexpected = f"The service sent a reply that I cannot read ({type(error).__name__})."
    return str(error) if isinstance(error, ToolError) else unexpected


class Fetch:
    def __init__(
        self,
        source: SourceRow,
        connector: Connector,
        root: Root,
        stored: Stored,
        shown: Collection[str] | None = (),
    ):
        """`shown` names the pages of unknown readers that an admin has just given an audience. None means all."""
        self._source, self._connector, self._root, self._stored = source, connector, root, stored
        self._shown = None if shown is None else set(shown)
        self._decisions = dict(stored.decisions)
        self._reading = Reading()
        self._seen: dict[str, ItemRow] = {}
        self._owners = {row.path: row.id for row in stored.items.values()}
        self._left_out: dict[str, str] = {}
        self._waiting: set[str] = set()
        self._textless: list[str] = []
        self._restricted: list[str] = []
        self._replaced: list[str] = []
        """Documents that go even if the listing breaks off, as they are stored again under a new name."""
        self._outages = 0

    async def run(self, grace: timedelta, progress: Progress | None) -> Changes:
        self._check_audience()
        error = None
        try:
            await self._list(progress)
        except Exception as raised:
            error = raised
        changes = compare(self._source, self._reading, self._stored.documents)
        changes.empty += self._textless
        if error:
            changes.failure = f"{self._source.name} could not be synced. {_explain(error)}"
            changes.grace = grace_after(error, grace)
            changes.removed = [path for path in (*self._restricted, *self._replaced) if path in self._stored.documents]
            # A token that expires midway makes every permission unreadable, so that counts only in a whole listing.
            self._left_out = {path: why for path, why in self._left_out.items() if why != UNCONFIRMED}
        changes.items = list(({**self._stored.items, **self._seen} if error else self._seen).values())
        changes.left_out = self._left_out
        changes.unconfirmed = [path for path, why in self._left_out.items() if why == UNCONFIRMED]
        changes.restricted = [*self._restricted, *changes.unconfirmed, *await self._closed(changes.removed)]
        changes.decisions = {
            key: row
            for key, row in self._decisions.items()
            if row.about != PAGE
            or row.answer is not None
            or (key in self._stored.decisions if error else row.key in self._waiting)
        }
        return changes

    def _check_audience(self) -> None:
        """An admin's answer was about the source as it was shared then, so it lapses when a group loses access."""
        source, root = self._source, self._root
        if source.confirmed_whole and source.confirmed_grants is None:
            source.confirmed_grants = sorted(root.grants)
        is_answered = source.confirmed_whole and root.grants.issuperset(source.confirmed_grants or ())
        source.needs_audience = not (root.shared_widely or is_answered)

    async def _closed(self, removed: list[str]) -> list[str]:
        """A page that is closed to our account is missing from a listing, just as a deleted one is."""
        paths, closed = set(removed), []
        with suppress(Exception):  # The rest then count as deleted.
            for row in self._stored.items.values():
                if row.path in paths and row.id not in self._seen and await self._connector.is_closed(row.id, row.memo):
                    closed.append(row.path)
        return closed

    async def _list(self, progress: Progress | None) -> None:
        async for item in self._connector.items({row.id: row.memo for row in self._stored.items.values()}):
            if item.id not in self._seen:
                await self._take(item)
            if len(self._seen) > MAX_FILES:
                raise ToolError(f"It has more than {MAX_FILES:,} pages and files. Connect a part of it.")
            if progress:
                progress(len(self._seen), max(len(self._seen) + 1, len(self._stored.items)))
        await open_root(self._connector)
        if progress:
            progress(len(self._seen), len(self._seen))
        if not self._seen:
            raise DeniedError("It lists no page or file, as happens when access to it is withdrawn.")

    async def _take(self, item: Item) -> None:
        before = self._stored.items.get(item.id)
        row = ItemRow(source=self._source.name, id=item.id, path=self._path(item), memo=dict(item.memo))
        self._seen[item.id] = row
        suffix = item.suffix or PurePosixPath(item.name).suffix.lower()
        if reason := self._reason_to_leave_out(item, row.path, is_readable=suffix in SUFFIXES):
            if before and reason == UNCONFIRMED:
                row.path = before.path
            elif reason not in (UNCONFIRMED, item.left_out):
                self._restricted += {row.path, (before or row).path}
            self._left_out[row.path] = reason
        elif item.load and suffix not in SUFFIXES:
            self._reading.skipped.append(row.path)
        elif item.load:
            await self._read(item, suffix, row, before)

    def _path(self, item: Item) -> str:
        path = shorten(storable(item.name), 300) or "Untitled"
        if self._owners.setdefault(path, item.id) != item.id:
            path = f"{path} [{hashlib.sha256(item.id.encode()).hexdigest()[:6]}]"
        return path

    def _reason_to_leave_out(self, item: Item, path: str, *, is_readable: bool) -> str | None:
        if owner := next(filter(None, map(self._stored.neighbours.get, item.inside)), None):
            return f"it belongs to the source {owner}"
        if item.readers is Readers.NARROWER:
            return NARROWER
        if item.left_out or not item.load:
            return item.left_out
        asked = self._decisions.get((PAGE, item.id))
        if asked and asked.answer is False:
            return UNWANTED
        if item.readers is Readers.UNKNOWN and not (asked and asked.answer):
            is_covered = self._source.admits_new_pages or self._shown is None or path in self._shown
            if not (is_covered or is_readable):  # Nothing to ask about, and its name may be confidential.
                return OTHER_TYPE
            row = DecisionRow(source=self._source.name, about=PAGE, key=item.id, path=path, url=item.url)
            row.answer, row.asked_at = (is_covered and not self._source.needs_audience) or None, (asked or row).asked_at
            self._decisions[PAGE, item.id] = row
            if not row.answer:
                self._waiting.add(item.id)
                return UNCONFIRMED
        return UNCONFIRMED if self._source.needs_audience else None

    async def _read(self, item: Item, suffix: str, row: ItemRow, before: ItemRow | None) -> None:
        def digest_by(version: int, ocr: bool) -> str:
            return hashlib.sha256(f"{version} {ocr} {item.version} {item.url} {row.path}".encode()).hexdigest()

        digest = digest_by(READER_VERSION, suffix == ".pdf" and bool(shutil.which("tesseract")))
        if before and before.digest == digest and item.version:
            (self._reading.untouched if row.path in self._stored.documents else self._textless).append(row.path)
            row.digest = digest
            return
        try:
            data = await item.load() if item.load else b""
            name = PurePosixPath(row.path).name.removesuffix(suffix) or "Untitled"
            reading = await asyncio.to_thread(read_upload, name + suffix, data)
            if reading.failed:
                raise ToolError(*reading.failed.values())
        except ToolError as error:
            row.path, row.digest = (before.path, before.digest) if before else (row.path, None)
            self._outages = self._outages + 1 if isinstance(error, OutageError) else 0
            if isinstance(error, RefusedError) or self._outages >= _MOST_OUTAGES_IN_A_ROW:
                raise
            self._reading.failed[row.path] = str(error).rstrip(".")
            return
        self._outages = 0
        reread = bool(before and item.version and before.digest in {digest_by(*one) for one in earlier_readers()})
        for document in reading.documents:
            dated = document.dated or item.modified
            self._reading.documents.append(replace(document, path=row.path, url=item.url, dated=dated, reread=reread))
            row.digest = digest if document.passages or not document.scanned_pages else None
            if before and (before.path != row.path or not (document.passages or document.scanned_pages)):
                self._replaced.append(before.path)
