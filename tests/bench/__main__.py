"""The benchmarks. Each prints one JSON object a line.

python -m tests.bench --handbook FOLDER [--postgres BIN] [NAME ...]
"""

import argparse
import asyncio
import importlib
import json
import subprocess
import sys
from pathlib import Path

NAMES = "answers cpu startup burst throughput memory storm review search workbooks erase".split()

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"Any of {', '.join(NAMES)}. By default, all.")
parser.add_argument("--handbook", type=lambda path: Path(path).resolve(), help="For answers and search.")
parser.add_argument("--postgres", metavar="BIN", help="PostgreSQL's programs, for throughput and storm.")
parser.add_argument("--baseline", metavar="PYTHON", help="For startup: the full path of another version's Python.")
parser.add_argument("--scale", type=float, default=1, help="Shrinks memory, storm and review, for a quick look.")
parser.add_argument("--embed-all", action="store_true", help="In search, run the model on all ten copies.")
options = parser.parse_args()
names = options.names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"there is no benchmark {unknown.pop()}")
if {"answers", "search"} & set(names) and not options.handbook:
    parser.error("answers and search need --handbook")


async def report(name):
    async for figures in importlib.import_module(f"tests.bench.{name}").run(options):
        print(json.dumps({"benchmark": name} | figures), flush=True)


if len(names) == 1:
    asyncio.run(report(names[0]))
else:  # A process each, so that none inherits another's memory.
    flags = [argument for argument in sys.argv[1:] if argument not in NAMES]
    sys.exit(max(subprocess.run([sys.executable, "-m", "tests.bench", name, *flags]).returncode for name in names))
