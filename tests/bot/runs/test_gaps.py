"""What the handbook does not answer reaches its owner, with no person in it."""

import asyncio

import pytest

from deskmate.review.unanswered import close_gaps, unanswered
from deskmate.store.privacy.views import Views
from tests.conftest import warm_app
from tests.scripts import LEAVE, PETS
from tests.standins.model import call, citing

ANSWER = "Full-time employees get 14 working days of annual leave {Annual leave}."
DOGS, SABBATICAL = "May staff bring a dog to the office?", "Is there a sabbatical?"


async def open_gaps():
    async with warm_app(sample=None) as app:
        groups = await asyncio.to_thread(unanswered, app, Views(app.engine, app.settings, None, frozenset()))
    return {gap.question: gap.id for group in groups for gap in group.gaps}


async def test_a_reply_answers_one_part_and_names_the_other_as_a_gap(ask, model):
    model.script(citing(f"{ANSWER}\nGAP: {DOGS}"))
    record = await ask(f"{LEAVE} And can Biscuit come in?", channel="DUANN")
    assert record.status == "answered"
    assert record.gaps == [DOGS]
    assert f"noted it for the People team, in these words:\n- {DOGS}" in record.answer
    assert list(await open_gaps()) == [DOGS]


@pytest.mark.parametrize("reply", [f"NOT_FOUND\nGAP: {DOGS}", f"NOT_FOUND GAP: {DOGS}", f"**GAP:** {DOGS}"])
async def test_a_reply_that_is_only_a_gap_found_nothing(ask, model, reply):
    model.script(reply)
    record = await ask(PETS, channel="DUANN")
    assert record.status == "not_found"
    assert record.gaps == [DOGS]


async def test_a_question_with_no_gap_is_listed_only_if_its_words_may_be_read(ask, model):
    model.script(then="NOT_FOUND")
    await ask("Is Biscuit allowed in the office?", channel="DUANN", domain="hr")
    await ask(PETS, private=False)
    assert list(await open_gaps()) == [PETS]


@pytest.mark.parametrize(
    "gap",
    [
        "May Ann bring a dog?",
        "May @UBOB bring a dog?",
        "May Zebedee bring a dog?",
        "Is there a form at https://dogs.example/form?",
        "Dogs are welcome on Fridays.",
    ],
)
async def test_a_gap_with_a_person_or_an_invention_is_shown_to_nobody(ask, model, gap):
    model.judge.rejects = ["Zebedee"]
    model.script(citing(f"{ANSWER}\nGAP: {gap}"))
    record = await ask(f"{LEAVE} And a dog?", channel="DUANN")
    assert record.gaps == []
    assert record.answer.endswith("The handbook does not answer the rest of your message.")


async def test_a_gap_in_a_personal_conversation_is_promised_to_nobody(ask, model):
    model.script(call("leave_balance"), f"NOT_FOUND\nGAP: {SABBATICAL}")
    record = await ask("What is my balance, and is there a sabbatical?", channel="DUANN", domain="hr")
    assert f"The handbook does not answer this:\n- {SABBATICAL}" in record.answer
    assert await open_gaps() == {}


async def test_answering_one_gap_leaves_the_runs_other_open(ask, model):
    model.script(f"NOT_FOUND\nGAP: {DOGS}\nGAP: {SABBATICAL}")
    await ask("Dogs? Sabbaticals?", channel="DUANN", domain="hr")
    dogs = (await open_gaps())[DOGS]
    async with warm_app(sample=None) as app:
        close_gaps(app.engine, [dogs])
    assert list(await open_gaps()) == [SABBATICAL]


async def test_only_not_found_means_giving_up(ask, model):
    model.script(citing("The policy has no limit on sick days {Sick leave}."))
    assert (await ask("Is there a limit on sick leave?")).status == "answered"
