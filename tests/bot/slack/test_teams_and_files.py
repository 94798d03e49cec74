"""A hand-off reaches the right team with what it needs, and files pass both ways on a click."""

import asyncio

import pytest

from tests.scripts import LEAVE
from tests.standins.people import AT_BOT, until

LETTER = b"%PDF-1.4 \xff\xfe a letter"


@pytest.fixture(autouse=True)
def teams(configure, slack):
    configure(people_channel="CTEAM", people_channels="Germany=CDE", teams="Payroll=CPAY")
    slack.channels |= {name: {"members": ["UBOB"]} for name in ("CTEAM", "CDE", "CPAY")}
    slack.users["UANN"]["profile"] = {"email": "ann@example.com"}


@pytest.fixture
async def in_germany(deskmate, tmp_path):
    (tmp_path / "people.csv").write_text("Email,Country,Contract\nann@example.com,Germany,Fixed term")
    await asyncio.to_thread(deskmate, "people", "import", "people.csv")


def cards(slack, channel):
    return [one for one in slack.messages if one["channel"] == channel and not one.get("thread_ts") and "blocks" in one]


def files_in(slack, channel):
    found = [file for one in slack.messages if one["channel"] == channel for file in one.get("files", [])]
    return [file["content"].encode(errors="surrogateescape") for file in found if file["name"].endswith(".pdf")]


async def propose(people, channel):
    thread = await people.say(f"{AT_BOT} {LEAVE}", channel=channel)
    await people.answered(thread)
    await people.press(people.last(thread), "Ask the People team")
    await people.answered(thread, 2)
    return thread


async def test_a_question_goes_to_the_countrys_team_with_the_contract(bot, people, slack, in_germany):
    async with bot():
        thread = await propose(people, "DUANN")
        assert "Country: Germany\nContract: Fixed term" in people.last(thread)["text"]
        await people.click(people.last(thread), "Send")
    [card] = cards(slack, "CDE")
    assert "Contract: Fixed term" in card["text"]


async def test_an_unknown_country_is_asked_for_first(bot, people):
    async with bot():
        thread = await propose(people, "DUANN")
        assert "Which country" in people.last(thread)["text"]
        await people.say("Germany", channel="DUANN", thread=thread)
        await people.answered(thread, 3)
    assert "<#CDE>" in people.last(thread)["text"]
    assert LEAVE in people.last(thread)["text"]


async def test_the_asker_chooses_another_team(bot, people, slack, in_germany):
    async with bot():
        thread = await propose(people, "CGEN")
        assert "Fixed term" not in people.last(thread)["text"]
        await people.press(people.last(thread), "Choose the team")
        await people.submit({"team": "Payroll"})
        await bot.idle()
        await people.click(people.last(thread), "Send")
    assert [LEAVE in card["text"] for card in cards(slack, "CPAY")] == [True]
    assert cards(slack, "CDE") == []


async def test_files_pass_both_ways_on_a_click_and_never_to_the_askers_channel(bot, people, slack, in_germany):
    async def share_and_send(label, user, channel, thread):
        await people.say("", user=user, channel=channel, thread=thread, files=[slack.share("letter.pdf", LETTER)])
        await bot.idle()
        before = files_in(slack, "DUANN") + files_in(slack, "CDE")
        await people.press(slack.calls_of("chat.postEphemeral")[-1], label, user=user, times=2)
        await bot.idle()
        return before

    async with bot():
        thread = await propose(people, "CGEN")
        await people.click(people.last(thread), "Send")
        [card] = await until(lambda: cards(slack, "CDE"))
        assert await share_and_send("Send to asker", "UBOB", "CDE", card["ts"]) == []
        assert (files_in(slack, "DUANN"), files_in(slack, "CGEN")) == ([LETTER], [])
        assert await share_and_send("Send the file to the team", "UANN", "CGEN", thread) == [LETTER]
        assert files_in(slack, "CDE") == [LETTER]

        await people.press(card, "Reply", user="UBOB")
        await people.submit({"text": "Signed", "files": [slack.share("signed.pdf", b"signed")]}, user="UBOB")
        await bot.idle()
    assert files_in(slack, "DUANN") == [LETTER, b"signed"]
