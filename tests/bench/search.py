"""Indexing time, memory and search speed for a handbook, and then for ten different copies of it.

Without --embed-all, the later copies borrow the first one's vectors. That leaves the model's time out of their
indexing, and changes nothing else.
"""

import re
import resource
import statistics
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_domains.hr.examples import EXAMPLES
from deskmate_tools.handbook import Sources, StoredHandbook
from deskmate_tools.text import sentences
from tests.bench.rig import peak_mb, resident_mb, rig
from tests.bench.throughput import keep_busy
from tests.processes import serve
from tests.standins.people import until

TAGS = [f"Copy{letter}" for letter in "abcdefghij"]
SYNCED, CHANGES = Path("synced"), 8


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


def write_rules(edition):
    """Long enough to be embedded in bulk."""
    rules = (f"Rule {edition}.{n} says that locker {n} is emptied on Fridays. " for n in range(600))
    SYNCED.mkdir(exist_ok=True)
    (SYNCED / "lockers.md").write_text("# Lockers\n\n" + "".join(rules))


async def serving_figures(stand_ins, sources):
    """A real bot's memory while it answers. Between rounds, it embeds a changed document and loads the index again."""
    write_rules(0)
    sources.apply(sources.preview(SYNCED))
    stand_ins.model.route_to = "hr"
    stand_ins.model.script(then="Everyone gets annual leave every year [1].")
    sizes, log = [], Path(stand_ins.log.name)
    with serve(sample=False, stderr=stand_ins.log) as process:
        await until(lambda: stand_ins.slack.connected)
        for edition in range(CHANGES + 1):
            write_rules(edition)
            await until(lambda edition=edition: log.read_text().count("1 changed") == edition, 300)
            await keep_busy(stand_ins, 32)
            sizes.append(resident_mb(process))
        return {"serving_mb_after_each_change": sizes, "peak_mb": peak_mb(process)}


async def run(options):
    with rig(sync_minutes=0.1, messages_per_minute=1000) as stand_ins, open_database(load_settings()) as engine:
        metered, seconds = Metered(stand_ins.embedder, not options.embed_all), 0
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
                yield indexing | search_figures(engine, stand_ins.embedder)
        yield await serving_figures(stand_ins, sources)
