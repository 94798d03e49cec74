"""200 people each start a thread at about the same moment, in 20 channels, on a model that takes 2 s a call."""

import asyncio
import time

from tests.bench.rig import answers, percentile, resident_mb, rig
from tests.processes import serve
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.people import AT_BOT, until

THREADS = 200
CASES = [(False, 0), (False, 5), (True, 0)]
"""Whether Slack limits the calls, and over how many seconds the messages come."""
PER_MINUTE = {"chat.update": 50, "chat.delete": 50, "conversations.info": 50, "conversations.replies": 50}


class SlackLimits:
    """Slack's documented rates. A minute's allowance may be used at once, but only three posts to one channel."""

    def __init__(self):
        self._buckets = {}

    def __call__(self, method, arguments):
        rate = PER_MINUTE.get(method, 100)
        key, rate, most = (arguments["channel"], 60, 3) if method == "chat.postMessage" else (method, rate, rate)
        left, then = self._buckets.get(key, (most, time.monotonic()))
        left = min(most, left + (time.monotonic() - then) * rate / 60)
        self._buckets[key] = left - (left >= 1), time.monotonic()
        return None if left >= 1 else 429


async def run(_options):
    for limited, spread in CASES:
        yield await burst(limited, spread)


async def burst(limited, spread):
    with rig() as stand_ins, serve(stderr=stand_ins.log) as process:
        slack, people, model = stand_ins.slack, stand_ins.people, stand_ins.model
        model.script(then=LEAVE_ANSWER)
        await until(lambda: slack.connected)
        await people.answered(await people.say(f"{AT_BOT} {LEAVE}"))
        slack.messages.clear()
        model.delay, slack.chaos, slack.patience = 2, SlackLimits() if limited else None, 60

        async def acknowledged(event, delay):
            await asyncio.sleep(delay)
            sent = time.monotonic()
            assert await people.deliver(event) is not None
            return time.monotonic() - sent

        events = [people.event(f"{AT_BOT} {LEAVE}", user=f"U{n}", channel=f"C{n % 20}") for n in range(THREADS)]
        start = time.monotonic()
        # Slack sends a mention twice.
        waits = await asyncio.gather(
            *(
                acknowledged(e | {"type": kind}, spread * n / THREADS)
                for n, e in enumerate(events)
                for kind in ("message", "app_mention")
            )
        )
        await until(lambda: sum("files" in message for message in slack.messages) == THREADS, seconds=600)
        times = [message["at"] - start for message in answers(slack)]
        return {
            "slack_limits": limited,
            "sent_over_s": spread,
            "answers": len(times),
            "ack_p99_s": round(percentile(waits, 0.99), 2),
            "median_answer_s": round(percentile(times, 0.5), 1),
            "last_answer_s": round(max(times), 1),
            "last_log_s": round(time.monotonic() - start, 1),
            "progress_messages": sum("Working" in call["text"] for call in slack.calls_of("chat.postMessage")) - 1,
            "resident_mb": resident_mb(process),
        }
