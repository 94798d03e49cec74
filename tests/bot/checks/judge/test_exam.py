from deskmate.checks.exam import PAPERS
from deskmate.runs.turn import standalone_guard
from deskmate.runs.verify import fitness
from tests.conftest import warm_app


async def take():
    async with warm_app(sample=None) as app:
        return await fitness(app.judge, standalone_guard(app, "exam"), app.engine)


async def test_the_exam_has_the_token_limit_of_real_judging(model, configure):
    configure(judge_max_tokens=777)
    await take()
    assert {request["max_completion_tokens"] for request in model.judge.exams} == {777}


async def test_another_token_limit_means_another_exam(model, configure):
    assert (await take()).fit
    model.judge.fit = False
    assert (await take()).fit
    configure(judge_max_tokens=777)
    assert not (await take()).fit


async def test_a_model_that_slips_once_passes_its_second_sitting(model):
    model.judge.exam_reply = lambda _: "Looks fine to me." if len(model.judge.exams) == 1 else None
    assert (await take()).fit


async def test_a_model_that_fails_twice_is_unfit(model):
    model.judge.fit = False
    assert not (await take()).fit
    assert len(model.judge.exams) == 2 * len(PAPERS)
