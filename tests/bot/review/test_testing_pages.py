"""Try it, the test set and the overview."""

import asyncio
import re
import threading
from datetime import UTC, datetime, timedelta

from sqlmodel import Session

from deskmate.review.annotations import Annotations
from deskmate.review.figures import daily_totals, month_spend
from deskmate.runtime.history import forget_person
from deskmate.store.privacy.erasure import erase_person
from deskmate_tools.handbook import Sources, Tags
from deskmate_tools.referrals import ReferralRow
from tests.history import past_run, words_of
from tests.scripts import LEAVE, LEAVE_ANSWER, PETS
from tests.standins.model import Reply, citing
from tests.standins.people import until


async def run_tests(browser, **fields):
    """The page of the finished run."""
    page = await browser.send_form("/test-runs", **{"cap": "1"} | fields)
    while "data-live" in page.text:
        await asyncio.sleep(0.05)
        page = await browser.get(page.url)
    return words_of(page)


async def test_try_it_shows_each_verdict_costs_money_and_counts_for_nothing(pages, model, configure):
    configure(people_channel="CTEAM")
    model.script(LEAVE_ANSWER, then="NOT_FOUND")
    async with pages(sample=True) as (app, browser):
        assert "to do Try a question" in words_of(await browser.sign_in(app))
        first, second = await browser.send_twice("/try", question=LEAVE, country="Germany", once="x")
        assert first.url == second.url
        for part in ("supported Full-time employees get 14", "Passages found", "of which the judge", "by the judge"):
            assert part in words_of(first)
        asking = next(request for request in model.requests if request.tools)
        assert "works in Germany" in asking.text
        assert not [tool for tool in asking.tools if tool.startswith(("ask_", "request_"))]

        await browser.send_form("/try", question=PETS, domain="hr")
        assert (len(await browser.ids(show="trials")), await browser.ids()) == (2, [])
        assert "No question is waiting" in await browser.words("/unanswered")
        assert daily_totals(app, datetime.now(UTC).date()) == []
        assert month_spend(app).used == model.billed_micros + model.exam_micros > 0
        assert "personal report" in words_of(await browser.send_form("/try", question="My manager is harassing me"))


async def test_a_case_keeps_its_country_group_and_earlier_turns(pages, model, configure):
    configure(review_dms=True)
    answer = citing("Managers in Germany get 30 days {Bonus leave}.")
    model.script(then=lambda r: answer(r) if "30 days" in r.text and "bonus leave?" in r.text else "NOT_FOUND")
    before = past_run("before", thread="DUANN:1.1", channel="DUANN", goal="Is there bonus leave?", user="UBOB")
    run = past_run("run", thread="DUANN:1.1", channel="DUANN", goal="And how much is it?", restricted_to=["SBOSS"])
    async with pages(before, run) as (app, browser):
        sources = Sources(app.engine)
        for country, days in [("DE", 30), ("FR", 20)]:
            text = f"# Bonus leave\n\nManagers in {'Germany' if country == 'DE' else 'France'} get {days} days."
            sources.apply(sources.preview_upload(f"{country}.md", text.encode(), Tags("SBOSS", country)))
        app.people.remember("UANN", country="DE")
        await browser.sign_in(app, groups=["SBOSS"])
        await browser.send_form("/runs/run/test", text="30 days")
        assert "HR Germany 1 earlier turn SBOSS" in await browser.words("/test-set")
        assert "1 of 1 right" in await run_tests(browser)
        assert "20 days" not in model.requests[-1].text

        await browser.sign_in(app)
        assert "how much" not in await browser.words("/test-set")
        erase_person(app.engine, "UBOB", app.domains.values(), forget_person)
        assert (Annotations(app.engine).cases(), await browser.ids(show="trials")) == ([], [])


async def test_a_fix_is_proved_in_the_browser(pages, model):
    dogs = citing("Dogs are welcome on Fridays {Dogs}.")
    model.script(then=lambda request: dogs(request) if "welcome on Fridays" in request.text else "NOT_FOUND")
    async with pages() as (app, browser):
        await browser.sign_in(app)
        await browser.upload("leave.md", "# Leave\n\nYou get 25 days.")
        await browser.send_twice("/test-set", question="Are dogs allowed?", expected="Mondays", domain="hr", once="x")
        [case] = re.findall(r'href="/review(/test-set/\w+)"', (await browser.get("/test-set")).text)
        await browser.send_form(f"{case}/edit", question="Are dogs allowed in the office?", expected="on Fridays")
        assert "0 of 1 right" in await run_tests(browser)
        await browser.upload("dogs.md", "# Dogs\n\nDogs are welcome on Fridays.")
        page = await run_tests(browser, label="With dogs")
        assert "1 better, 0 worse. Changed in between: the handbook." in page
        assert re.search("Before wrong .* After right .* Dogs are welcome", page)
        assert "1 not scored out of money" in await run_tests(browser, cap="0")
        assert "such as 2.50" in await run_tests(browser, cap="nan")
        await browser.send_form(case)
        assert "There are none yet" in await browser.words("/test-set")


