"""What counts as a question, and the figures that rest on it."""

import re
from datetime import UTC, date, datetime, timedelta

import httpx
from sqlmodel import Session

from deskmate.record import Provenance, Source
from deskmate.review.annotations import Annotations
from deskmate.review.digest import weekly_digest
from deskmate.review.figures import daily_totals, month_spend, step_costs
from deskmate.store.ledger import Budget, Reservation
from deskmate.store.questions import daily_questions, tally
from deskmate.store.review_tables import SavedAnswerRow
from deskmate_tools.handbook import Sources, Tags
from deskmate_tools.referrals import ReferralRow
from tests.documents import archive
from tests.history import past_run, words_of
from tests.scripts import LEAVE, LEAVE_ANSWER, PETS
from tests.standins.model import Reply
from tests.standins.people import AT_BOT

THREAD = "CGEN:1.1"


def questions(app):
    return dict(tally(daily_questions(app.engine, date.min)))


async def test_a_greeting_and_a_hand_off_change_no_figure(bot, people, model, configure):
    configure(people_channel="CTEAM")
    model.script(LEAVE_ANSWER, then="NOT_FOUND")
    async with bot() as app, httpx.AsyncClient() as http:
        for text in (LEAVE, "hello", PETS):
            thread = await people.say(f"{AT_BOT} {text}")
            await bot.idle()
        for label in ("Ask the People team", "Send"):
            await people.press(people.last(thread), label)
            await bot.idle()
        assert len(list(app.runs.newest())) == 4
        assert questions(app) == {"full": 1, "none": 1}
        assert 'deskmate_questions{answered="none",domain="hr"} 1.0' in (await http.get(f"{bot.address}/metrics")).text


async def test_a_question_counts_once_by_the_last_run_that_worked_on_it(pages):
    same_message = Provenance(message="wrong")
    runs = [
        past_run("wrong", status="not_found"),
        past_run("right", domain="travel", handed_from="wrong", provenance=same_message),
        past_run("asks", thread=THREAD, status="needs_input"),
        past_run("spain", thread=THREAD, goal="Spain", intent="answer", partial=True),
        past_run("chosen", thread=THREAD, clicked=True),
        past_run("handed", handed_to="travel"),
        past_run("ignored", status="needs_input"),
    ]
    async with pages(*runs, *runs) as (app, browser):
        await browser.sign_in(app)
        assert questions(app) == {"full": 1, "part": 1, "asked_back": 1}
        assert await browser.ids(answered="part") == ["spain"]
        assert "Questions 3 Answered in full 33%" in await browser.words("/charts")


async def test_an_answer_whose_gap_may_not_be_shown_is_still_in_part(ask, model):
    model.script(lambda request: f"{LEAVE_ANSWER(request)}\nGAP: Can Ann Archer bring a dog?")
    record = await ask(LEAVE)
    assert record.gaps == []
    assert record.partial


async def test_unanswered_lists_questions_and_ticks_only_the_same_one(pages):
    def nothing(run_id, goal, **more):
        return past_run(run_id, goal=goal, status="not_found", **more)

    runs = [
        past_run("asks", thread=THREAD, goal="Is there a meal voucher?", status="needs_input"),
        nothing("spain", "Spain", thread=THREAD, intent="answer"),
        nothing("more", "And after that?", intent="follow_up"),
        nothing("work", "Are dogs allowed at work?"),
        nothing("children", "Can I bring my children to the office?"),
        nothing("dog1", "can I bring my dog to the office"),
        nothing("dog2", "Can I bring my dog to the office?"),
    ]
    async with pages(*runs) as (app, browser):
        await browser.sign_in(app)
        page = (await browser.get("/unanswered")).text
    assert re.findall(r"(\d) ×</span> (.*?)</h2>", page) == [
        ("3", "Can I bring my dog to the office?"),
        ("1", "Can I bring my children to the office?"),
        ("1", "Is there a meal voucher?"),
    ]
    assert re.findall(r'name="runs" value="([^"]+)" checked', page) == ["dog2 dog1", "children", "asks"]


