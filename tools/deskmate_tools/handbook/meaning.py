"""The embeddings that search uses: of each passage, of its sentences and of its words."""

from collections.abc import Sequence

import numpy as np

from deskmate_tools.embedding import Vectors
from deskmate_tools.handbook.packing import Packed, cosines, pack, widened_if_small
from deskmate_tools.handbook.passage import Passage
from deskmate_tools.text import content_words, sentences

_SHORTEST_SENTENCE = 20
_HEADING_WEIGHT = 0.5
_NEAR_WORDS = 6
_NEAR = 0.6


class Texts:
    """What must be embedded for these passages."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = [passage.full_text for passage in passages]
        rows: dict[str, int] = {}
        self.heading_rows = [rows.setdefault(passage.heading, len(rows)) for passage in passages]
        self.headings = list(rows)
        # Every passage has at least one, so that each owns a run of rows.
        split = [[s for s in sentences(p.text) if len(s) > _SHORTEST_SENTENCE] or [p.text] for p in passages]
        self.sentence_counts = [len(own) for own in split]
        self.sentences = [sentence for own in split for sentence in own]
        self.words = sorted({word for text in self.passages for word in content_words(text) if word.isalpha()})

    def all(self) -> list[str]:
        return [*self.passages, *self.headings, *self.sentences, *self.words]


class Meaning:
    def __init__(self, texts: Texts, vectors: Packed) -> None:
        """`vectors` are those of `texts.all()`, and may be changed in place."""
        ends = np.cumsum([len(texts.passages), len(texts.headings), len(texts.sentences)])
        self._passages, headings, self._sentences, self._word_vectors = np.split(widened_if_small(vectors), ends)
        self._words = texts.words
        self._starts = np.cumsum([0, *texts.sentence_counts[:-1]])
        # A sentence often leaves its subject to the heading above it.
        for row, own in zip(texts.heading_rows, np.split(self._sentences, self._starts[1:]), strict=True):
            blend = own + _HEADING_WEIGHT * headings[row]
            own[:] = pack(blend / np.linalg.norm(blend, axis=1, keepdims=True))

    def similarities(self, query: Vectors) -> Vectors:
        """For each passage, the mean of its own cosine and its best sentence's.

        One relevant sentence is easily drowned in a passage's vector.
        """
        best_sentences = np.maximum.reduceat(cosines(self._sentences, query), self._starts)
        return np.asarray((cosines(self._passages, query) + best_sentences) / 2, dtype=np.float32)

    def near_words(self, word: Vectors) -> list[tuple[str, float]]:
        """The handbook's own words that mean nearly the same, with their cosines."""
        likeness = cosines(self._word_vectors, word)
        near = np.flatnonzero(likeness >= _NEAR)
        return [(self._words[i], float(likeness[i])) for i in near[np.argsort(-likeness[near])][:_NEAR_WORDS]]