async def test_a_test_run_shows_its_progress_and_can_be_stopped(pages, model):
    model.script(then=Reply("NOT_FOUND", wait_for=(go := threading.Event())))
    async with pages(past_run("a"), past_run("b"), sample=True) as (app, browser):
        await browser.sign_in(app)
        for run_id in "ab":
            await browser.send_form(f"/runs/{run_id}/test", text="NOT_FOUND")
        page = await browser.send_form("/test-runs", cap="1")
        assert "0 of 2 tests done" in words_of(page)
        assert "running already" in words_of(await browser.send_form("/test-runs", cap="1"))
        await until(lambda: model.requests)
        await browser.send_form(f"/test-runs/{page.url.params['after']}/stop")
        go.set()
        while "data-live" in (page := await browser.get(page.url)).text:
            await asyncio.sleep(0.05)
        assert "1 of 1 right , 1 not run stopped" in words_of(page)


async def test_two_broken_answers_show_as_worse_after_a_run_that_scored_neither(pages, model):
    model.script(then=LEAVE_ANSWER)
    async with pages(sample=True) as (app, browser):
        await browser.sign_in(app)
        for question in (LEAVE, f"{LEAVE} Thanks."):
            await browser.send_form("/test-set", question=question, expected="14 days", domain="hr")
        assert "2 of 2 right" in await run_tests(browser)
        assert "0 better, 0 worse, 2 could not be compared" in await run_tests(browser, cap="0")
        model.script(then="NOT_FOUND")
        assert "0 better, 2 worse." in await run_tests(browser)


async def test_a_case_keeps_its_askers_country_though_no_source_has_one(pages):
    async with pages(past_run("a")) as (app, browser):
        app.people.remember("UANN", country="ES")
        await browser.sign_in(app)
        await browser.send_form("/runs/a/test", text="14 days")
        assert "HR Spain" in await browser.words("/test-set")


async def test_the_overview_and_what_is_waiting(pages):
    now = datetime.now(UTC)
    runs = [
        *(past_run(f"a{n}") for n in range(2)),
        past_run("gap", status="not_found", goal="Ann here, a shed?", gaps=["Is there a bike shed?"], channel="DUANN"),
        past_run("own", status="quoted", goal="My balance?", marks=["personal"]),
        past_run("report", domain="none", concern="crisis"),
        past_run("trial", channel="eval"),
    ]
    referrals = [
        ("a0", "reply", "Done", 90, {"state": "closed", "answered_at": now - timedelta(minutes=60)}),
        ("gap", "reply", "Ann wants a shed", 3 * 24 * 60, {}),
        ("own", "decision", "My trip", 300, {"state": "taken"}),
    ]
    async with pages(*runs) as (app, browser):
        Annotations(app.engine).rate("a1", "UANN", False)
        with Session(app.engine) as session, session.begin():
            for run_id, expects, subject, age, more in referrals:
                sent = {"channel": "CTEAM", "ts": "1.1", "created_at": now - timedelta(minutes=age)}
                sent["waiting_since"] = None if "answered_at" in more else sent["created_at"]
                session.add(ReferralRow(id=run_id, run_id=run_id, expects=expects, subject=subject, **sent, **more))
        await browser.sign_in(app)
        await browser.upload("leave.md", "# Leave\n\nYou get 14 working days.")
        overview, waiting = await browser.words("/overview"), await browser.words("/waiting")
    for part in (
        "Answered in full 50% 2 of 4 questions",
        "Answered in part 25%",
        "Not answered 25%",
        "Passed to a person 2",
        "Thumbed down 1",
        "time to reply is 30 minutes",
        "Cost per answer $0.0027",
        "Leave › Annual 3",
        "Is there a bike shed? 1",
        "2 requests waiting for a person, the oldest for 3 days",
        "1 answer to look at",
        "1 message may have been a personal report",
    ):
        assert part in overview
    assert "(Hidden: it was said in a DM.) open Someone, in a DM 3 days" in waiting
    assert "(Hidden: it is personal to the asker.) taken Someone 5 hours" in waiting
    assert "Done" not in waiting
