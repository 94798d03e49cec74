"""The handbook as its readers see it: searched and read only where each of them may."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, takewhile, zip_longest

import numpy as np

from deskmate_tools.embedding import Embedder, Vectors
from deskmate_tools.handbook.corpus import Corpus, DocumentKey
from deskmate_tools.handbook.keywords import Mask
from deskmate_tools.handbook.languages import languages_of
from deskmate_tools.handbook.passage import TRAIL, Audience, Passage, Reader
from deskmate_tools.handbook.ranking import Ranker

_SAMPLED = 20


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    """From 0 to 1, relative to the other passages: it ranks, but does not say that the passage answers."""
    similarity: float
    """A cosine between query and passage; 0 when searching by keywords only."""


@dataclass(frozen=True)
class LocalDocument:
    """One that is for a single country."""

    passages: Sequence[Passage]

    @cached_property
    def language(self) -> str | None:
        return next(iter(languages_of(one.text for one in self.passages[:: len(self.passages) // _SAMPLED + 1])), None)

    @cached_property
    def subjects(self) -> list[str]:
        """Its headings, the highest first."""
        trails = [one.section.split(TRAIL) for one in self.passages]
        return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*trails)))))

    @cached_property
    def length(self) -> int:
        return sum(len(one.full_text) for one in self.passages)


class Index:
    def __init__(
        self,
        passages: Sequence[Passage] | Corpus,
        embedder: Embedder | None,
        embed_texts: Callable[[Sequence[str]], Vectors] | None = None,
        *,
        audiences: Mapping[DocumentKey, Audience] | None = None,
    ) -> None:
        """A document that is missing from `audiences` is withheld. Without them, the passages' own tags count.

        `embed_texts` stands in for the embedder where vectors are already stored.
        """
        embed = (embed_texts or embedder.embed) if embedder else None
        corpus = passages if isinstance(passages, Corpus) else Corpus.of(passages, embed)
        if audiences is None:
            firsts = {key: corpus.passages[rows.start] for key, rows in corpus.rows.items()}
            audiences = {key: Audience(first.group, first.country) for key, first in firsts.items()}
        self._corpus, self._ranker = corpus, Ranker(corpus, embedder)
        self._shown = {key: audiences[key] for key in corpus.rows if key in audiences}
        numbers: dict[Audience | None, int] = {}
        per_document = [numbers.setdefault(audiences.get(key), len(numbers)) for key in corpus.rows]
        self._audiences = list(numbers)
        self._audience_of = np.repeat(np.array(per_document, dtype=int), list(map(len, corpus.rows.values())))
        self.groups = frozenset(one.group for one in self._audiences if one and one.group)
        self.countries = frozenset(one.country for one in self._audiences if one and one.country)

    @cached_property
    def passages(self) -> Sequence[Passage]:
        """All that anyone may read, by source and document."""
        return [self._shown[key].show(one) for key in sorted(self._shown) for one in self._corpus.passages_of(key)]

    @cached_property
    def languages(self) -> tuple[str, ...]:
        """The ISO codes of those that the handbook is in, commonest first."""
        return self._corpus.languages

    @property
    def own_name(self) -> str | None:
        return self._corpus.own_name

    def local_documents(self, reader: Reader) -> list[LocalDocument]:
        """Those of the reader's country, or of every country when theirs is not known."""
        return [one for one in self._local if reader.may_read(one.passages[0].group, one.passages[0].country)]

    @cached_property
    def _local(self) -> list[LocalDocument]:
        tagged = sorted(key for key, audience in self._shown.items() if audience.country and self._corpus.rows[key])
        return [LocalDocument(list(map(self._shown[key].show, self._corpus.passages_of(key)))) for key in tagged]

    def search(
        self, query: str, limit: int = 10, reader: Reader | None = None, *, only_local: bool = False
    ) -> list[Hit]:
        """Only among the passages that the reader may see. By default, those that are not restricted."""
        reader = reader or Reader()
        allowed = self._where([bool(one and reader.may_read(one.group, one.country)) for one in self._audiences])
        local = self._where([bool(one and reader.country and one.country == reader.country) for one in self._audiences])
        allowed = allowed & local if only_local else allowed
        if not allowed.any() or not query.strip():
            return []
        matches = self._ranker.rank(query, limit, allowed, local)
        return [Hit(self._passage(match.row), match.score, match.similarity) for match in matches]

    def section(self, passage: Passage, reader: Reader | None = None) -> list[Passage]:
        """The passage's whole section and its subsections, in order. Empty if it is gone or not for this reader."""

        def belongs(other: Passage) -> bool:
            return f"{other.section}{TRAIL}".startswith(f"{passage.section}{TRAIL}")

        if not (reader or Reader()).may_read(passage.group, passage.country) or not (whole := self._document(passage)):
            return []
        at = whole.index(passage)
        before = list(takewhile(belongs, reversed(whole[:at])))
        return [*reversed(before), *takewhile(belongs, whole[at:])]

    def at(self, path: str, sources: Collection[str] = ()) -> list[Passage]:
        """The passages of each document with this path, whoever they are for. With `sources`, only in those."""
        keys = [key for key in self._shown if key.path == path and (key.source in sources or not sources)]
        return [self._shown[key].show(one) for key in keys for one in self._corpus.passages_of(key)]

    def __contains__(self, passage: Passage) -> bool:
        """Whether it still stands as it is, for the same people."""
        return bool(self._document(passage))

    def _document(self, passage: Passage) -> list[Passage]:
        for key, audience in self._shown.items():
            if key.path == passage.document:
                document = [audience.show(one) for one in self._corpus.passages_of(key)]
                if passage in document:
                    return document
        return []

    def _where(self, by_audience: list[bool]) -> Mask:
        return np.asarray(np.array(by_audience, dtype=bool)[self._audience_of], dtype=bool)

    def _passage(self, row: int) -> Passage:
        return (self._audiences[self._audience_of[row]] or Audience()).show(self._corpus.passages[row])
