"""Brief answers, and the asker's say in who reads them."""

from deskmate.review.access import Reviewer
from deskmate.review.actions import Review
from deskmate.review.listing import Filters
from deskmate.tuning import tuning
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.model import citing
from tests.standins.people import AT_BOT, controls, until

PREGNANT = "How much parental leave do I get for my first baby?"


def in_review(app):
    admin = Reviewer("UADMIN", "Ada", frozenset(app.domains), frozenset(), False)
    return [run.record for run in Review(app, admin).listing.every(Filters())]


async def test_sources_are_numbered_as_cited_and_the_log_comes_on_request(bot, people, model, configure):
    configure(channels__CGEN__step_log="on_request")
    model.script(
        citing(
            "You get up to 6 days of childcare leave {Childcare leave}. You get 14 working days of annual leave {Annual leave}."
        )
    )
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await bot.idle()
        assert people.logs(thread) == []
        await people.press(people.last(thread), "Show steps", times=2)
        await bot.idle()
        [record] = app.runs.newest()
    [answer], [log] = people.texts(thread), people.logs(thread)
    assert "childcare leave [1]. You get 14 working days of annual leave [2]." in answer
    assert [(source.n, source.section) for source in record.sources] == [(1, "Childcare leave"), (2, "Annual leave")]
    assert "[2] Leave (sample) › Annual leave" in log
    assert record.steps[0].result.startswith("[2] Leave (sample) › Annual leave")


async def test_the_rest_of_a_long_answer_waits_behind_a_button(bot, people, monkeypatch):
    monkeypatch.setattr(tuning, "first_post_length", 500)
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        [first] = await people.answered(thread)
        await people.press(people.last(thread), "Show the rest", times=2)
    _, rest = people.texts(thread)
    assert (len(first) < 600, "14 working days" in first, "If that doesn't settle it" in rest) == (True, True, True)


async def test_an_answer_in_a_dm_can_be_kept_out_of_review(bot, people, configure):
    configure(review_dms=True)
    async with bot() as app:
        thread = await people.say(PREGNANT, channel="DUANN")
        await people.answered(thread)
        answer = people.last(thread)
        await people.answered(await people.say("And is it paid?", channel="DUANN"))
        assert ["baby" in run.model_dump_json() for run in in_review(app)] == [True, True]
        await people.press(answer, "Keep this out of review")
        await bot.idle()
        assert [("baby" in run.model_dump_json(), len(run.steps)) for run in in_review(app)] == [(False, 1)] * 2
        assert "baby" not in list(app.runs.newest())[-1].model_dump_json()


async def test_dms_are_private_by_default_and_shared_on_a_thumbs_down(bot, slack, people, model, configure):
    configure(people_channel="CTEAM")
    model.script(LEAVE_ANSWER)
    async with bot() as app:
        thread = await people.say(LEAVE, channel="DUANN")
        await people.answered(thread)
        answer, seen = people.last(thread), []
        for consent in ("no", "yes"):
            await people.press(answer, "👎 Not helpful")
            await people.submit({"comment": "Too few", "share": consent})
            seen.append(in_review(app)[0].goal == LEAVE)
        offer = (await until(lambda: slack.calls_of("chat.postEphemeral")))[0]
        await people.press(offer, "Ask the People team")
        await people.answered(thread, 2)
    assert seen == [False, True]
    assert "Send" in controls(people.last(thread))
