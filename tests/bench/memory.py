"""One process's resident memory over 5,000 runs."""

from tests.bench.rig import resident_mb, rig
from tests.bench.throughput import keep_busy
from tests.processes import serve
from tests.scripts import LEAVE_ANSWER
from tests.standins.people import until


async def run(options):
    batch, sizes = int(250 * options.scale), []
    with rig(messages_per_minute=1000) as stand_ins, serve(stderr=stand_ins.log) as process:
        stand_ins.model.script(then=LEAVE_ANSWER)
        await until(lambda: stand_ins.slack.connected)
        for _ in range(20):
            await keep_busy(stand_ins, batch)
            sizes.append(resident_mb(process))
    yield {"runs": 20 * batch, f"resident_mb_every_{batch}": sizes}
