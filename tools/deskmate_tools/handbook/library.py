"""Gives out the handbook's search index, fresh."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Protocol
from urllib.parse import quote

from sqlalchemy import Engine
from sqlmodel import Session, col, func, select

from deskmate_tools.embedding import Embedder, Progress
from deskmate_tools.handbook.files import read_location
from deskmate_tools.handbook.index import Index
from deskmate_tools.handbook.passage import Passage
from deskmate_tools.handbook.tables import DocumentRow, PassageRow, RevisionRow, SourceRow
from deskmate_tools.handbook.vectors import VectorStore


class Handbook(Protocol):
    """The methods block, so async code calls them in a thread."""

    def index(self, progress: Progress | None = None) -> Index: ...

    def document_count(self) -> int: ...

    def groups(self) -> frozenset[str]:
        """The user groups that restrict a source."""


class SampleHandbook:
    """The made-up company's handbook. It never enters the database, so it cannot mix with a real one."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._documents = read_location(Path(__file__).parent / "sample").documents

    @cached_property
    def _index(self) -> Index:
        passages = [passage for document in self._documents for passage in document.passages]
        return Index(passages, self._embedder)

    def index(self, progress: Progress | None = None) -> Index:
        return self._index

    def document_count(self) -> int:
        return len(self._documents)

    def groups(self) -> frozenset[str]:
        return self._index.groups


class StoredHandbook:
    def __init__(self, engine: Engine, embedder: Embedder | None) -> None:
        self._engine = engine
        self._embedder = embedder
        self._lock = threading.Lock()
        # The allocator keeps freed memory for each thread, so reloading on any thread would grow the process.
        self._reloader = ThreadPoolExecutor(1, "handbook")
        self._loaded: tuple[str | None, Index] | None = None

    def document_count(self) -> int:
        with Session(self._engine) as session:
            return session.exec(select(func.count()).select_from(DocumentRow)).one()

    def groups(self) -> frozenset[str]:
        with Session(self._engine) as session:
            return frozenset(filter(None, session.exec(select(SourceRow.user_group))))

    def index(self, progress: Progress | None = None) -> Index:
        """The index as of now, even after another process changed the handbook."""
        with self._lock:
            with Session(self._engine) as session:
                revision = session.exec(select(RevisionRow.revision)).first()
            if self._loaded is None:  # On the caller's thread, where Ctrl-C can stop a long embedding.
                self._loaded = revision, self._load(progress)
            elif self._loaded[0] != revision:
                self._loaded = None  # So that two indexes are never held at once.
                self._loaded = revision, self._reloader.submit(self._load, progress).result()
            return self._loaded[1]

    def _load(self, progress: Progress | None) -> Index:
        joined = select(SourceRow, DocumentRow, PassageRow).select_from(SourceRow).join(DocumentRow).join(PassageRow)
        ordered = joined.order_by(SourceRow.name, DocumentRow.path, col(PassageRow.position))
        with Session(self._engine) as session:
            passages = [_passage(*rows) for rows in session.exec(ordered.execution_options(yield_per=1000))]
        if not self._embedder:
            return Index(passages, None)
        return Index(
            passages, self._embedder, partial(VectorStore(self._engine, self._embedder).load_only, progress=progress)
        )


def _passage(source: SourceRow, document: DocumentRow, row: PassageRow) -> Passage:
    url = _address(source.base_url, document)
    return Passage(
        document=document.path,
        title=document.title,
        section=row.section,
        text=row.text,
        links=tuple(row.links),
        page=row.page,
        dated=document.dated,
        url=f"{url}#page={row.page.split('–')[0]}" if url and row.page else url,
        country=source.country,
        group=source.user_group,
    )


def _address(base_url: str | None, document: DocumentRow) -> str | None:
    if document.url and re.match("https?://", document.url):
        return document.url
    if not base_url:
        return None
    if "{stem}" not in base_url:
        return f"{base_url.rstrip('/')}/{quote(document.path)}"
    if document.url:
        return base_url.partition("{stem}")[0] + quote(document.url.lstrip("/"))
    return base_url.replace("{stem}", quote(PurePosixPath(document.path).with_suffix("").as_posix()))
