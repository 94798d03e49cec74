"""Short outages of each kind. The `storm` benchmark has them at full length."""

import asyncio
import os
import re
import threading
from collections import Counter
from pathlib import Path

import httpx
import pytest
from dbos import _queue as dbos_queue
from dbos._sys_db import SystemDatabase

from deskmate.errors import SetupError
from deskmate.server import serving
from deskmate.settings import load_settings
from deskmate.slack.connection import verify_slack
from deskmate.store.database import database_url
from deskmate.tuning import tuning
from tests import outages
from tests.scripts import LEAVE, LEAVE_ANSWER, PETS
from tests.standins.model import Reply, call
from tests.standins.people import AT_BOT, until
from tests.standins.slack import SIGNING_SECRET


@pytest.fixture(autouse=True)
def impatient(monkeypatch, configure):
    configure(channels__CGEN__domain="hr")
    for name, seconds in {
        "recovery_look": 0.2,
        "readiness_probe": 0.5,
        "readiness_fresh": 0,
        "database_pause": 0.1,
        "database_recent_failure": 0.3,
        "slack_longest_pause": 0.25,
        "early_ack": 0.3,
    }.items():
        monkeypatch.setattr(tuning, name, seconds)


@pytest.fixture
def on_sqlite():
    if (url := database_url(load_settings())).get_backend_name() != "sqlite":
        pytest.skip("it edits SQLite's file")
    return Path(url.database)


@pytest.fixture
def http_mode(slack_tokens, monkeypatch):
    monkeypatch.delenv("SLACK_APP_TOKEN")
    monkeypatch.setenv("SLACK_SIGNING_SECRET", SIGNING_SECRET)


async def readiness_becomes(bot, **parts):
    async with httpx.AsyncClient(base_url=bot.address) as http, asyncio.timeout(60):
        while (reply := await http.get("/readyz")).json() != {"database": True, "slack": True} | parts:
            await asyncio.sleep(0.05)
    assert reply.status_code == (503 if parts else 200)


async def oldest_unanswered(bot):
    async with httpx.AsyncClient(base_url=bot.address) as http:
        metrics = (await http.get("/metrics")).text
    return float(re.search(r"^deskmate_oldest_unanswered_seconds (.+)", metrics, re.MULTILINE)[1])


@pytest.mark.parametrize(
    "outage", [lambda: outages.full_disk(os.getpid()), outages.held_write_lock], ids=["full", "lock"]
)
async def test_runs_wait_for_the_database_and_are_paid_for_once(bot, people, model, outage):
    gate = threading.Event()
    model.script(then=lambda request: Reply(LEAVE_ANSWER(request), wait_for=gate))
    async with bot() as app:
        threads = [await people.say(f"{AT_BOT} {LEAVE}") for _ in range(3)]
        await until(lambda: len(model.requests) == 3)
        with outage():
            gate.set()
            await readiness_becomes(bot, database=False)
            assert await oldest_unanswered(bot) > 0
        await readiness_becomes(bot)
        await bot.idle()
        assert await oldest_unanswered(bot) == 0
        records = list(app.runs.newest())
    assert [len(people.texts(thread)) for thread in threads] == [1, 1, 1]
    assert [record.status for record in records] == ["answered"] * 3
    assert (len(model.requests), round(1e6 * sum(one.cost_usd for one in records))) == (3, model.billed_micros)


async def test_the_very_first_message_waits_for_slack(http_mode, bot, slack, people, model):
    model.script(LEAVE_ANSWER)
    async with bot():
        with outages.slack_down(slack):
            thread = await people.say(f"{AT_BOT} {LEAVE}")
            await readiness_becomes(bot, slack=False)
            assert await oldest_unanswered(bot) > 0
        await readiness_becomes(bot)
    assert (len(people.texts(thread)), len(people.logs(thread))) == (1, 1)


