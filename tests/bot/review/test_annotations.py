"""Notes, corrections and the audit trail."""

import re

from deskmate.record import Event
from deskmate.review.annotations import Annotations
from deskmate.review.figures import step_costs
from tests.history import past_run, words_of
from tests.standins.people import until


async def test_one_form_does_one_thing_and_only_changes_are_audited(pages):
    async with pages(past_run("a")) as (app, browser):
        await browser.sign_in(app)
        for once in ("first", "second"):
            await browser.send_twice("/runs/a/note", text="Again", once=once)
        for handled in ("no", "yes", "yes", "no"):
            await browser.send_form("/runs/a/handled", handled=handled)
        store = Annotations(app.engine)
        assert len(store.notes(["a"])) == 2
        done = [line.action for line in reversed(store.trail(50)) if line.action != "opened"]
        assert done == ["noted", "noted", "marked handled", "reopened"]


async def test_a_dm_askers_name_is_not_in_notes_or_feedback(pages, configure):
    configure(review_dms=True)
    async with pages(past_run("dm", channel="DUANN")) as (app, browser):
        store = Annotations(app.engine)
        store.rate("dm", "UANN", False, "This is ANN, and it is wrong")
        store.add_note("dm", ("UBOB", "Bob Baker"), "Hi Ann, it is 15", "reply")
        store.add_note("dm", ("UANN", "Ann Archer"), "Thanks", "reply")
        await browser.sign_in(app)
        for path in ("/runs/dm", "/export.json", "/export.csv"):
            page = (await browser.get(path)).text
            assert "it is 15" in page
            assert not re.search(r"(?i)\bu?ann\b|archer", page), path


async def test_corrections_say_whether_they_were_posted(bot, slack, browser):
    async with bot() as app, browser(bot.address) as admin:
        app.runs.save(past_run("a", thread="CGEN:1700000000.000100"))
        await admin.sign_in(app, "UADMIN")
        slack.faults["chat.postMessage"] = ["is_archived"]
        await admin.send_form("/runs/a/correction", text="It is 15.", once="first")
        [told] = await until(lambda: slack.messages)
        assert (told["channel"], "not posted" in told["text"]) == ("DUADMIN", True)
        assert "not posted: Slack refused it (is_archived)" in await admin.words("/runs/a")
        await admin.send_form("/runs/a/handled", handled="yes")
        assert "A correction that Slack refused" in await admin.words("/overview")
        for once in ("second", "third"):
            await admin.send_twice("/runs/a/correction", text="It is 15.", once=once)
        await bot.idle()
        assert [message["channel"] for message in slack.messages] == ["DUADMIN", "CGEN", "CGEN"]
        assert (await admin.words("/runs/a")).count("not posted") == 1
        assert "A correction that Slack refused" not in await admin.words("/overview")

        Annotations(app.engine).audit("UBOB", "noted")
        trail = await admin.words("/audit")
        assert ("Ada Admin corrected" in trail, "Bob Baker noted" in trail, "UADMIN" in trail) == (True, True, False)

        slack.faults["users.info"] = ["fatal_error"] * 50
        assert "signed out" in words_of(await admin.send_form("/sign-out"))
        assert (await admin.get("/")).status_code == 401


async def test_the_timeline_accounts_for_the_whole_cost(pages):
    run = past_run("a", cost_usd=0.1, events=[Event(after_step=1, text="The model call failed.", cost_usd=0.03)])
    run.routing.cost_usd, run.routing.tokens = 0.001, 9
    run.steps[0].running_cost_usd, run.steps[1].running_cost_usd, run.steps[1].judge_cost_usd = 0.001, 0.051, 0.005
    assert vars(step_costs(run)) == {"routing": 1000, "steps": {1: 0, 2: 20_000}, "rest": 49_000}
    async with pages(run) as (app, browser):
        await browser.sign_in(app)
        page = await browser.words("/runs/a")
    for part in ("Routing · $0.0010", "failed. $0.03", "$0.02, of which the judge $0.0050", "no step · $0.0490"):
        assert part in page
