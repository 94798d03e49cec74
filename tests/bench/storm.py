"""The fault test at full size: 5,000 messages, 50 kills and three outages.

With PostgreSQL it runs on two replicas, with restarts of the database.
"""

from contextlib import nullcontext

from tests import storm
from tests.bench.rig import rig
from tests.standins.postgres import Postgres

OUTAGE_SECONDS = {"full disk": 20, "Slack down": 60, "held write lock": 70}


async def run(options):
    with Postgres(options.postgres) if options.postgres else nullcontext() as postgres:
        database = {"database_url": postgres.new_database()} if postgres else {}
        with rig(**storm.SETTINGS, **database, limits__user_cost=1000) as own:
            shared = {"replicas": 2, "restart_database": postgres.restart} if postgres else {}
            weather = storm.Storm(
                own.slack,
                own.people,
                own.model,
                seed=1,
                stderr=own.log,
                outage_seconds=OUTAGE_SECONDS,
                hung_posts=0.01,
                **shared,
            )
            yield await weather.run(int(5000 * options.scale), max(len(OUTAGE_SECONDS), int(50 * options.scale)))
