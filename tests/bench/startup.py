"""CPU for a warm `deskmate ask` on the sample company, beside another installed version."""

import os
import random
import resource
import statistics
import subprocess
import sys
from pathlib import Path

from tests.bench.rig import rig
from tests.scripts import LEAVE

WARM_UP, RUNS = 2, 10


def ask(python, home):
    """In direct mode, as the README's first command asks."""
    variables = {name: value for name, value in os.environ.items() if name != "DESKMATE_MODEL"}
    variables |= {
        "DESKMATE_HOME": str(Path(home).absolute()),
        "PYTHONPATH": os.environ["PYTHONPATH"].split(os.pathsep)[0],
    }
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([python, "-m", "deskmate", "ask", LEAVE], env=variables, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


async def run(options):
    pythons = {"this": sys.executable} | ({"baseline": options.baseline} if options.baseline else {})
    times, chance = {name: [] for name in pythons}, random.Random(1)
    with rig():
        for _ in range(WARM_UP + RUNS):
            for name in chance.sample(list(pythons), len(pythons)):
                times[name].append(ask(pythons[name], name))
    medians = {name: statistics.median(own[WARM_UP:]) for name, own in times.items()}
    for name, median in medians.items():
        ratio = {"of_baseline": round(median / medians["baseline"], 2)} if options.baseline else {}
        yield {"version": name, "cpu_s": round(median, 2)} | ratio
