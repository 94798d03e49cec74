"""Indexing time, memory and search speed for a handbook, and for copies of it made different.

    python -m tests.bench.search FOLDER [COPIES]

It prints one JSON object. Each size needs its own process, so that peak memory is its own.
"""

import json
import resource
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from deskmate.app import configured_embedder
from deskmate.settings import Settings
from deskmate.store.database import open_database
from deskmate_domains.hr.examples import EXAMPLES
from deskmate_tools.handbook import Sources, StoredHandbook
from deskmate_tools.text import sentences

TAGS = "alpha bravo charlie delta echo foxtrot golf hotel india juliet".split()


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
    return round(1000 * statistics.median(times), 2)


def main(folder, copies=1):
    with (
        tempfile.TemporaryDirectory() as home,
        open_database(settings := Settings(home=home, database_url=None)) as engine,
    ):
        embedder = configured_embedder(settings)
        sources = Sources(engine, embedder)
        start, start_cpu = time.perf_counter(), time.process_time()
        for tag in TAGS[: int(copies)]:
            changes = sources.preview(Path(folder))
            changes.source.name, changes.source.location = tag, None
            changes.documents = [made_different(document, tag) for document in changes.documents]
            sources.apply(changes)
        indexed, indexed_cpu = time.perf_counter(), time.process_time()
        index = StoredHandbook(engine, embedder).index()
        figures = {
            "passages": len(index.passages),
            "index_s": round(indexed - start),
            "index_cpu_s": round(indexed_cpu - start_cpu),
            "load_s": round(time.perf_counter() - indexed, 1),
            "first_search_ms": median_ms(index.search, EXAMPLES),
            "warm_search_ms": median_ms(index.search, EXAMPLES * 3),
            "embed_query_ms": median_ms(lambda query: embedder.embed([query]), EXAMPLES * 3),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
