"""Ranks passages by their words (BM25) and their meaning (embeddings), in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import bm25s
import numpy as np

from deskmate_tools.embedding import Embedder, Vectors
from deskmate_tools.handbook.passage import Passage
from deskmate_tools.text import keywords

_MEANING_WEIGHT = 0.65
_RELATED = 0.25
"""Below this cosine, a passage that shares no word with the query is no match at all."""


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    """From 0 to 1, relative to the other passages: it ranks, but does not say that the passage answers."""
    similarity: float
    """The cosine between query and passage; 0 when searching by keywords only."""


class Index:
    def __init__(self, passages: Sequence[Passage], vectors: Vectors | None, embedder: Embedder | None) -> None:
        self.passages = passages
        self.embedder = embedder
        self._vectors = vectors
        words = [keywords(passage.full_text) for passage in passages]
        self.vocabulary = frozenset(word for passage in words for word in passage)
        self._bm25 = bm25s.BM25()
        if self.vocabulary:
            self._bm25.index(words, show_progress=False)

    def search(self, query: str, limit: int = 10) -> list[Hit]:
        if not self.passages or not query.strip():
            return []
        by_words = by_meaning = np.zeros(len(self.passages), dtype=np.float32)
        if known := [word for word in dict.fromkeys(keywords(query)) if word in self.vocabulary]:
            by_words = self._bm25.get_scores(known)
        scores = _scaled(by_words)
        if self.embedder and self._vectors is not None:
            by_meaning = self._vectors @ self.embedder.embed([query])[0]
            scores = (1 - _MEANING_WEIGHT) * scores + _MEANING_WEIGHT * _scaled(by_meaning)
        matches = np.flatnonzero((by_words > 0) | (by_meaning >= _RELATED))
        best = matches[np.argsort(-scores[matches], kind="stable")[:limit]]
        return [Hit(self.passages[i], float(scores[i]), float(by_meaning[i])) for i in best]


def _scaled(scores: Vectors) -> Vectors:
    lowest = min(float(scores.min()), 0.0)
    return (scores - lowest) / (float(scores.max()) - lowest or 1.0)
