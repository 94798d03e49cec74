"""Embeds texts and stores the vectors, so that only new text is ever embedded."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Engine
from sqlmodel import col, delete, func, select

from deskmate_tools.embedding import Embedder, Progress
from deskmate_tools.handbook.corpus import Corpus, DocumentKey
from deskmate_tools.handbook.packing import Packed, pack
from deskmate_tools.handbook.tables import EmbeddingRow
from deskmate_tools.sql import upsert

_BATCH = 256
_STORED_AS = np.float16
_EMBEDDING = threading.Lock()
"""One batch at a time in a process, so that the model is always free for a question."""


class VectorStore:
    def __init__(self, engine: Engine, embedder: Embedder) -> None:
        self._engine = engine
        self._embedder = embedder
        self._in_use: dict[DocumentKey, NDArray[np.uint64]] = {}

    def add(self, texts: Sequence[str], progress: Progress | None = None) -> None:
        """Saved batch by batch, so indexing that is interrupted goes on where it stopped."""
        wanted = {self._digest(text): text for text in texts}
        missing = [digest for batch in _batches(list(wanted)) for digest in self._missing(batch)]
        # Progress is counted in characters, because the time taken follows them.
        done, total = 0, sum(len(wanted[digest]) for digest in missing)
        for batch in _batches(sorted(missing, key=lambda digest: len(wanted[digest]))):
            with _EMBEDDING:  # Another thread or process may have embedded some of these by now.
                self._embed({digest: wanted[digest] for digest in self._missing(batch)})
            done += sum(len(wanted[digest]) for digest in batch)
            if progress:
                progress(done, total)

    def of_document(self, key: DocumentKey, texts: Sequence[str]) -> Packed | None:
        """None until every one of the texts has been embedded."""
        digests = [self._digest(text) for text in texts]
        self._in_use[key] = _shortened(digests)
        stored = self._read(digests)
        return self._packed([stored[digest] for digest in digests]) if stored.keys() >= set(digests) else None

    def of_words(self, words: Sequence[str]) -> dict[str, Packed]:
        """Only those that have been embedded."""
        by_digest = {self._digest(word): word for word in words}
        stored = self._read(list(by_digest))
        return dict(zip(map(by_digest.__getitem__, stored), self._packed(list(stored.values())), strict=True))

    def unused(self, corpus: Corpus) -> list[str]:
        """The digests of the stored vectors that a corpus does not need. It must have been loaded from here."""
        self._in_use = {key: self._in_use[key] for key in corpus.rows}
        words = _shortened([self._digest(word) for word in corpus.keywords.words])
        needed = np.sort(np.concatenate([words, *self._in_use.values(), _shortened(["f" * 32])]))
        unused: list[str] = []
        with self._engine.connect() as connection:
            # Joined by the database: row by row, this would keep taking the interpreter from searches.
            joined = select(func.aggregate_strings(col(EmbeddingRow.digest), " "))
            for low, high in pairwise("0123456789abcdefg"):
                part = joined.where(col(EmbeddingRow.digest) >= low, col(EmbeddingRow.digest) < high)
                batch = (connection.scalar(part) or "").split()
                short = _shortened(batch)
                unused += compress(batch, needed[needed.searchsorted(short)] != short)
        return unused

    def delete(self, digests: list[str]) -> None:
        for batch in _batches(digests):
            with self._engine.begin() as connection:
                connection.execute(delete(EmbeddingRow).where(col(EmbeddingRow.digest).in_(batch)))

    def _embed(self, texts: dict[str, str]) -> None:
        if texts:
            vectors = self._embedder.embed_for_index(list(texts.values())).astype(_STORED_AS)
            rows = [{"digest": digest, "vector": row.tobytes()} for digest, row in zip(texts, vectors, strict=True)]
            with self._engine.begin() as connection:
                connection.execute(upsert(self._engine, EmbeddingRow).on_conflict_do_nothing(), rows)

    def _missing(self, digests: list[str]) -> list[str]:
        with self._engine.connect() as connection:
            stored = set(connection.scalars(select(EmbeddingRow.digest).where(col(EmbeddingRow.digest).in_(digests))))
        return [digest for digest in digests if digest not in stored]

    def _read(self, digests: list[str]) -> dict[str, bytes]:
        both = select(EmbeddingRow.digest, EmbeddingRow.vector)
        with self._engine.connect() as connection:
            batches = (connection.execute(both.where(col(EmbeddingRow.digest).in_(one))) for one in _batches(digests))
            return {digest: vector for batch in batches for digest, vector in batch}

    def _packed(self, stored: list[bytes]) -> Packed:
        vectors = np.frombuffer(b"".join(stored), dtype=_STORED_AS).reshape(len(stored), self._embedder.dimensions)
        return pack(vectors.astype(np.float32))

    def _digest(self, text: str) -> str:
        return hashlib.sha256(f"{self._embedder.name}\n{text}".encode()).hexdigest()[:32]


def _shortened(digests: Sequence[str]) -> NDArray[np.uint64]:
    """The first half of each, which tells them apart in a tenth of the memory."""
    return np.frombuffer(bytes.fromhex("".join(digests)), dtype=np.uint64)[::2].copy()


def _batches(digests: list[str]) -> Iterator[list[str]]:
    return (digests[start : start + _BATCH] for start in range(0, len(digests), _BATCH))
