"""Reads a connected source: loads what changed, and leaves out what not all of its readers may see."""

import asyncio
import hashlib
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from deskmate_tools.embedding import Progress
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.changes import Changes, compare
from deskmate_tools.handbook.connectors import Connector, Item, Readers, Root
from deskmate_tools.handbook.connectors.service import OutageError, RefusedError
from deskmate_tools.handbook.files import MAX_FILES, Reading, read_upload
from deskmate_tools.handbook.readers import READER_VERSION, SUFFIXES
from deskmate_tools.handbook.tables import DocumentRow, ItemRow, SourceRow
from deskmate_tools.text import shorten, storable

_MOST_OUTAGES_IN_A_ROW = 3
NARROWER = "fewer people may read it than the rest of the source"
UNCONFIRMED = "I cannot tell who may read it"


@dataclass(frozen=True)
class Stored:
    """What the handbook holds before a sync."""

    documents: Mapping[str, DocumentRow]
    items: Mapping[str, ItemRow]
    neighbours: Mapping[str, str]
    """The names of the other sources of the same kind, by address."""


async def open_root(connector: Connector) -> Root:
    try:
        return await connector.open()
    except ToolError:
        raise
    except Exception as error:
        raise ToolError(_explain(error)) from None


def _explain(error: Exception) -> str:
    """One odd reply, or a fault in a package's connector, must not stop other sources. Its text may hold a secret."""
    unexpected = f"The service sent a reply that I cannot read ({type(error).__name__})."
    return str(error) if isinstance(error, ToolError) else unexpected


class Fetch:
    def __init__(
        self, source: SourceRow, connector: Connector, root: Root, stored: Stored, shown: Collection[str] = ()
    ):
        """`shown` names the pages of unknown readers that an admin has just seen and given an audience."""
        self._source, self._connector, self._root, self._stored = source, connector, root, stored
        self._shown, self._confirmed = set(shown), set(source.confirmed)
        self._reading = Reading()
        self._seen: dict[str, ItemRow] = {}
        self._owners = {row.path: row.id for row in stored.items.values()}
        self._left_out: dict[str, str] = {}
        self._textless: list[str] = []
        self._withdrawn: list[str] = []
        """Documents that must go even if the listing breaks off: restricted, or stored again under a new name."""
        self._outages = 0

    async def run(self, progress: Progress | None) -> Changes:
        failure = None
        try:
            await self._list(progress)
        except Exception as error:
            failure = _explain(error)
        changes = compare(self._source, self._reading, self._stored.documents)
        changes.empty += self._textless
        if failure:
            changes.failure = f"{self._source.name} could not be synced. {failure}"
            changes.removed = [path for path in self._withdrawn if path in self._stored.documents]
            # A token that expires midway makes every permission unreadable, so that counts only in a whole listing.
            self._left_out = {path: why for path, why in self._left_out.items() if why != UNCONFIRMED}
        changes.items = list(({**self._stored.items, **self._seen} if failure else self._seen).values())
        changes.left_out = self._left_out
        changes.unconfirmed = [path for path, why in self._left_out.items() if why == UNCONFIRMED]
        self._source.confirmed = sorted(self._confirmed)
        return changes

    async def _list(self, progress: Progress | None) -> None:
        async for item in self._connector.items({row.id: row.memo for row in self._stored.items.values()}):
            if item.id not in self._seen:
                await self._take(item)
            if len(self._seen) > MAX_FILES:
                raise ToolError(f"It has more than {MAX_FILES:,} pages and files. Connect a part of it.")
            if progress:
                progress(len(self._seen), max(len(self._seen) + 1, len(self._stored.items)))
        await self._connector.open()
        if progress:
            progress(len(self._seen), len(self._seen))
        if not self._seen:
            raise ToolError("It lists no page or file, as happens when access to it is withdrawn.")

    async def _take(self, item: Item) -> None:
        before = self._stored.items.get(item.id)
        row = ItemRow(source=self._source.name, id=item.id, path=self._path(item), memo=dict(item.memo))
        self._seen[item.id] = row
        suffix = item.suffix or PurePosixPath(item.name).suffix.lower()
        if item.load and suffix not in SUFFIXES:
            if item.readers is not Readers.NARROWER:
                self._reading.skipped.append(row.path)
        elif reason := self._reason_to_leave_out(item, row.path):
            self._left_out[row.path] = reason
            if before and reason == UNCONFIRMED:
                row.path = before.path
            elif before:
                self._withdrawn.append(before.path)
        elif item.load:
            await self._read(item, suffix, row, before)

    def _path(self, item: Item) -> str:
        path = shorten(storable(item.name), 300) or "Untitled"
        if self._owners.setdefault(path, item.id) != item.id:
            path = f"{path} [{hashlib.sha256(item.id.encode()).hexdigest()[:6]}]"
        return path

    def _reason_to_leave_out(self, item: Item, path: str) -> str | None:
        if owner := next(filter(None, map(self._stored.neighbours.get, item.inside)), None):
            return f"it belongs to the source {owner}"
        if item.readers is Readers.NARROWER:
            return NARROWER
        if not item.load:
            return None
        if not (self._root.shared_widely or self._source.confirmed_whole):
            return UNCONFIRMED
        if item.readers is Readers.SAME or self._source.confirmed_unseen:
            return None
        if path in self._shown:
            self._confirmed.add(item.id)
        return None if item.id in self._confirmed else UNCONFIRMED

    async def _read(self, item: Item, suffix: str, row: ItemRow, before: ItemRow | None) -> None:
        ocr = suffix == ".pdf" and bool(shutil.which("tesseract"))
        digest = hashlib.sha256(f"{READER_VERSION} {ocr} {item.version} {item.url} {row.path}".encode()).hexdigest()
        if before and before.digest == digest and item.version:
            (self._reading.untouched if row.path in self._stored.documents else self._textless).append(row.path)
            row.digest = digest
            return
        try:
            data = await item.load() if item.load else b""
            name = PurePosixPath(row.path).name.removesuffix(suffix) or "Untitled"
            reading = await asyncio.to_thread(read_upload, name + suffix, data, {})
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
        for document in reading.documents:
            dated = document.dated or item.modified
            self._reading.documents.append(replace(document, path=row.path, url=item.url, dated=dated))
            row.digest = digest if document.passages or not document.scanned_pages else None
            if before and (before.path != row.path or not (document.passages or document.scanned_pages)):
                self._withdrawn.append(before.path)
