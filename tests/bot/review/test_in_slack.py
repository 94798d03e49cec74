from datetime import UTC, datetime, timedelta

import httpx

from deskmate.review.annotations import Annotations
from deskmate.store.ledger import Budget, month_scope
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook import Sources
from tests.history import past_run
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.model import Reply
from tests.standins.people import AT_BOT, controls, until, words


async def test_a_thumbs_down_is_found_read_corrected_and_handled_inside_slack(bot, slack, people, model):
    model.script(then=LEAVE_ANSWER)
    async with bot() as app:
        threads = []
        for _ in range(2):
            threads.append(thread := await people.say(LEAVE, channel="DUANN"))
            await people.answered(thread)
        assert ["for 90 days" in people.texts(one)[0] for one in threads] == [True, False]
        await people.press(people.last(threads[0]), "👍 Helpful")
        await people.press(people.last(thread), "👎 Not helpful")
        await people.submit({"comment": "I am part-time", "share": "yes"})

        own = words(await people.home("UANN"))
        assert all(
            part in own
            for part in ("What you can ask", "Your profile", f"Your recent questions\n{LEAVE}", "for 90 days")
        )
        assert "Spent" not in own
        assert "Your recent questions\nNone yet." in words(await people.home("UBOB"))
        assert "Only reviewers" in words(await people.shortcut("review_thread", "DUANN", thread, user="UBOB"))

        home = await people.home("UADMIN")
        assert all(part in words(home) for part in ("of $200.00", "thumbs down", "sample company"))
        assert "Open in the browser" not in controls(home)
        await people.press(home, "Open", user="UBOB")
        assert "Only reviewers" in words(slack.modals[-1])
        await people.press(
            await people.shortcut("review_thread", "DUANN", thread, user="UADMIN"), "Open", user="UADMIN"
        )
        run = words(slack.modals[-1])
        assert all(part in run for part in ("I am part-time", "search_documents", "Someone, in a DM"))
        assert "Ann" not in run.replace("Annual", "")

        form = {
            "note": "It should have asked",
            "correction": "Part-timers get less.",
            "expected": "8.5 days",
            "handled": "yes",
        }
        assert (await people.submit(form, user="UBOB"))["response_action"] == "errors"
        assert await people.submit(form, user="UADMIN") == {}
        await bot.idle()
        store, [latest, _] = Annotations(app.engine), app.runs.newest()
        assert {note.kind for note in store.notes([latest.run_id])} == {"note", "correction"}
        assert [case.expected for case in store.cases()] == ["8.5 days"]
        assert [line.run_id for line in store.trail(9) if line.action == "opened"] == [latest.run_id]
    assert people.texts(thread)[-1].endswith("> Part-timers get less.")
    assert "thumbs down" not in words(slack.homes["UADMIN"])


async def test_the_home_groups_unanswered_questions_and_links_to_the_browser(bot, slack, people, configure):
    configure(public_url="http://127.0.0.1:1")
    async with bot(sample=False) as app, httpx.AsyncClient() as http:
        for number, goal in enumerate(["Can I bring my dog to the office?", "Are dogs allowed at work?"]):
            app.runs.save(past_run(f"q{number}", goal=goal, status="not_found"))
        home = await people.home("UADMIN")
        assert "*2 ×* Are dogs allowed at work?" in words(home)
        link = controls(home)["Open in the browser"]["url"].replace("http://127.0.0.1:1", bot.address)
        assert "Ada Admin" in (await http.get(link, follow_redirects=True)).text
        await people.press(home, "Answer", user="UADMIN")
        await people.submit({"answer": "Yes, on Fridays."}, user="UADMIN")
        await bot.idle()
        assert app.handbook.index().search("dogs")[0].passage.text == "Yes, on Fridays."
    assert "*1 ×* Can I bring my dog" in words(slack.homes["UADMIN"]), "only the wording that it showed is closed"
    assert "1 document in 1 source" in words(slack.homes["UADMIN"])


async def test_each_answer_that_cannot_be_saved_goes_back_to_its_author(bot, people, slack, monkeypatch):
    def refuse(*_):
        raise ToolError("the disk is full")

    async with bot(sample=False) as app:
        app.runs.save(past_run("q", goal="Dogs?", status="not_found"))
        for answer in ("On Fridays.", "On Mondays."):
            await people.press(await people.home("UADMIN"), "Answer", user="UADMIN")
            with monkeypatch.context() as patch:
                patch.setattr(Sources, "apply", refuse)
                await people.submit({"answer": answer}, user="UADMIN")
                await bot.idle()
    assert [message["text"].splitlines()[-1] for message in slack.messages] == ["> On Fridays.", "> On Mondays."]


async def test_an_admin_raises_a_stopped_threads_limits(bot, slack, people, configure):
    configure(limits__thread_steps=1)
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await people.say("And sick leave?", thread=thread)
        await people.answered(thread, 2)
        stop = people.last(thread)
        for user in ("UANN", "UADMIN"):
            await people.press(stop, "Raise this thread's limits (admins)", user=user, times=2)
        await people.say("And parental leave?", thread=thread)
        await people.say("And childcare leave?", thread=thread)
        await people.answered(thread, 4)
        assert [record.status for record in app.runs.newest()] == ["stopped", "quoted", "stopped", "quoted"]
    assert len(slack.calls_of("chat.postEphemeral")) == 2


async def test_admins_get_one_budget_warning_and_one_digest_without_names(
    bot, slack, people, model, configure, run_job
):
    configure(limits__workspace_cost=1, limits__cost=1, limits__max_tokens=90_000)
    model.script(then=lambda request: Reply(LEAVE_ANSWER(request), output_tokens=90_000))

    def told():
        return [message["text"] for message in slack.messages if message["channel"] == "DUADMIN"]

    async with bot() as app:
        for expected in (0, 1):
            await people.say(f"{AT_BOT} {LEAVE}")
            await bot.idle()
            assert len(told()) == expected
        app.runs.save(past_run("old", channel="DUANN", started_at=datetime.now(UTC) - timedelta(days=2)))
    configure(limits__max_tokens=100)
    async with bot():
        await people.say(f"{AT_BOT} {LEAVE}")
        for _ in range(2):
            assert (await run_job("digest")).next_run_time.weekday() == 0
        await until(lambda: len(told()) > 1)
    warning, digest = told()
    assert "of $1.00 (9" in warning
    assert "1 question, of which 100% answered in full" in digest
    assert not any(word in digest for word in ("Ann ", "UANN", "How many"))


async def test_a_budget_warning_that_could_not_be_sent_follows_the_next_run(bot, slack, people, model, configure):
    configure(limits__workspace_cost=1, limits__cost=1, limits__max_tokens=2000)
    model.script(then=LEAVE_ANSWER)
    slack.faults["users.list"] = ["team_access_not_granted"]
    async with bot() as app:
        app.ledger.reserve([Budget("workspace_cost", month_scope(datetime.now(UTC).date()), 10**6)], 850_000)
        for expected in (0, 1, 1):
            await people.say(f"{AT_BOT} {LEAVE}")
            await bot.idle()
            assert sum(message["channel"] == "DUADMIN" for message in slack.messages) == expected
