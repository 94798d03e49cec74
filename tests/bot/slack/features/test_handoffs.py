"""A question on its way to a team and back: editing, states, private talk, reminders and saving."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from sqlmodel import update

from deskmate.review.unanswered import NewAnswer, save_answer
from deskmate.slack.outbound.blocks import long_field, long_value
from deskmate.slack.referrals.cards import with_links
from deskmate.slack.referrals.saving import without_name
from deskmate.slack.referrals.upkeep import reminder_time
from deskmate_tools.referrals import ReferralRow
from deskmate_tools.working_days import Calendar
from tests.scripts import PETS
from tests.standins.model import call
from tests.standins.people import AT_BOT, controls, words
from tests.standins.slack_rules import pings


@pytest.fixture(autouse=True)
def team(configure, slack, model):
    configure(people_channel="CTEAM")
    slack.channels["CTEAM"]["members"] = ["UBOB", "UADMIN"]
    model.script(call("ask_hr", message="Are pets allowed? Mine is called Biscuit."), then="Sent.")


def in_team_channel(slack):
    return [message for message in slack.messages if message["channel"] == "CTEAM" and not message.get("thread_ts")]


def whisper(slack):
    return slack.calls_of("chat.postEphemeral")[-1]


async def propose(people):
    thread = await people.say(f"{AT_BOT} {PETS}")
    await people.answered(thread)
    return thread


async def send(people, thread):
    await people.click(people.last(thread), "Send")
    await people.answered(thread, 2)
    [question] = in_team_channel(people.slack)
    return question


async def test_only_the_edited_text_can_be_sent_and_only_by_its_own_button(bot, slack, people):
    async with bot() as app:
        thread = await propose(people)
        first = dict(people.last(thread))
        await people.press(first, "Edit", user="UBOB")
        assert (slack.modals, whisper(slack)["text"]) == ([], "Only the person who asked can decide that.")

        await people.press(first, "Edit")
        assert (await people.submit({"text": " "}))["errors"] == {"text": "Please write something."}
        await people.submit({"text": "Bob Baker asks:\nAre cats allowed? <!here>"})
        await bot.idle()
        assert "no longer waiting" in (await people.submit({"text": "From a second window"}))["errors"]["text"]
        await people.press(first, "Send")
        await bot.idle()
        assert (in_team_channel(slack), "no longer waiting" in whisper(slack)["text"]) == ([], True)
        assert "Biscuit" not in "".join(people.texts(thread))
        assert "Are cats allowed?" in people.last(thread)["text"]

        question = await send(people, thread)
        assert "Biscuit" not in app.referrals.find(ts=question["ts"]).model_dump_json()
    assert question["text"].startswith("Bob Baker asks:\nAre cats allowed? &lt;!here&gt;\n*Open* · Asked by Ann Archer")
    assert not pings(question)


async def test_a_handoff_is_taken_answered_closed_and_written_back_to(bot, slack, people):
    async with bot() as app:
        thread = await propose(people)
        question = await send(people, thread)
        stale = dict(question)
        assert "Questions for your team" not in words(await people.home("UANN"))
        await people.press(question, "Take it", user="UOUT")
        assert "Only our own staff" in whisper(slack)["text"]

        await people.press(await people.home("UBOB"), "Take it", user="UBOB", times=2)
        await bot.idle()
        await people.press(stale, "Take it", user="UADMIN")
        assert whisper(slack)["text"] == "That has changed meanwhile: Taken by Bob Baker."
        assert (list(controls(question)), "Taken by Bob Baker" in words(question)) == (["Reply", "Close"], True)
        assert people.texts(thread).count("Bob Baker has taken your question.") == 1
        assert app.referrals.find(ts=question["ts"]).answered_at is None

        await people.press(question, "Reply", user="UBOB")
        assert "others there can read it too" in words(slack.modals[-1])
        await people.submit({"text": "Dogs are.", "then": "close"}, user="UBOB")
        await bot.idle()
        answered = app.referrals.find(ts=question["ts"])
        assert (answered.state, answered.answered_at > answered.created_at) == ("closed", True)
        assert people.texts(thread)[-2] == "*Bob Baker replied:*\n> Dogs are."
        assert "Closed by Bob Baker" in words(await people.home("UANN"))
        assert "Questions for your team" not in words(await people.home("UBOB"))

        await people.press(people.last(thread), "Write back", user="UADMIN")
        assert whisper(slack)["text"] == "Only the person who asked can write back."
        await people.press(people.last(thread), "Write back")
        await people.submit({"text": "And cats? <!channel>"})
        await bot.idle()
        written = people.last(question["ts"])
        assert (written["text"].splitlines()[1], pings(written)) == ("> And cats? &lt;!channel&gt;", {"@UBOB"})

        home = await people.home("UBOB")
        slack.channels["CTEAM"]["members"] = []
        await people.press(home, "Close", user="UBOB")
        await bot.idle()
        reopened = app.referrals.find(ts=question["ts"])
    assert (reopened.state, reopened.answered_at) == ("taken", answered.answered_at)
    assert reopened.waiting_since > answered.answered_at, "it waits for the team again"


async def test_the_teams_talk_is_private_until_it_is_sent_and_an_editor_confirms_what_is_saved(bot, slack, people):
    async with bot() as app:
        thread = await propose(people)
        question = await send(people, thread)
        here, before = {"channel": "CTEAM", "thread": question["ts"], "user": "UBOB"}, people.texts(thread)
        await people.say("Not her again.", **here)
        photo = slack.share("dog.png", b"a dog") | {"mimetype": "image/png"}
        await people.say("Ann, ask <@UADMIN> or read <https://x.example/a_b|this>. <!here>", files=[photo], **here)
        await bot.idle()
        assert people.texts(thread) == before

        await people.press(whisper(slack), "Send to asker", user="UBOB", times=2)
        await bot.idle()
        [relayed] = [message for message in slack.thread(thread) if "replied" in message["text"]]
        assert all(
            part in relayed["text"]
            for part in ("Ada Admin", "<https://x.example/a_b>", "Files go to our direct messages")
        )
        assert [m["channel"] for m in slack.messages if "dog.png" in str(m.get("files"))] == ["DUANN"]
        assert ("UADMIN" in relayed["text"], pings(relayed)) == (False, set())
        assert not [message for message in slack.messages if "her again" in message["text"]]

        await people.press(people.last(question["ts"]), "Save to the handbook", user="UADMIN")
        assert "Ann" not in str(slack.modals[-1]["blocks"])
        assert "Only workspace admins" in (await people.submit({}, user="UBOB"))["errors"]["question"]
        await people.submit({"question": "Are pets allowed?", "answer": "Calm dogs are."}, user="UADMIN")
        await bot.idle()
        assert people.texts(question["ts"])[-1].startswith("Saved to the handbook as Answer - ")
        saved = [p.text for p in app.handbook.index().passages if "Bob Baker" in p.heading]
    assert saved == ["Calm dogs are."]


async def test_an_old_handoff_relays_every_reply_and_a_late_one_is_reminded_of_once(bot, slack, people, run_job):
    async with bot() as app:
        thread = await propose(people)
        question = await send(people, thread)
        await run_job("referrals")
        await bot.idle()
        assert in_team_channel(slack) == [question]

    with app.engine.begin() as connection:
        long_ago = datetime.now(UTC) - timedelta(days=14)
        connection.execute(update(ReferralRow).values(waiting_since=long_ago, private_talk=False, text=""))
    async with bot():
        job = await run_job("referrals")
        for day in ("tomorrow", "the day after"):
            await job.func(job.args[0], lambda day=day: day)
            await bot.idle()
        await people.say("Dogs are.", channel="CTEAM", thread=question["ts"], user="UBOB")
    [reminder] = in_team_channel(slack)[1:]
    assert reminder["text"].startswith("Reminder: nobody has taken the question from Ann Archer yet. <https://")
    assert (people.texts(question["ts"]), people.texts(thread)[-1][-9:]) == (["Passed on to the asker."], "Dogs are.")


def test_a_reminder_waits_over_weekends_and_holidays_in_the_companys_time_zone():
    settings = SimpleNamespace(country="DE", timezone=ZoneInfo("Europe/Berlin"), handoff_reminder_days=2)
    after_easter = datetime(2027, 3, 31, 9, tzinfo=settings.timezone)
    assert (
        reminder_time(datetime(2027, 3, 24, 23, 30, tzinfo=UTC), settings, Calendar(settings.country)) == after_easter
    )


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("See the form (https://x.example/a_b_c?d=1&e=2).", "See the form (<https://x.example/a_b_c?d=1&amp;e=2>)."),
        ("Ask in #C0123456789, not #COMPLAINTS", "Ask in <#C0123456789>, not #COMPLAINTS"),
        ("<!here> <https://x.example|pay> *now*", "&lt;!here&gt; &lt;<https://x.example%7Cpay>&gt; *now*"),
    ],
)
def test_relayed_words_get_links_and_no_other_markup(text, shown):
    assert with_links(text) == shown


def test_the_askers_name_is_taken_out_but_not_words_that_hold_it():
    assert without_name("Hi @Ann van Lee. Annual van hire, Ann.", "Ann van Lee") == "Hi …. Annual van hire, …."


def test_a_long_text_is_spread_over_boxes_and_comes_back_whole():
    text = "\n".join(f"Line {number} of a long question." for number in range(300))
    values = {box["block_id"]: box["element"]["initial_value"] for box in long_field("text", "Text", text)}
    assert (max(map(len, values.values())) <= 3000, long_value(values, "text")) == (True, text)


async def open_the_saving_form(bot, slack, people):
    question = await send(people, await propose(people))
    await people.say("Calm dogs are.", channel="CTEAM", thread=question["ts"], user="UBOB")
    await bot.idle()
    await people.press(whisper(slack), "Send to asker", user="UBOB")
    await bot.idle()
    await people.press(people.last(question["ts"]), "Save to the handbook", user="UADMIN")


async def test_a_saved_reply_starts_from_the_askers_country(bot, slack, people):
    async with bot() as app:
        app.people.remember("UANN", country="DE")
        await open_the_saving_form(bot, slack, people)
        await people.submit({}, user="UADMIN")
        await bot.idle()
        assert [one.country for one in app.handbook.index().passages if "Bob Baker" in one.heading] == ["DE"]


async def test_saving_a_reply_over_a_colleagues_answer_asks_first(bot, slack, people):
    async with bot() as app:
        save_answer(app, NewAnswer(question="Pets?", answer="Never."), "Cleo")
        await open_the_saving_form(bot, slack, people)
        asked = await people.submit(typed := {"question": "Pets?", "country": ""}, user="UADMIN")
        assert "Cleo saved another answer" in words(asked["view"])
        slack.modals.append(asked["view"])
        replace = asked["view"]["blocks"][-1]["element"]["options"][1]["value"]
        await people.submit(typed | {"replace": replace}, user="UADMIN")
        await bot.idle()
        assert [one.text for one in app.handbook.index().passages if "Pets?" in one.heading] == ["Calm dogs are."]
