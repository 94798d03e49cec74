"""Messages that are edited, deleted, sent in pieces, or taken for a personal report."""

from dbos import DBOS

from deskmate.tuning import tuning
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.model import call, citing, hung
from tests.standins.people import AT_BOT, controls, until

CHILDCARE = "How many days of childcare leave do I get?"
CHILDCARE_ANSWER = citing("You get up to 6 days of childcare leave {Childcare leave}.")


async def test_an_edit_is_answered_once_whether_it_comes_before_or_after_the_answer(bot, people, model):
    model.script(hung(), CHILDCARE_ANSWER, LEAVE_ANSWER)
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await until(lambda: model.requests)
        await people.edit(thread, f"{AT_BOT} {CHILDCARE}")
        await people.answered(thread)
        await people.edit(thread, f"{AT_BOT} {LEAVE} Now")
    assert [("6 days of childcare" in text, "14 working" in text) for text in people.texts(thread)] == [
        (True, False),
        (False, True),
    ]
    assert len(model.requests) == 3


async def test_a_late_edit_gets_no_answer(bot, people, monkeypatch):
    monkeypatch.setattr("deskmate.slack.inbound.changes.EDIT_SECONDS", 0)
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await people.answered(thread)
        await people.edit(thread, f"{AT_BOT} {CHILDCARE}")
    assert len(people.texts(thread)) == 1


async def test_an_edit_does_not_make_the_bot_speak_where_it_was_not_asked(bot, slack, people, model, configure):
    configure(channels__CASK__answer_unmentioned=True)
    model.script(then="NOT_FOUND")
    async with bot() as app:
        thread = await people.say(LEAVE, channel="CASK")
        await bot.idle()
        await people.edit(thread, CHILDCARE)
        await bot.idle()
        assert len(list(app.runs.newest())) == 2
    assert slack.messages == []


async def test_a_deleted_question_stops_its_run_and_nothing_is_posted(bot, slack, people, model):
    model.script(hung())
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await until(lambda: model.requests)
        await people.delete(thread)
        await bot.idle()
        assert [record.stop_reason for record in app.runs.newest()] == ["user"]
    assert slack.messages == []


async def test_quick_messages_get_one_answer_and_the_next_gets_its_own(
    bot, slack, people, model, configure, monkeypatch
):
    configure(join_seconds=300)
    monkeypatch.setattr(tuning, "hold_for_a_second_message", 0)
    model.script(then=lambda request: LEAVE_ANSWER(request) if "this year" in request.text else hung())
    async with bot() as app:
        pieces = [
            await people.say(text, channel="DUANN")
            for text in ("About annual leave", "how many days do I get", "this year?")
        ]
        await people.answered(pieces[-1])
        [joined] = [record.goal for record in app.runs.newest() if record.status == "answered"]
        await people.answered(await people.say(LEAVE, channel="DUANN"))
        assert next(app.runs.newest()).goal == LEAVE
    assert joined == "About annual leave\nhow many days do I get\nthis year?"
    assert [len(people.texts(thread)) for thread in pieces] == [0, 0, 1]


async def test_what_was_taken_for_a_report_is_wiped_and_can_be_asked_again(bot, slack, people, model):
    model.script(call("personal_report", kind="crisis"), LEAVE_ANSWER)
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await bot.idle()
        [private] = slack.messages
        assert (private["channel"], "findahelpline" in private["text"]) == ("DUANN", True)
        assert LEAVE not in str([work.input for work in await DBOS.list_workflows_async()])
        assert list(controls(private)) == ["That's not what I meant"]
        await people.click(private, "That's not what I meant")
        [answer] = await people.answered(thread)
    assert "14 working days" in answer
    assert ["personal_report" in request.tools for request in model.requests] == [True, False]


async def test_a_report_comes_before_an_admins_upload(bot, slack, people):
    slack.channels["DUADMIN"] = {}
    async with bot():
        files = [slack.share("diary.md", b"Monday.")]
        await people.say(
            "My manager is bullying me", user="UADMIN", channel="DUADMIN", files=files, subtype="file_share"
        )
    assert ["I'm sorry" in message["text"] for message in slack.messages] == [True]
