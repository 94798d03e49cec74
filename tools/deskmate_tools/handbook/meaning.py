"""The embeddings that search uses: of each passage, of its sentences and of its words."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from deskmate_tools.embedding import Vectors
from deskmate_tools.handbook.keywords import Mask, Rows, renumbered
from deskmate_tools.handbook.packing import Packed, cosines, pack, widened_if_small
from deskmate_tools.handbook.passage import Passage
from deskmate_tools.handbook.tuning import tuning
from deskmate_tools.text import dictionary_words, sentences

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

    def without_words(self) -> list[str]:
        return [*self.passages, *self.headings, *self.sentences]

    def all(self) -> list[str]:
        return [*self.without_words(), *sorted({word for text in self.passages for word in dictionary_words(text)})]


@dataclass(frozen=True)
class VectorBlock:
    """The vectors of some passages. A change copies only the blocks that it touches."""

    rows: Rows
    passages: Packed
    sentences: Packed
    sentence_counts: NDArray[np.int64]

    @classmethod
    def of(cls, rows: range, texts: Texts, vectors: Packed) -> "VectorBlock":
        """`vectors` are those of `texts.without_words()`."""
        passages, headings, own = np.split(vectors, np.cumsum([len(texts.passages), len(texts.headings)]))
        # A sentence often leaves its subject to the heading above it.
        blend = own + np.float32(_HEADING_WEIGHT) * headings[np.repeat(texts.heading_rows, texts.sentence_counts)]
        blended = pack(blend / np.linalg.norm(blend, axis=1, keepdims=True))
        return cls(np.array(rows, dtype=np.int32), passages.copy(), blended, np.array(texts.sentence_counts))

    def keeping(self, keep: Mask) -> "VectorBlock":
        own = keep[self.rows]
        rows = renumbered(self.rows[own], keep)
        if own.all():
            return VectorBlock(rows, self.passages, self.sentences, self.sentence_counts)
        kept_sentences = self.sentences[np.repeat(own, self.sentence_counts)]
        return VectorBlock(rows, self.passages[own], kept_sentences, self.sentence_counts[own])


@dataclass(frozen=True)
class WordVectors:
    words: Sequence[str] = ()
    vectors: Packed = field(default_factory=lambda: np.zeros((0, 0), np.int16))

    def updated(self, wanted: Collection[str], added: Mapping[str, Packed]) -> "WordVectors":
        keep = [word in wanted for word in self.words]
        parts = [*([self.vectors[keep]] if any(keep) else []), *added.values()]
        return WordVectors([*compress(self.words, keep), *added], np.vstack(parts)) if parts else WordVectors()

    def nearest(self, query_words: Vectors, texts: Sequence[str]) -> Vectors:
        """For each text and each of the query's words, the cosine of the text's nearest word, and at least 0."""
        rows = [[self._rows[word] for word in set(dictionary_words(text)) if word in self._rows] for text in texts]
        nearest = np.zeros((len(texts), len(query_words)), dtype=np.float32)
        if held := [position for position, own in enumerate(rows) if own]:
            distinct, order = np.unique(list(chain.from_iterable(rows)), return_inverse=True)
            likeness = cosines(self.vectors[distinct, None].astype(np.float32), query_words)[order]
            nearest[held] = np.maximum.reduceat(likeness, np.cumsum([0, *(len(rows[one]) for one in held[:-1])]))
        return nearest.clip(min=0)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}


class Meaning:
    """Compares a query with the passages that have been embedded so far."""

    def __init__(self, size: int, blocks: Iterable[VectorBlock] = (), words: WordVectors | None = None) -> None:
        """`size` counts all passages, embedded or not."""
        self.blocks, self.words = list(_joined(blocks)), words or WordVectors()
        self.embedded = np.zeros(size, dtype=bool)
        total = sum(block.passages.nbytes + block.sentences.nbytes for block in self.blocks)
        self._searched = []
        for block in self.blocks:
            self.embedded[block.rows] = True
            starts = np.cumsum(block.sentence_counts) - block.sentence_counts
            matrices = widened_if_small(block.passages, total), widened_if_small(block.sentences, total)
            self._searched.append((block.rows, starts, *matrices))
        self._word_vectors = widened_if_small(self.words.vectors, total)

    def keeping(self, keep: Mask, size: int) -> "Meaning":
        return Meaning(size, (block.keeping(keep) for block in self.blocks), self.words)

    def similarities(self, query: Vectors) -> Vectors:
        """For each passage, the mean of its own cosine and its best sentence's, or 0 until it is embedded.

        One relevant sentence is easily drowned in a passage's vector.
        """
        found = np.zeros(len(self.embedded), dtype=np.float32)
        for rows, starts, passages, own_sentences in self._searched:
            found[rows] = (cosines(passages, query) + np.maximum.reduceat(cosines(own_sentences, query), starts)) / 2
        return found

    def resemblance(self, row: int, other: int) -> float:
        """The cosine between two embedded passages."""
        pair = np.concatenate([block.passages[np.isin(block.rows, [row, other])] for block in self.blocks])
        return float(cosines(pair[:1], pair[-1] / np.linalg.norm(pair[-1]))[0])

    def near_words(self, word: Vectors) -> list[tuple[str, float]]:
        """The handbook's own words that mean nearly the same, with their cosines."""
        if not self.words.words:
            return []
        likeness = cosines(self._word_vectors, word)
        near = np.flatnonzero(likeness >= _NEAR)
        return [(self.words.words[i], float(likeness[i])) for i in near[np.argsort(-likeness[near])][:_NEAR_WORDS]]


def _joined(blocks: Iterable[VectorBlock]) -> Iterator[VectorBlock]:
    """Small blocks are joined as they come, so that a search has few to go through and no copy is large."""
    small: list[VectorBlock] = []
    for block in blocks:
        if len(block.rows) >= tuning.block_passages // 2:
            yield block
        elif len(block.rows):
            small.append(block)
        if sum(len(one.rows) for one in small) >= tuning.block_passages:
            yield _join(small)
            small = []
    if small:
        yield _join(small)


def _join(blocks: list[VectorBlock]) -> VectorBlock:
    return VectorBlock(
        np.concatenate([block.rows for block in blocks]),
        np.concatenate([block.passages for block in blocks]),
        np.concatenate([block.sentences for block in blocks]),
        np.concatenate([block.sentence_counts for block in blocks]),
    )
