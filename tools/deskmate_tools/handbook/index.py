"""Ranks passages by their words (BM25) and their meaning (embeddings), in memory."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import bm25s
import numpy as np
from numpy.typing import NDArray

from deskmate_tools.embedding import Embedder, Vectors
from deskmate_tools.handbook.meaning import Meaning, Texts
from deskmate_tools.handbook.packing import Packed, pack
from deskmate_tools.handbook.passage import Passage, Reader
from deskmate_tools.text import content_words, keywords, proper_names, stem

_MEANING_WEIGHT = 0.65
_SYNONYM_WEIGHT = 0.7
_MOST_EXPANDED = 16
_CODE_BONUS = 0.3
_RARE = 0.005
"""The share of passages that may hold a code or an acronym for it to count as one."""
_MISSPELT = 0.85
_EVERYWHERE, _FEWEST_MENTIONS = 0.2, 10
_RELATED = 0.25
"""Below this cosine, a passage that shares no word with the query is no match at all."""


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    """From 0 to 1, relative to the other passages: it ranks, but does not say that the passage answers."""
    similarity: float
    """A cosine between query and passage; 0 when searching by keywords only."""


class Index:
    def __init__(
        self,
        passages: Sequence[Passage],
        embedder: Embedder | None,
        embed_texts: Callable[[Sequence[str]], Vectors | Packed] | None = None,
    ) -> None:
        """`embed_texts` stands in for the embedder where vectors are already stored."""
        self.passages = passages
        self._embedder = embedder
        texts = Texts(passages)
        self._meaning, spellings = None, texts.words
        if embedder and passages:
            self._meaning = Meaning(texts, pack((embed_texts or embedder.embed)(texts.all())))
        del texts  # The keywords can then reuse its memory.
        self._tags = list(dict.fromkeys((passage.group, passage.country) for passage in passages))
        self._tagged = np.array([self._tags.index((p.group, p.country)) for p in passages], dtype=int)
        self.groups = frozenset(group for group, _ in self._tags if group)
        self.countries = frozenset(country for _, country in self._tags if country)
        words = [keywords(passage.full_text) for passage in passages]
        self._vocabulary = frozenset(word for passage in words for word in passage)
        # Caches of methods would make a cycle, which keeps a replaced index in memory.
        self._synonyms = lru_cache(maxsize=20_000)(partial(_find_synonyms, embedder, self._meaning))
        self._spelling = lru_cache(maxsize=20_000)(partial(_correct, self._vocabulary, spellings))
        self.own_name = _own_name(passages)
        self._bm25 = bm25s.BM25()
        if self._vocabulary:
            self._bm25.index(words, show_progress=False)

    def search(self, query: str, limit: int = 10, reader: Reader | None = None) -> list[Hit]:
        """Only among the passages that the reader may see. By default, those that are not restricted."""
        allowed = np.array([(reader or Reader()).may_read(*tags) for tags in self._tags], dtype=bool)[self._tagged]
        if not allowed.any() or not query.strip():
            return []
        query = re.sub(r"\b[a-z]{6,}\b", lambda word: self._spelling(word[0]), query, count=_MOST_EXPANDED)
        exact, by_words = self._word_scores(query)
        scores, by_meaning = _scaled(by_words * allowed), np.zeros_like(by_words)
        if self._embedder and self._meaning:
            by_meaning = self._meaning.similarities(self._embedder.embed([query])[0]) * allowed
            scores = (1 - _MEANING_WEIGHT) * scores + _MEANING_WEIGHT * _scaled(by_meaning)
        if (coded := self._holding_codes(query) & allowed).any():
            scores = (1 - _CODE_BONUS) * scores + _CODE_BONUS * coded
        matches = np.flatnonzero(allowed & (exact | (by_meaning >= _RELATED)))
        best = matches[np.argsort(-scores[matches], kind="stable")[:limit]]
        return [Hit(self.passages[i], float(scores[i]), float(by_meaning[i])) for i in best]

    def _word_scores(self, query: str) -> tuple[NDArray[np.bool], Vectors]:
        """Which passages hold a word of the query, and BM25 in which a synonym counts for a little less."""
        spellings = {stem(word): word for word in content_words(query)[:_MOST_EXPANDED] if word.isalpha()}
        total = np.zeros(len(self.passages), dtype=np.float32)
        exact = np.zeros(len(self.passages), dtype=bool)
        for term in dict.fromkeys(keywords(query)):
            scores = self._bm25.get_scores([term]) if term in self._vocabulary else np.zeros_like(total)
            exact |= scores > 0
            for synonym, cosine in self._synonyms(spellings[term]) if term in spellings else ():
                scores = np.maximum(scores, _SYNONYM_WEIGHT * cosine * self._bm25.get_scores([synonym]))
            total += scores
        return exact, total

    def _holding_codes(self, query: str) -> NDArray[np.bool]:
        """A code or an acronym means nothing to the embedding model, whose vote would bury its exact match."""
        codes = re.findall(r"\b(?:[A-Z]{2,6}|[A-Za-z]+-?\d+[A-Za-z]?|\d{3,}[A-Za-z]?)\b", query)[:_MOST_EXPANDED]
        found = np.zeros(len(self.passages), dtype=bool)
        for term in {term for code in codes for term in keywords(code)[-1:]} & self._vocabulary:
            holders = self._bm25.get_scores([term]) > 0
            if holders.sum() <= max(3, _RARE * len(self.passages)):
                found |= holders
        return found


def _correct(vocabulary: frozenset[str], spellings: Sequence[str], word: str) -> str:
    """The handbook's own spelling of a word that it lacks, if two letters are swapped or one is wrong."""
    if stem(word) in vocabulary:
        return word
    alike = (known for known in spellings if known[0] == word[0] and abs(len(known) - len(word)) <= 1)
    return next(iter(difflib.get_close_matches(word, list(alike), n=1, cutoff=_MISSPELT)), word)


def _find_synonyms(embedder: Embedder | None, meaning: Meaning | None, word: str) -> list[tuple[str, float]]:
    if not (embedder and meaning):
        return []
    near = meaning.near_words(embedder.embed([word])[0])
    return [(stem(other), cosine) for other, cosine in near if stem(other) != stem(word)]


def _own_name(passages: Sequence[Passage]) -> str | None:
    """The employer's, presumably: the commonest name, if it is all over the handbook."""
    mentions = Counter(name for passage in passages for name in dict.fromkeys(proper_names(passage.text)))
    least = max(_FEWEST_MENTIONS, _EVERYWHERE * len(passages))
    return next((name for name, times in mentions.most_common(1) if times >= least), None)


def _scaled(scores: Vectors) -> Vectors:
    lowest = min(float(scores.min()), 0.0)
    return (scores - lowest) / (float(scores.max()) - lowest or 1.0)
