"""The fault test at full size: 1,000 messages and 20 kills. With PostgreSQL, on two replicas and with restarts."""

from contextlib import nullcontext

from tests import storm
from tests.bench.rig import rig
from tests.standins.postgres import Postgres


async def run(options):
    with Postgres(options.postgres) if options.postgres else nullcontext() as postgres:
        database = {"database_url": postgres.new_database()} if postgres else {}
        with rig(**storm.SETTINGS, **database, limits__user_cost=100) as own:
            shared = {"replicas": 2, "restart_database": postgres.restart} if postgres else {}
            weather = storm.Storm(own.slack, own.people, own.model, seed=1, stderr=own.log, **shared)
            yield await weather.run(int(1000 * options.scale), int(20 * options.scale))
