"""Gives out the handbook's search index, fresh. Changes are indexed and embedded aside, while searches go on."""

import gc
import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

from sqlalchemy import Engine
from sqlmodel import Session, func, select

from deskmate_tools.embedding import Embedder, Progress
from deskmate_tools.handbook.backlog import Backlog
from deskmate_tools.handbook.catalogue import Catalogue, read_catalogue, read_passages, read_revision
from deskmate_tools.handbook.corpus import Corpus, DocumentKey
from deskmate_tools.handbook.index import Index
from deskmate_tools.handbook.readers.markdown import read_markdown
from deskmate_tools.handbook.splitting import split
from deskmate_tools.handbook.tables import DocumentRow, SourceRow
from deskmate_tools.handbook.tuning import tuning
from deskmate_tools.handbook.vectors import VectorStore

log = logging.getLogger(__name__)


class Handbook(Protocol):
    """The methods block, so async code calls them in a thread."""

    def index(self, progress: Progress | None = None) -> Index:
        """With `progress`, it waits until everything is embedded. Without, such text is found by keyword."""

    def document_count(self) -> int: ...

    def groups(self) -> frozenset[str]:
        """The user groups that restrict a source."""


class SampleHandbook:
    """The made-up company's handbook. It never enters the database, so it cannot mix with a real one."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._files = sorted((Path(__file__).parent / "sample").glob("*.md"))

    @cached_property
    def _index(self) -> Index:
        passages = [one for file in self._files for one in split(file.name, read_markdown(file.read_text("utf-8")))]
        index = Index(Corpus.of(passages, self._embedder.embed_fixed if self._embedder else None), self._embedder)
        index.languages = ("en",)
        return index

    def index(self, progress: Progress | None = None) -> Index:
        return self._index

    def document_count(self) -> int:
        return len(self._files)

    def groups(self) -> frozenset[str]:
        return frozenset()


class StoredHandbook:
    def __init__(self, engine: Engine, embedder: Embedder | None) -> None:
        self._engine = engine
        self._embedder = embedder
        self._vectors = VectorStore(engine, embedder) if embedder else None
        self._lock = threading.Lock()
        # The allocator keeps freed memory for each thread, so building on any thread would grow the process.
        self._builder = ThreadPoolExecutor(1, "handbook")
        self._build: Future[None] | None = None
        self._patient_until: float | None = None
        self._backlog = self._vectors and Backlog(self._vectors, lambda: self._corpus, self._load_vectors)
        self._catalogue, self._corpus = Catalogue(None, {}, 0), Corpus()
        self._index = Index(self._corpus, embedder)

    def document_count(self) -> int:
        with Session(self._engine) as session:
            return session.exec(select(func.count()).select_from(DocumentRow)).one()

    def groups(self) -> frozenset[str]:
        with Session(self._engine) as session:
            return frozenset(filter(None, session.exec(select(SourceRow.user_group))))

    def index(self, progress: Progress | None = None) -> Index:
        """Never with what has been removed, replaced or restricted by now, even by another process."""
        build, until = self._notice_changes()
        if progress or until is None:
            build.result()
        else:
            wait([build], until - time.monotonic())
        if self._backlog and progress:
            self._backlog.embed(progress)  # On the caller's thread, where Ctrl-C can stop it.
        elif backlog := self._backlog:
            build.add_done_callback(lambda _: backlog.embed_in_background())
        return self._index

    def _notice_changes(self) -> tuple[Future[None], float | None]:
        """The latest build, and until when to wait for it, if not until it ends."""
        with self._lock:
            failed = self._build and self._build.done() and self._build.exception()
            if not self._build or failed or read_revision(self._engine) != self._catalogue.revision:
                if failed:
                    log.warning("Indexing the handbook failed (%s), and starts again.", type(failed).__name__)
                catalogue = self._catalogue = read_catalogue(self._engine)
                self._index = Index(self._corpus, self._embedder, audiences=catalogue.documents)
                worth_it = _is_worth_waiting(self._corpus, catalogue)
                self._patient_until = None if worth_it else time.monotonic() + tuning.patience_seconds
                self._build = self._builder.submit(self._rebuild)
                self._builder.submit(self._delete_unused_vectors)
            return self._build, self._patient_until

    def _load_vectors(self, keys: Sequence[DocumentKey]) -> None:
        self._builder.submit(self._rebuild, keys).result()
        if not self._catalogue.documents.keys() >= set(keys):  # One was removed while it was being embedded.
            self._builder.submit(self._delete_unused_vectors)

    def _rebuild(self, embedded: Sequence[DocumentKey] = ()) -> None:
        wanted = self._catalogue.documents
        added = read_passages(self._engine, wanted.keys() - self._corpus.rows.keys())
        corpus = self._corpus.updated(wanted, added)
        if self._vectors:
            corpus = corpus.with_vectors([*added, *embedded], self._vectors)
        if len(corpus.passages) > tuning.small_handbook:
            _exempt_from_collection()
        with self._lock:
            self._corpus, self._index = corpus, Index(corpus, self._embedder, audiences=self._catalogue.documents)

    def _delete_unused_vectors(self) -> None:
        """A vector gives away much of its text."""
        catalogue, corpus = self._catalogue, self._corpus
        if self._vectors and corpus.rows.keys() == catalogue.documents.keys():
            unused = self._vectors.unused(corpus)
            if read_revision(self._engine) == catalogue.revision:  # Or some may be those of a new document.
                self._vectors.delete(unused)


def _is_worth_waiting(corpus: Corpus, catalogue: Catalogue) -> bool:
    """When the change is quickly indexed, or when most of the answers meanwhile would wrongly be "not found"."""
    sources = {key.source for key in catalogue.documents}
    kept = sum(len(rows) for key, rows in corpus.rows.items() if key in catalogue.documents)
    replaced = sum(len(rows) for key, rows in corpus.rows.items() if key.source in sources) - kept
    unread = catalogue.passage_count - kept
    quick = catalogue.passage_count <= tuning.small_handbook and unread <= tuning.small_change
    return quick or not kept or min(replaced, unread) > kept


@cache
def _exempt_from_collection() -> None:
    """Takes all that is in memory out of the garbage collector's rounds, which stop every thread while they last.

    Such objects are still freed when nothing refers to them, unless they form a cycle. So this is done only once.
    """
    gc.collect()
    gc.freeze()