@pytest.mark.parametrize(
    ("owner", "step"), [(dbos_queue, "execute_dequeued_workflow"), (SystemDatabase, "update_workflow_outcome")]
)
async def test_work_that_the_queue_drops_is_swept_up(bot, people, model, monkeypatch, owner, step):
    """Every turn and delivery is dropped: before it begins, or when its ending is stored."""
    real, dropped = getattr(owner, step), Counter()

    def at_first_in_vain(first, work, *arguments, **named):
        dropped[work_id := work if isinstance(work, str) else work["workflow_uuid"]] += 1
        if dropped[work_id] <= 2:  # DBOS tries once more itself, to store the error.
            raise OSError("No space left on device")
        return real(first, work, *arguments, **named)

    monkeypatch.setattr(owner, step, at_first_in_vain)
    model.script(then=LEAVE_ANSWER)
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await people.say(LEAVE, thread=thread)
    assert (len(people.texts(thread)), len(people.logs(thread)), len(model.requests)) == (2, 2, 2)
    assert len(dropped) >= 6


async def test_a_message_is_acknowledged_while_sqlite_is_locked(on_sqlite, http_mode, bot, slack, people):
    def held():
        return list(Path(f"{on_sqlite}.held").iterdir())

    async with bot():
        with outages.held_write_lock():
            thread = await people.say(LEAVE, channel="DUANN")
            [file] = held()
            kept = file.read_text()
        await people.answered(thread)
        await until(lambda: not held())
    file.write_text(kept.replace(thread, cut_off := slack.next_ts()))  # As a crash would leave it.
    async with bot():
        await until(lambda: not held())
    assert (len(people.logs(thread)), len(people.logs(cut_off))) == (1, 1)


async def test_a_second_serve_on_sqlite_is_refused(on_sqlite, bot):
    async with bot() as app:
        with pytest.raises(SetupError, match="already running"):
            async with serving(app, await verify_slack(app.settings)):
                pass


async def test_half_an_emoji_is_harmless_wherever_slack_sends_it(http_mode, bot, slack, people):
    slack.users["UANN"] |= {"real_name": "Ann \ud83d", "profile": {"email": "ann\ud83d@example.com"}}
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LEAVE} \ud83d\0")
        await people.answered(thread)
        await people.press(people.last(thread), "👎 Not helpful")
        await until(lambda: slack.modals)
        fields = [block["block_id"] for block in slack.modals[-1]["blocks"] if block["type"] == "input"]
        assert await people.submit({fields[-1]: "Wrong \ud83d\0"}) is not None
        [record] = app.runs.newest()
    assert (record.status, record.goal[-1]) == ("quoted", "?")


async def test_a_thread_past_its_cap_is_refused_once(bot, slack, people, configure):
    configure(limits__thread_steps=1)
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        for user in ("UANN", "UANN", "UANN", "UBOB", "UBOB"):
            await people.say(f"{AT_BOT} {LEAVE}", thread=thread, user=user)
        await people.say(f"{AT_BOT} My boss is harassing me", thread=thread)
    assert ["reached its limit" in text for text in people.texts(thread)] == [False, True]
    assert len(people.logs(thread)) == 2
    reminded = {call["user"] for call in slack.calls_of("chat.postEphemeral") if "limit" in call["text"]}
    assert reminded == {"UANN", "UBOB"}
    assert any(message["channel"] == "DUANN" for message in slack.messages), "a personal report still gets its reply"


async def test_a_slow_job_does_not_pile_up(bot, run_job, monkeypatch):
    gate, begun = asyncio.Event(), []

    async def slow(_self):
        begun.append(True)
        await gate.wait()

    monkeypatch.setattr("deskmate.slack.features.choices.Choices.expire_approvals", slow)
    async with bot():
        job = await run_job("approvals")
        for period in "123":
            await job.func(job.args[0], lambda period=period: period)
        gate.set()
    assert len(begun) == 1


async def test_an_approved_hand_off_waits_for_slack_beyond_the_tools_time(bot, slack, people, model, configure):
    configure(people_channel="CTEAM", limits__tool_timeout=3)
    model.script(call("ask_hr", message=PETS), "DONE")
    async with bot():
        thread = await people.say(f"{AT_BOT} {PETS}")
        await people.answered(thread)
        slack.chaos = lambda _, arguments: 500 if arguments.get("channel") == "CTEAM" else None
        await people.press(people.last(thread), "Send")
        await until(lambda: any(one.get("channel") == "CTEAM" for one in slack.calls_of("chat.postMessage")))
        await asyncio.sleep(3.5)
        slack.chaos = None
        assert "I sent your question" in (await people.answered(thread, 2))[-1]
    assert sum(message["channel"] == "CTEAM" for message in slack.messages) == 1
