"""Embeds texts and stores the vectors, so that only new text is ever embedded."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select

from deskmate_tools.embedding import Embedder, Progress
from deskmate_tools.handbook.packing import Packed, pack
from deskmate_tools.handbook.tables import EmbeddingRow
from deskmate_tools.sql import upsert

_BATCH = 256
_STORED_AS = np.float16


class VectorStore:
    def __init__(self, engine: Engine, embedder: Embedder) -> None:
        self._engine = engine
        self._embedder = embedder

    def add(self, texts: Sequence[str], progress: Progress | None = None) -> None:
        """Saved batch by batch, so indexing that is interrupted goes on where it stopped."""
        missing = {self._digest(text): text for text in texts}
        with Session(self._engine) as session:
            for batch in _batches(list(missing)):
                for digest in session.exec(select(EmbeddingRow.digest).where(col(EmbeddingRow.digest).in_(batch))):
                    del missing[digest]
        # Progress is counted in characters, because the time taken follows them.
        done, total = 0, sum(map(len, missing.values()))
        for batch in _batches(sorted(missing, key=lambda digest: len(missing[digest]))):
            vectors = self._embedder.embed([missing[digest] for digest in batch]).astype(_STORED_AS)
            rows = [{"digest": digest, "vector": row.tobytes()} for digest, row in zip(batch, vectors, strict=True)]
            with self._engine.begin() as connection:
                connection.execute(upsert(self._engine, EmbeddingRow).on_conflict_do_nothing(), rows)
            done += sum(len(missing[digest]) for digest in batch)
            if progress:
                progress(done, total)

    def load_only(self, texts: Sequence[str], progress: Progress | None = None) -> Packed:
        """The texts' vectors. All others are deleted: a vector gives away much of its text."""
        self.add(texts, progress)
        rows: dict[str, list[int]] = defaultdict(list)
        for row, text in enumerate(texts):
            rows[self._digest(text)].append(row)
        vectors = np.zeros((len(texts), self._embedder.dimensions), dtype=np.int16)
        unused = []
        with Session(self._engine) as session:
            stored = select(EmbeddingRow.digest, EmbeddingRow.vector).execution_options(yield_per=_BATCH)
            for digest, vector in session.exec(stored):
                if digest in rows:
                    vectors[rows.pop(digest)] = pack(np.frombuffer(vector, dtype=_STORED_AS).astype(np.float32))
                else:
                    unused.append(digest)
        for own in rows.values():  # Another process deleted these in the meantime.
            vectors[own] = pack(self._embedder.embed([texts[own[0]]]))
        with Session(self._engine) as session, session.begin():
            for batch in _batches(unused):
                session.exec(delete(EmbeddingRow).where(col(EmbeddingRow.digest).in_(batch)))
        return vectors

    def _digest(self, text: str) -> str:
        return hashlib.sha256(f"{self._embedder.name}\n{text}".encode()).hexdigest()[:32]


def _batches(digests: list[str]) -> Iterator[list[str]]:
    return (digests[start : start + _BATCH] for start in range(0, len(digests), _BATCH))
