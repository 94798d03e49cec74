"""Who said what in a thread, what is pending there, and who may read it afterwards."""

import asyncio

import pytest

from deskmate.review.access import Reviewer
from deskmate.review.actions import NotFoundError, RefusedError, Review
from deskmate.review.cases import Cases
from deskmate.review.listing import Filters
from tests.conftest import warm_app
from tests.scripts import LEAVE_ANSWER, LISBON, LISBON_SCRIPT
from tests.standins.model import call

DAYS = "How many days of annual leave do I get?"


@pytest.fixture
def two_countries(tmp_path, deskmate):
    for country, days in (("Spain", 23), ("Germany", 30)):
        (file := tmp_path / f"{country}.md").write_text(f"# Leave in {country}\n\nYou get {days} days of annual leave.")
        deskmate("handbook", "add", file, "--country", country, "--yes")


async def countries():
    async with warm_app(sample=None) as app:
        return [await asyncio.to_thread(lambda user=user: app.people.find(user).country) for user in ("UANN", "UBOB")]


async def test_a_question_is_pending_only_for_the_person_it_was_put_to(two_countries, ask):
    place = {"thread": "t", "private": False}
    assert (await ask(DAYS, **place)).asked.wants == "country"
    assert (await ask("Annual leave in Spain", user="UBOB", **place)).intent != "answer"
    assert await countries() == [None, None]

    answered = await ask("I'm in Germany", **place)
    assert (answered.intent, "30 days" in answered.answer, "23 days" in answered.answer) == ("answer", True, False)
    assert await countries() == ["DE", None]


async def test_asking_about_a_country_or_answering_what_never_arrived_saves_none(two_countries, ask):
    await ask(DAYS, thread="asked")
    await ask("What about Spain?", thread="asked")
    await ask(DAYS, thread="undelivered", delivered_later=True)
    await ask("Spain", thread="undelivered")
    assert await countries() == [None, None]


def review(app, *domains):
    return Review(app, Reviewer("UREV", "Rev", frozenset(domains), frozenset()))


def all_that_shows(app, *domains):
    return [run.record.model_dump_json() for run in review(app, *domains).listing.every(Filters())]


async def test_after_a_hand_off_only_a_reviewer_of_both_domains_reads_the_question(ask, model):
    model.script(call("hand_off", domain="travel"), *LISBON_SCRIPT)
    await ask(f"{LISBON} after my divorce", domain="hr", private=False)
    async with warm_app(sample=None) as app:
        readers = [["hr"], ["travel"], ["hr", "travel"]]
        assert [["divorce" in run for run in all_that_shows(app, *one)] for one in readers] == [
            [False],
            [False],
            [True, True],
        ]


async def test_a_follow_up_hides_its_history_from_pages_search_and_the_test_set(ask, model):
    model.script(*LISBON_SCRIPT, LEAVE_ANSWER)
    await ask(LISBON, thread="t", private=False)
    follow_up = await ask("And annual leave for that?", thread="t", domain="hr", private=False)
    assert "Lisbon" in follow_up.steps[0].args["query"]
    async with warm_app(sample=None) as app:
        hr_only, both = review(app, "hr"), review(app, "hr", "travel")
        assert ["Lisbon" in run for run in all_that_shows(app, "hr")] == [False]
        assert [len(one.listing.page(Filters(q="annual"), 9)[0]) for one in (hr_only, both)] == [0, 1]
        with pytest.raises(RefusedError, match="hidden from you"):
            Cases(hr_only).add_run(follow_up.run_id, "14")
        Cases(both).add_run(follow_up.run_id, "14")
        assert (len(Cases(hr_only).all()), len(Cases(both).all())) == (0, 1)
        with pytest.raises(NotFoundError):
            Cases(hr_only).delete(follow_up.run_id)
