"""Waiting on Slack holds no worker, and what may be posted is checked again when its turn comes."""

import pytest

from deskmate.store.tables import RunRow
from deskmate.tuning import tuning
from tests.scripts import LEAVE
from tests.standins.people import AT_BOT, until


@pytest.fixture
def throttled(slack):
    """The methods that Slack refuses for now, outside DMs."""
    methods = set()
    slack.chaos = lambda method, arguments: (
        429 if method in methods and arguments.get("channel", "C")[0] == "C" else None
    )
    return methods


async def test_a_throttled_channel_and_throttled_logs_delay_only_themselves(bot, people, throttled, monkeypatch):
    monkeypatch.setattr(tuning, "turns_at_once", 2)
    throttled |= {"chat.postMessage", "files.getUploadURLExternal"}
    async with bot():
        held = [await people.say(f"{AT_BOT} {LEAVE}") for _ in range(4)]
        direct = await people.say(LEAVE, channel="DUBOB", user="UBOB")
        await people.say("And sick leave?", channel="DUBOB", user="UBOB", thread=direct)
        await until(lambda: sum("Sample company" in text for text in people.texts(direct)) == 2)
        assert ([people.texts(thread) for thread in held], people.logs(direct)) == ([[]] * 4, [])
        throttled.clear()
        assert [len(await people.answered(thread)) for thread in held] == [1] * 4
        await people.answered(direct, 2)


@pytest.mark.parametrize("change", ["shared", "erased", "archived"])
async def test_a_waiting_answer_is_not_posted_where_it_no_longer_belongs(
    bot, slack, people, throttled, monkeypatch, change
):
    monkeypatch.setattr(tuning, "delivery_recheck", 0)
    throttled.add("chat.postMessage")
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await until(lambda: any("14 working" in post["text"] for post in slack.calls_of("chat.postMessage")))
        if change == "shared":
            slack.channels["CGEN"]["is_ext_shared"] = True
        elif change == "archived":
            slack.faults["chat.postMessage"] = ["is_archived"]
        else:
            with app.engine.begin() as connection:
                connection.execute(RunRow.__table__.delete())
        throttled.clear()
    assert slack.thread(thread) == []
    in_dm = ["14 working" in message["text"] for message in slack.messages if "files" not in message]
    assert in_dm == ([] if change == "erased" else [True])
