import pytest

from deskmate.checks.judge.exam import PAPERS
from deskmate.runs.judging import fitness
from deskmate.runs.turn import standalone_guard
from tests.conftest import warm_app
from tests.standins.judge import Judge


@pytest.fixture(autouse=True)
def judged(model, configure):
    configure(judge_model="")


async def take():
    async with warm_app(sample=None) as app:
        return await fitness(app.judge, standalone_guard(app, "exam"), app.engine)


async def test_the_exam_has_the_token_limit_of_real_judging(model, configure):
    configure(judge_max_tokens=777)
    model.script(then=Judge())
    await take()
    assert {request["max_completion_tokens"] for request in model.requests} == {777}


async def test_another_token_limit_means_another_exam(model, configure):
    model.script(then=Judge())
    assert (await take()).fit
    model.script(then=Judge(fit=False))
    assert (await take()).fit
    configure(judge_max_tokens=777)
    assert not (await take()).fit


async def test_a_model_that_slips_once_passes_its_second_sitting(model):
    model.script("Looks fine to me.", then=Judge())
    assert (await take()).fit


async def test_a_model_that_fails_twice_is_unfit(model):
    model.script(then=(judge := Judge(fit=False)))
    assert not (await take()).fit
    assert len(judge.exams) == 2 * len(PAPERS)
