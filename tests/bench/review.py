"""The review pages with 10,000 and with 100,000 runs, taking turns, and the memory that an export takes."""

import statistics
import sys
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import PIPE, Popen

import httpx
from sqlalchemy import event

from deskmate.settings import Settings
from deskmate.store.database import open_database
from deskmate.store.runs import RunStore
from tests.bench.rig import resident_mb, rig
from tests.history import busy_months
from tests.processes import kill

TRIES = 15


def fill(home, runs):
    with open_database(Settings(home=home)) as engine:
        engine.dispose()
        event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=OFF"))
        store = RunStore(engine)
        for record in busy_months(runs):
            store.save(record)


def site(stack, runs):
    fill(home := Path(f"home{runs}").absolute(), runs)
    command = ["env", f"DESKMATE_HOME={home}", sys.executable, "-m", "deskmate", "review", "--serve"]
    stack.callback(kill, process := Popen(command, stdout=PIPE, text=True))
    link = process.stdout.readline().strip()
    browser = stack.enter_context(httpx.Client(base_url=link.partition("/sign-in")[0], timeout=600))
    browser.get(link)
    return process, browser


def timed(browser, path):
    start = time.perf_counter()
    browser.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def export(process, browser):
    sizes, received = [resident_mb(process)], 0
    with browser.stream("GET", "/export.json") as response:
        for piece in response.raise_for_status().iter_bytes(1 << 20):
            received += len(piece)
            sizes.append(resident_mb(process))
    return {"export_mb": received >> 20, "resident_mb_before": sizes[0], "resident_mb_peak": max(sizes)}


async def run(options):
    with rig(), ExitStack() as stack:
        sites = {runs: site(stack, runs) for runs in (int(10_000 * options.scale), int(100_000 * options.scale))}
        deep = f"{datetime.now(UTC) - timedelta(days=80):%Y-%m-%dT%H:%M:%SZ}"
        for name, path in {
            "list": "/",
            "list, far back": f"/?before={deep}",
            "list of threads": "/?show=threads",
            "list, filtered": "/?domain=travel&status=quoted",
            "list of those that need a look": "/?show=attention",
            "search for a common word": "/?q=leave",
            "search for a word in no run": "/?q=zebra",
            "search for a phrase in no run": '/?q="leave annual"',
            "list of threads, filtered": "/?show=threads&status=stopped",
            "search of threads": "/?show=threads&q=leave",
            "list by person": "/?person=okafor",
            "overview": "/overview",
            "thread": f"/runs/{500:016x}",
            "charts": "/charts?days=90",
        }.items():
            tries = [[timed(browser, path) for _, browser in sites.values()] for _ in range(TRIES)]
            medians = (round(statistics.median(column), 1) for column in zip(*tries, strict=True))
            yield {"page": name, "median_ms": dict(zip(sites, medians, strict=True))}
        for runs, served in sites.items():
            yield {"runs": runs} | export(*served)
