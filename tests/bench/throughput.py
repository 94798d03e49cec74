"""Handbook answers a second from Slack event to log, on an instant model, with one replica and with two."""

import asyncio
import os
import time
from contextlib import ExitStack

from tests.bench.rig import cpu_seconds, rig
from tests.processes import serve
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.people import AT_BOT, until
from tests.standins.postgres import Postgres

RUNS, AT_ONCE = 150, 16


async def keep_busy(stand_ins, runs):
    """Afterwards the stand-ins have forgotten it all, so that they do not slow down."""
    slack, numbers = stand_ins.slack, iter(range(runs))

    async def person():
        for number in numbers:
            event = stand_ins.people.event(f"{AT_BOT} {LEAVE}", user=f"U{number % 200}", channel=f"C{number % 20}")
            while await stand_ins.people.deliver(event) is None:
                pass
            while not any("files" in message for message in slack.thread(event["ts"])):
                await asyncio.sleep(0.1)

    await asyncio.gather(*(person() for _ in range(AT_ONCE)))
    for kept in (slack.messages, slack.calls, stand_ins.model.requests):
        kept.clear()


async def run(options):
    yield await measure("SQLite", 1)
    if options.postgres:
        with Postgres(options.postgres) as postgres:
            for replicas in (1, 2, 2, 1):
                yield await measure("PostgreSQL", replicas, database_url=postgres.new_database())


async def measure(database, replicas, **settings):
    with rig(**settings) as stand_ins, ExitStack() as stack:
        stand_ins.model.script(then=LEAVE_ANSWER)
        servers = [stack.enter_context(serve(stderr=stand_ins.log)) for _ in range(replicas)]
        await until(lambda: stand_ins.slack.connections == replicas)
        await keep_busy(stand_ins, AT_ONCE)
        start, cpu, own = time.monotonic(), sum(map(cpu_seconds, servers)), time.process_time()
        await keep_busy(stand_ins, RUNS)
        seconds = time.monotonic() - start
        return {
            "database": database,
            "replicas": replicas,
            "runs_a_second": round(RUNS / seconds, 1),
            "bot_cpu_ms_a_run": round(1000 * (sum(map(cpu_seconds, servers)) - cpu) / RUNS),
            "stand_ins_cpu_ms_a_run": round(1000 * (time.process_time() - own) / RUNS),
            "cores": os.cpu_count(),
        }
