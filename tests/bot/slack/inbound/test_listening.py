"""Which messages the bot answers, and who may hear the handbook."""

import pytest
from dbos import DBOS

from tests.scripts import LEAVE, LEAVE_ANSWER, LISBON_SCRIPT, PETS
from tests.standins.model import citing
from tests.standins.people import AT_BOT, until
from tests.standins.slack import SIGNING_SECRET
from tests.standins.slack_rules import pings

FOLLOW_UP = "and for part-timers?"


async def queued_messages():
    return sum(work.input["args"][0] == "SlackMessage" for work in await DBOS.list_workflows_async())


async def test_a_follow_up_is_searched_with_the_question_before_it(bot, people, model):
    model.script(LEAVE_ANSWER, citing("Part-timers get leave in proportion {Annual leave for part-time employees}."))
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await people.say(FOLLOW_UP, thread=thread)
        answers = await people.answered(thread, 2)
        record = next(app.runs.newest())

    assert "in proportion" in answers[1]
    assert record.thread_steps_left == 56
    assert (record.routing.by, record.steps[0].args) == ("thread", {"query": f"{LEAVE}\n{FOLLOW_UP}"})
    history = [message["content"] for message in model.requests[1]["messages"] if message["role"] != "system"][:2]
    assert history == [LEAVE, "Full-time employees get 14 working days of annual leave."]


@pytest.mark.parametrize(
    ("later", "answered"),
    [
        ([("UBOB", "and for interns?")], []),
        ([("UBOB", "good question"), ("UANN", FOLLOW_UP)], []),
        ([("UANN", "<@UBOB> is that right?")], []),
        ([("UANN", "<!here> is that right?")], []),
        ([("UBOB", f"{AT_BOT} and sick leave?"), ("UANN", FOLLOW_UP)], ["and sick leave?"]),
        ([("UBOB", f"{AT_BOT} and sick leave?"), ("UBOB", FOLLOW_UP)], ["and sick leave?", FOLLOW_UP]),
        ([("UBOB", "hm"), ("UANN", f"{AT_BOT} and sick leave?"), ("UANN", FOLLOW_UP)], ["and sick leave?", FOLLOW_UP]),
    ],
)
async def test_a_reply_without_a_mention_needs_its_author_to_have_the_floor(bot, people, later, answered):
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        for user, text in later:
            await people.say(text, user=user, thread=thread)
        await bot.idle()
        assert await queued_messages() == 1 + len(answered)
        await people.answered(thread, 1 + len(answered))
        assert [record.goal for record in app.runs.newest()][::-1] == [LEAVE, *answered]


async def test_late_events_are_judged_by_when_they_were_posted(bot, people):
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        before = people.event(FOLLOW_UP, thread=thread)
        await people.say("me too", user="UBOB", thread=thread)
        after = people.event("and for interns?", thread=thread)
        await people.say("anyone?", user="UBOB", thread=thread)
        await people.deliver(after)
        await people.deliver(before)
    assert len(people.logs(thread)) == 2
    assert FOLLOW_UP in people.logs(thread)[1]


async def test_ignored_messages_are_not_kept(bot, people, slack, tmp_path):
    async with bot():
        await people.say("zebracrossing, anyone?")
        await people.say(f"{AT_BOT} zebracrossing", bot_id="B2")
        await people.say("zebracrossing", channel="DUANN", subtype="message_changed")
        await people.say("zebracrossing", thread=slack.next_ts())
        kept = await people.say(f"{AT_BOT} is pelicancrossing a benefit?")
        await bot.idle()
        assert await queued_messages() == 1
    stored = b"".join(file.read_bytes() for file in (tmp_path / "home").iterdir())
    assert b"pelicancrossing" in stored
    assert b"zebracrossing" not in stored
    assert {message["thread_ts"] for message in slack.messages} == {kept}


async def test_thanks_gets_a_reaction_and_a_greeting_gets_help_at_no_cost(bot, people, slack, model):
    async with bot():
        hello = await people.say("Hello there!", channel="DUANN")
        thanks = await people.say("Great, thanks a lot :tada:", channel="DUANN", thread=hello)
    assert slack.reactions == [(thanks, "+1")]
    [message] = slack.messages
    assert "I can help with" in message["text"]
    assert model.requests == []


async def test_a_new_dm_is_a_new_thread_that_borrows_recent_context(bot, people):
    async with bot() as app:
        first = await people.say(LEAVE, channel="DUANN")
        await people.answered(first)
        second = await people.say(FOLLOW_UP, channel="DUANN")
        await people.answered(second)
        assert LEAVE in next(app.runs.newest()).steps[0].args["query"]
        await people.answered(await people.say("and for part-time leave?", channel="DUBOB", user="UBOB"))
        assert LEAVE not in next(app.runs.newest()).steps[0].args["query"]
    assert "thread has 59 steps" in people.logs(second)[0]


