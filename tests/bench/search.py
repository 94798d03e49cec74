"""Indexing time, memory and search speed for a handbook, and then for ten different copies of it.

Without --embed-all, the later copies borrow the first one's vectors. That leaves the model's time out of their
indexing, and changes nothing else.
"""

import re
import resource
import statistics
import tempfile
import time
from dataclasses import replace

import numpy as np

from deskmate.app import configured_embedder
from deskmate.settings import Settings
from deskmate.store.database import open_database
from deskmate_domains.hr.examples import EXAMPLES
from deskmate_tools.handbook import Sources, StoredHandbook
from deskmate_tools.text import sentences

TAGS = [f"Copy{letter}" for letter in "abcdefghij"]


class Metered:
    """Counts what indexing asks the model for, and how long the model takes."""

    def __init__(self, embedder, reuse):
        self.name, self.dimensions, self._real = embedder.name, embedder.dimensions, embedder
        self._known = {} if reuse else None
        self.characters = self.seconds = 0

    def embed(self, texts):
        self.characters += sum(map(len, texts))
        start = time.perf_counter()
        known = {} if self._known is None else self._known
        keys = [re.sub(r"Copy[a-j]\b", "", text) for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        known.update(zip(new, self._real.embed(list(new.values())), strict=True))
        self.seconds += time.perf_counter() - start
        return np.array([known[key] for key in keys])


def made_different(document, tag):
    """Identical text is embedded once, so every title and sentence of a copy gets a word of its own."""
    passages = [
        p.model_copy(update={"title": f"{tag} {p.title}", "text": "\n".join(f"{tag} {s}" for s in sentences(p.text))})
        for p in document.passages
    ]
    return replace(document, passages=passages)


def median_ms(function, queries):
    times = []
    for query in queries:
        start = time.perf_counter()
        function(query)
        times.append(time.perf_counter() - start)
    return round(1000 * statistics.median(times), 1)


def search_figures(engine, embedder):
    start = time.perf_counter()
    index = StoredHandbook(engine, embedder).index()
    return {
        "passages": len(index.passages),
        "load_s": round(time.perf_counter() - start, 1),
        "first_search_ms": median_ms(index.search, EXAMPLES),
        "warm_search_ms": median_ms(index.search, EXAMPLES * 3),
        "embed_query_ms": median_ms(lambda query: embedder.embed([query]), EXAMPLES * 3),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


async def run(options):
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=home, database_url=None)
        embedder = configured_embedder(settings)
        metered, seconds = Metered(embedder, not options.embed_all), 0
        with open_database(settings) as engine:
            sources = Sources(engine, metered)
            for tag in TAGS:
                start = time.perf_counter()
                changes = sources.preview(options.handbook)
                changes.source.name, changes.source.location = tag, None
                changes.documents = [made_different(document, tag) for document in changes.documents]
                sources.apply(changes)
                seconds += time.perf_counter() - start
                if tag in (TAGS[0], TAGS[-1]):
                    indexing = {
                        "model_s": round(metered.seconds),
                        "other_indexing_s": round(seconds - metered.seconds, 1),
                        "characters_embedded": metered.characters,
                    }
                    yield indexing | search_figures(engine, embedder)
