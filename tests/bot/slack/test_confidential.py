"""A report reaches one chosen contact, the two can talk, and nothing else has the words."""

import base64
import re

import pytest
from sqlalchemy import inspect, text

from tests.standins.model import call
from tests.standins.people import AT_BOT, controls, until, words

REPORT = "My manager is harassing me"
SECRET = "It happened in the quartz room"


@pytest.fixture(autouse=True)
def contacts(configure, slack):
    configure(confidential_contacts="UBOB,UADMIN", people_channel="CTEAM")
    slack.channels["CTEAM"]["members"] = ["UBOB"]


def posts(slack, channel):
    return [message for message in slack.messages if message["channel"] == channel]


async def confide(people, slack, named="no"):
    await people.say(f"{AT_BOT} {REPORT}")
    [reply] = await until(lambda: posts(slack, "DUANN"))
    await people.press(reply, "Pass it on in confidence")
    for _twice in range(2):
        await people.submit({"contact": "UBOB", "text": SECRET, "named": named})
    await until(lambda: len(posts(slack, "DUANN")) == 2)
    [card] = posts(slack, "DUBOB")
    return card, posts(slack, "DUANN")[1]


def everything_stored(engine):
    with engine.connect() as connection:
        rows = [connection.execute(text(f'SELECT * FROM "{name}"')).all() for name in inspect(engine).get_table_names()]  # noqa: S608
    plain = str(rows)
    packed = re.findall(r"gA[A-Za-z0-9+/]{30,}={0,2}", plain)
    return plain + str([base64.b64decode(one + "===") for one in packed if len(one.rstrip("=")) % 4 != 1])


async def test_an_unnamed_report_is_discussed_and_then_kept_nowhere(bot, people, slack, model, caplog):
    async with bot() as app:
        card, copy = await confide(people, slack)
        form = slack.modals[-1]
        assert REPORT in str(form)
        assert "initial_option" not in form["blocks"][0]["element"]
        assert SECRET in card["text"]

        await people.say("Which quartz day was that?", user="UBOB", channel="DUBOB", thread=card["ts"])
        await bot.idle()
        assert slack.thread(copy["ts"]) == []
        await people.press(slack.calls_of("chat.postEphemeral")[-1], "Send it in confidence", user="UBOB", times=2)
        await bot.idle()
        [question] = slack.thread(copy["ts"])
        assert "Bob Baker replied" in question["text"]

        await people.press(question, "Reply")
        await people.submit({"text": "The quartz Tuesday"})
        await bot.idle()
        assert "quartz Tuesday" in people.last(card["ts"])["text"]

        seen_by_bob = str([posts(slack, "DUBOB"), words(await people.home("UBOB")).partition("What you can ask")[0]])
        assert "Ann" not in seen_by_bob
        assert "UANN" not in seen_by_bob
        assert app.referrals.unfinished() == app.referrals.where() == []
        assert "quartz" not in everything_stored(app.engine)
    assert model.requests == []
    assert "quartz" not in caplog.text
    assert {message["channel"] for message in slack.messages} == {"DUANN", "DUBOB"}


async def test_a_named_report_gives_the_name_and_only_its_two_ends_can_write(bot, people, slack):
    async with bot():
        card, _copy = await confide(people, slack, named="yes")
        assert "from Ann Archer" in card["text"]
        await people.press(card, "Reply", user="UADMIN")
        assert "has ended" in slack.calls_of("chat.postEphemeral")[-1]["text"]


async def test_the_reporter_keeps_their_words_when_the_contact_cannot_be_reached(bot, people, slack):
    slack.chaos = lambda _method, sent: "user_disabled" if sent.get("channel") == "DUBOB" else None
    async with bot() as app:
        await people.say(REPORT, channel="DUANN")
        [reply] = await until(lambda: posts(slack, "DUANN"))
        await people.press(reply, "Pass it on in confidence")
        await people.submit({"contact": "UBOB", "text": SECRET})
        await bot.idle()
        assert "this was not sent" in posts(slack, "DUANN")[-1]["text"]
        assert SECRET in posts(slack, "DUANN")[-1]["text"]
        assert "quartz" not in everything_stored(app.engine)


async def test_when_the_contact_has_left_the_reporter_is_offered_another(bot, people, slack):
    async with bot():
        _card, copy = await confide(people, slack)
        slack.users["UBOB"]["deleted"] = True
        await people.press(copy, "Reply")
        await people.submit({"text": "It happened again"})
        await bot.idle()
        await people.press(people.last(copy["ts"]), "Pass it on in confidence")
        await people.submit({"contact": "UADMIN", "text": "It happened again"})
    assert "It happened again" in posts(slack, "DUADMIN")[-1]["text"]


async def test_with_no_contact_but_the_reporter_nothing_is_offered(bot, people, slack, configure):
    configure(confidential_contacts="UANN")
    async with bot():
        await people.say(REPORT, channel="DUANN")
        [reply] = await until(lambda: posts(slack, "DUANN"))
    assert list(controls(reply)) == ["That's not what I meant"]


@pytest.mark.parametrize("in_its_thread", [True, False])
async def test_the_agent_knows_that_a_report_came_before_and_not_its_words(bot, people, slack, model, in_its_thread):
    model.script(call("personal_report", kind="harassment"))
    async with bot():
        thread = await people.say(REPORT, channel="DUANN")
        await bot.idle()
        await people.say("Can you let HR know for me?", channel="DUANN", thread=thread if in_its_thread else None)
    assert "confidential way" in model.requests[-1].text
    assert REPORT not in model.requests[-1].text
    assert "Pass it on in confidence" in controls(posts(slack, "DUANN")[1])