async def test_an_opted_in_channel_hears_only_checked_answers(bot, people, slack, model, configure):
    configure(channels__cask__answer_unmentioned="true", channels__cask__domain="hr")
    model.script(then=lambda request: LEAVE_ANSWER(request) if f"Question: {LEAVE}" in request.text else "NOT_FOUND")
    async with bot() as app:
        silent = await people.say(PETS, channel="CASK")
        await until(lambda: list(app.runs.newest()))
        await people.say("I mean cats", channel="CASK", thread=silent)
        await people.say("Welcome to the channel, everyone.", channel="CASK")
        await people.say("<@UBOB> how much leave do I get?", channel="CASK")
        await people.say(LEAVE, channel="CGEN")
        thread = await people.say(LEAVE, channel="CASK")
        await people.answered(thread)
        await people.say(FOLLOW_UP, channel="CASK", thread=thread)
        await bot.idle()
        assert await queued_messages() == 3
    assert "14 working days" in people.texts(thread)[0]
    assert len(people.logs(thread)) == 2
    assert {post["thread_ts"] for post in slack.calls_of("chat.postMessage")} == {thread}


async def test_an_uninvited_answer_can_be_followed_up_as_soon_as_it_shows(bot, people, slack, model, configure):
    configure(channels__cask__answer_unmentioned="true", channels__cask__domain="hr")
    model.script(then=LEAVE_ANSWER)
    slack.chaos = lambda method, _: 429 if method == "files.getUploadURLExternal" else None
    async with bot() as app:
        thread = await people.say(LEAVE, channel="CASK")
        await until(lambda: people.texts(thread))
        await people.say(FOLLOW_UP, channel="CASK", thread=thread)
        slack.chaos = None
        await bot.idle()
        assert [record.goal for record in app.runs.newest()] == [FOLLOW_UP, LEAVE]


@pytest.mark.parametrize(
    ("user", "channel", "words"),
    [
        ("UOUT", "CSHARED", "own staff"),
        ("UOUT", "DUBOB", "own staff"),
        ("UGUEST", "CGEN", "own staff"),
        ("UNKNOWN", "CGEN", "would not tell me who you are"),
        ("UANN", "CSHARED", "Send me a direct message"),
    ],
)
async def test_the_handbook_stays_inside_the_organisation(bot, people, slack, model, user, channel, words):
    model.script(then=LEAVE_ANSWER)
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}", user=user, channel=channel)
    [answer] = people.texts(thread)
    assert words in answer
    assert "working days" not in str(slack.calls)
    assert model.requests == []


async def test_a_command_in_a_shared_channel_gets_no_handbook_tool(bot, people, slack, model):
    model.script(*LISBON_SCRIPT)
    async with bot():
        await people.command("/tripmate", "Lisbon", channel="CSHARED")
    assert "getFlights" in model.requests[0].tools
    assert "search_documents" not in model.requests[0].tools


async def test_a_command_starts_one_thread_with_a_pitch_that_can_be_followed_up(bot, people, slack, model):
    model.script(*LISBON_SCRIPT, "Which dates do you have in mind?")
    async with bot():
        for _ in range(2):
            assert await people.command("/tripmate", "Lisbon", trigger="same") == {}
        root = (await until(lambda: slack.messages))[0]
        await people.answered(root["ts"])
        await people.say("what about later?", thread=root["ts"])
    assert [message for message in slack.messages if not message.get("thread_ts")] == [root]
    assert pings(root) == {"@UANN"}
    pitch, question = people.texts(root["ts"])
    assert "£142" in pitch
    assert "Which dates" in question


async def test_a_command_where_the_bot_is_absent_is_answered_in_the_dm(bot, people, slack):
    async with bot():
        await people.command("/tripmate", "Lisbon", channel="CELSEWHERE")
    assert {message["channel"] for message in slack.messages} == {"DUANN"}
    assert "£142" in slack.messages[1]["text"]
    assert "files" in slack.messages[2]
    assert [response["response_type"] for response in slack.responses] == ["ephemeral"]


async def test_http_mode_refuses_a_wrong_signature(bot, people, slack, monkeypatch):
    monkeypatch.delenv("SLACK_APP_TOKEN")
    monkeypatch.setenv("SLACK_SIGNING_SECRET", SIGNING_SECRET)
    async with bot():
        assert await people.deliver(people.event(LEAVE, channel="DUANN"), secret="wrong") is None
    assert slack.messages == []
