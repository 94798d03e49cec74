from deskmate import report
from tests.scripts import LEAVE, LEAVE_ANSWER, SUM, SUM_SCRIPT
from tests.standins.model import call, citing


def waste(record):
    return [step.waste for step in record.steps]


async def test_a_direct_run_wastes_nothing(ask, model):
    model.script(*SUM_SCRIPT)
    assert waste(await ask(SUM)) == [None] * 3


async def test_each_kind_of_waste_is_named(ask, model):
    model.judge.rejects = ["yachts"]
    sum_ = call("calculate", expression="14 * 2")
    model.script(
        sum_,
        sum_,
        call("search_documents", query="hotel limit"),
        call("search_documents", query="Hotel limit"),
        "Nonsense about yachts [1].",
        LEAVE_ANSWER,
    )
    record = await ask(LEAVE)
    unused = "its result was never used"
    assert waste(record) == [
        None,
        unused,
        "a repeat",
        unused,
        "the search found nothing new",
        "it failed the check",
        None,
    ]
    assert report.step_log(record).count("Wasted: ") == 5


async def test_arithmetic_without_calculate_is_marked(ask, model):
    model.judge.rejects = ["20 working days in all"]
    model.script(citing("That is 20 working days in all {Annual leave} {Childcare leave}."), *SUM_SCRIPT)
    record = await ask(SUM)
    assert (record.status, waste(record)[1]) == (
        "answered",
        "arithmetic done without calculate, which failed the check",
    )
