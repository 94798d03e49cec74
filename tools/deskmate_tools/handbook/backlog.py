"""Embeds the indexed documents that have no vectors yet: after a first sync, a stop or a change of model."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from deskmate_tools.embedding import Progress
from deskmate_tools.handbook.corpus import Corpus, DocumentKey
from deskmate_tools.handbook.meaning import Texts
from deskmate_tools.handbook.tuning import tuning
from deskmate_tools.handbook.vectors import VectorStore

log = logging.getLogger(__name__)

_REPORT_SECONDS = 15


class _ExitingError(Exception):
    """The program is ending. What is left is embedded at its next start."""


class Backlog:
    def __init__(
        self, vectors: VectorStore, corpus: Callable[[], Corpus], load: Callable[[Sequence[DocumentKey]], None]
    ) -> None:
        """`load` puts the stored vectors of these documents, and of the words, into the corpus."""
        self._vectors, self._corpus, self._load = vectors, corpus, load
        self._running = threading.Lock()
        self._reported = time.monotonic()

    def embed(self, progress: Progress) -> None:
        """Each group of documents is searched by meaning as soon as it is done."""
        corpus = self._corpus()
        if corpus.is_embedded:
            return
        done, total = 0, sum(len(corpus.rows[key]) for key in corpus.unembedded) or 1
        for keys in _groups(corpus):
            size = sum(len(corpus.rows[key]) for key in keys)

            def report(part: int, whole: int, done: int = done, size: int = size) -> None:
                progress(done + size * part // max(whole, 1), total)

            passages = [passage for key in keys if key in self._corpus().rows for passage in corpus.passages_of(key)]
            self._vectors.add(Texts(passages).all(), report)
            self._load(keys)
            done += size
        if words := self._corpus().unembedded_words:
            self._vectors.add(words)
            self._load([])
        progress(total, total)

    def embed_in_background(self) -> None:
        if not self._corpus().is_embedded and threading.main_thread().is_alive() and self._running.acquire(False):
            # Not a daemon: the model's runtime aborts the process if its thread is cut off.
            threading.Thread(target=self._work, name="handbook-embedding", daemon=False).start()

    def _work(self) -> None:
        self._reported = time.monotonic()
        try:
            self.embed(self._log)
            log.info("The handbook is embedded, and is searched by keywords and meaning.")
            self.embed(self._log)  # What has changed in the meantime.
        except Exception as error:  # The database and the model each have their own errors.
            if threading.main_thread().is_alive():
                log.warning("Embedding the handbook stopped (%s). It goes on at the next search.", type(error).__name__)
        finally:
            self._running.release()

    def _log(self, done: int, total: int) -> None:
        if not threading.main_thread().is_alive():
            raise _ExitingError
        if time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._reported = time.monotonic()
            log.info("Embedding the handbook: %d%% done. The rest is found by keyword.", 100 * done // total)


def _groups(corpus: Corpus) -> Iterator[list[DocumentKey]]:
    group: list[DocumentKey] = []
    size = 0
    for key in corpus.unembedded:
        group.append(key)
        size += len(corpus.rows[key])
        if size >= tuning.embedding_group:
            yield group
            group, size = [], 0
    if group:
        yield group