async def test_a_citation_is_laid_at_its_own_countrys_document(pages):
    cited = Source(n=1, document="leave.md", title="Leave", section="Leave", quote="", country="DE")
    async with pages(past_run("a", sources=[cited])) as (app, browser):
        for country in ("DE", "FR"):
            await browser.sign_in(app)
            await browser.upload(f"{country}.zip", archive({"leave.md": f"# Leave\n\nIn {country}."}), country=country)
        Annotations(app.engine).rate("a", "UANN", False)
        page = await browser.words("/handbook")
        assert "Leave (Germany) 1 of 1" in page
        assert "Cited 0 times" in await browser.words("/handbook/document", source="FR.zip", path="leave.md")


async def test_a_retried_calls_charge_is_its_own_and_a_correction_leaves_the_spending(pages, ask, model):
    model.script(Reply(status=504), then="NOT_FOUND")
    record = await ask(PETS, domain="hr")
    async with pages(sample=True) as (app, browser):
        unconfirmed = month_spend(app).unconfirmed
        assert unconfirmed > sum(step_costs(record).steps.values()) == model.billed_micros
        await browser.sign_in(app)
        page = (await browser.get("/charts")).text
        form = {name: re.search(rf'name="{name}" value="([^"]+)"', page)[1] for name in ("month", "charge")}
        assert 'value="9"' in (await browser.send_form("/charges", billed="9", **form)).text
        for page in await browser.send_twice("/charges", billed="0", once="x", **form):
            assert page.status_code == 200
        assert sum(row.cost_micros for row in daily_totals(app, date.min)) == model.billed_micros
        assert round(app.runs.get(record.run_id).cost_usd * 10**6) == model.billed_micros


async def test_last_months_charge_can_be_confirmed_at_the_amount_shown(pages):
    async with pages() as (app, browser):
        app.ledger.reserve([Budget("workspace_cost", "month:2020-01", 10**6)], 12_367, Reservation("m", id="c1"))
        await browser.sign_in(app)
        assert "Unconfirmed charges to check" in await browser.words("/overview")
        assert "charges of 2020-01: $0.0124" in await browser.words("/charts")
        done = await browser.send_form("/charges", month="month:2020-01", charge="c1", billed="$0.0124")
        assert "are corrected" in words_of(done)
        assert app.ledger.used("month:2020-01") == 12_367


async def test_the_digest_is_in_the_teams_words_and_holds_nobodys(pages):
    then = datetime.now(UTC) - timedelta(days=3)
    runs = [
        past_run("a", started_at=then),
        past_run("gap", started_at=then, channel="DUANN", gaps=["Is there a bike shed?"]),
        past_run("own", started_at=then, status="not_found", goal="Can my aunt Edna visit?"),
        past_run("boss", started_at=then, gaps=["When are the layoffs?"], restricted_to=["SBOSS"]),
    ]
    async with pages(*runs) as (app, _browser):
        (sources := Sources(app.engine)).apply(sources.preview_upload("leave.md", b"# Leave\n\n14 days.", Tags()))
        with Session(app.engine) as session, session.begin():
            sent = {"channel": "CTEAM", "subject": "Edna", "created_at": then, "waiting_since": then}
            session.add(ReferralRow(id="1", run_id="own", expects="reply", **sent))
            due = {"question": "Dogs?", "answer": "Yes", "author": "Bob", "dated": date.min, "review_on": then.date()}
            session.add(SavedAnswerRow(id="1", name="leave.md", source="leave.md", **due))
        digest = weekly_digest(app)
    assert digest["Questions"] == [
        "4 questions, of which 25% answered in full",
        "50% answered in part, and 25% not at all",
    ]
    assert digest["Commonest subjects"] == ["Leave: 3 answers"]
    assert digest["Not in the handbook"] == ["Is there a bike shed? (asked 1 time)"]
    assert digest["Waiting for you"] == ["1 request from staff, the oldest for 3 days"]
    assert digest["Saved answers that are due for review"] == ["Dogs?"]
