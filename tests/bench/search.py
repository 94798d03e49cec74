"""Indexing time, memory and search speed for a handbook, then for ten different copies of it, also while they change.

Without --embed-all, the later copies borrow the first one's vectors. That leaves the model's time out of their
indexing, and changes nothing else.
"""

import re
import resource
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_domains.hr.examples import EXAMPLES
from deskmate_tools.handbook import Reader, Sources, StoredHandbook, Tags
from deskmate_tools.handbook.tables import SourceRow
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
        return self._real.embed(texts)

    def embed_for_index(self, texts):
        self.characters += sum(map(len, texts))
        start = time.perf_counter()
        known = {} if self._known is None else self._known
        keys = [re.sub(r"Copy[a-j]\b", "", text) for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        known.update(zip(new, self._real.embed_for_index(list(new.values())), strict=True))
        self.seconds += time.perf_counter() - start
        return np.array([known[key] for key in keys])


def made_different(document, tag):
    """Identical text is embedded once, so every title and sentence of a copy gets a word of its own."""
    passages = [
        p.model_copy(update={"title": f"{tag} {p.title}", "text": "\n".join(f"{tag} {s}" for s in sentences(p.text))})
        for p in document.passages
    ]
    return replace(document, passages=passages, file_digest=tag + document.file_digest)


def copy_of(changes, tag):
    documents = [made_different(document, tag) for document in changes.documents]
    return replace(changes, source=SourceRow(name=tag), documents=documents)


def median_ms(function, queries):
    times = []
    for query in queries:
        start = time.perf_counter()
        function(query)
        times.append(time.perf_counter() - start)
    return round(1000 * statistics.median(times), 1)


def search_figures(engine, embedder):
    start = time.perf_counter()
    handbook = StoredHandbook(engine, embedder)
    index = handbook.index()
    return handbook, {
        "load_s": round(time.perf_counter() - start, 1),
        "passages": len(index.passages),
        "first_search_ms": median_ms(index.search, EXAMPLES),
        "warm_search_ms": median_ms(index.search, EXAMPLES * 3),
        "embed_query_ms": median_ms(lambda query: embedder.embed([query]), EXAMPLES * 3),
    }


def during(handbook, change, is_seen):
    """Searches without a pause, as questions do, from before a change until two seconds after it shows."""
    times, stop = [], threading.Event()

    def keep_searching():
        for query in cycle(EXAMPLES):
            if stop.is_set():
                return
            start = time.perf_counter()
            handbook.index().search(query)
            times.append(time.perf_counter() - start)

    median = median_ms(lambda query: handbook.index().search(query), EXAMPLES * 2)
    with ThreadPoolExecutor(1) as pool:
        searching = pool.submit(keep_searching)
        try:
            start = time.perf_counter()
            change()
            at_once = is_seen(handbook.index())
            while not is_seen(handbook.index()):
                assert time.perf_counter() - start < 300, "The change never showed."
                time.sleep(0.05)
            seconds = time.perf_counter() - start
            time.sleep(2)
        finally:
            stop.set()
        searching.result()
    return {
        "seen_after_s": round(seconds, 2),
        "seen_by_next_search": at_once,
        "median_search_ms": median,
        "slowest_search_ms": round(1000 * max(times)),
        "slowest_over_median": round(1000 * max(times) / median, 1),
    }


def change_figures(handbook, sources, copy):
    """Each time includes reading the change, storing it and embedding it. `copy` is a whole handbook, ready to store."""

    def upload(text, **tags):
        return lambda: sources.apply(sources.preview_upload("kayaks.md", f"# Kayaks\n\n{text}".encode(), Tags(**tags)))

    def finds(word, reader=None):
        return lambda index: any(word in hit.passage.text for hit in index.search(f"{word} kayak", reader=reader))

    def page(colour):
        return "\n\n".join(f"Kayak {n} is {colour}, and is kept on rack {n} of the boathouse. " * 5 for n in range(15))

    changes = {
        "add a page": (upload(page("vermilion")), finds("vermilion")),
        "edit a page": (upload(page("turquoise")), finds("turquoise")),
        "restrict it": (upload(page("turquoise"), user_group="SCREW"), lambda index: not finds("turquoise")(index)),
        "remove it": (
            lambda: sources.remove("kayaks.md"),
            lambda index: not finds("turquoise", Reader(frozenset({"SCREW"})))(index),
        ),
        "remove a tenth": (lambda: sources.remove(TAGS[-1]), lambda index: not finds(TAGS[-1])(index)),
        "add a tenth": (lambda: sources.apply(copy), finds(TAGS[-1])),
    }
    for name, (change, is_seen) in changes.items():
        yield {"change": name} | during(handbook, change, is_seen)


def own_peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def write_rules(edition):
    """Long enough to be embedded in bulk."""
    rules = (f"Rule {edition}.{n} says that locker {n} is emptied on Fridays. " for n in range(600))
    SYNCED.mkdir(exist_ok=True)
    (SYNCED / "lockers.md").write_text("# Lockers\n\n" + "".join(rules))


async def serving_figures(stand_ins, sources):
    """A real bot's memory while it answers. Between rounds, it embeds a changed document and swaps the index."""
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
        start = time.perf_counter()
        read = sources.preview(options.handbook)
        reading = time.perf_counter() - start
        for tag in TAGS:
            start = time.perf_counter()
            sources.apply(copy_of(read, tag))
            seconds += reading + time.perf_counter() - start
            if tag in (TAGS[0], TAGS[-1]):
                handbook, figures = search_figures(engine, stand_ins.embedder)
                yield {
                    "model_s": round(metered.seconds),
                    "other_indexing_s": round(seconds - metered.seconds, 1),
                    "characters_embedded": metered.characters,
                    **figures,
                    "peak_mb": own_peak_mb(),
                }
        for figures in change_figures(handbook, sources, copy_of(read, TAGS[-1])):
            yield figures | {"peak_mb": own_peak_mb()}
        yield await serving_figures(stand_ins, sources)
