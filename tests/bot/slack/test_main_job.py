"""The main cases, through the real Bolt app, the queue and a model served over HTTP."""

import re
from itertools import count

import pytest

from tests.scripts import FORM, LEAVE, LEAVE_ANSWER, LISBON, LISBON_SCRIPT, PETS, SUM, SUM_SCRIPT
from tests.standins.model import KEY, Reply, call, hung
from tests.standins.people import AT_BOT
from tests.standins.slack import SIGNING_SECRET


@pytest.fixture
def mention(bot, people):
    """Asks in a channel, and returns the one answer, its log and the stored run."""

    async def run(question):
        async with bot() as app:
            thread = await people.say(f"{AT_BOT} {question}")
            await people.answered(thread)
            [record] = app.runs.newest()
        [answer], [log] = people.texts(thread), people.logs(thread)
        return answer, log, record

    return run


@pytest.mark.parametrize("mode", ["socket", "http"])
async def test_a_sum_goes_through_calculate_and_names_its_sources(mention, model, slack, monkeypatch, mode):
    if mode == "http":
        monkeypatch.delenv("SLACK_APP_TOKEN")
        monkeypatch.setenv("SLACK_SIGNING_SECRET", SIGNING_SECRET)
    model.script(*SUM_SCRIPT)
    answer, log, record = await mention(SUM)

    assert record.status == "answered"
    assert "20 working days" in answer
    assert "Sample company" in answer
    assert "Childcare leave* (leave.md): “Parents of a child under 7 can take up to 6 working days" in answer
    assert re.search(r"3 steps · \$0\.00\d\d · [\d.]+ s · thread has 57 steps and \$0\.99\d\d left", log)
    assert ["files" in message for message in slack.messages] == [False, True]
    for expected in (
        f"Goal:    {SUM}",
        "Routing: hr",
        "run 8 steps, $0.25, 120 s",
        ' 2. calculate(expression="14 + 6")',
    ):
        assert expected in log
    assert "ok: 14 + 6 = 20" in log
    assert f"{record.steps[1].tokens:,} tokens · ${record.steps[1].running_cost_usd:.4f} so far" in log


async def test_an_uncovered_question_cites_nothing_and_names_whom_to_ask(mention, model, configure):
    configure(contact="Priya in #people")
    model.script("NOT_FOUND, but I expect that dogs are welcome [1].")
    answer, log, record = await mention(PETS)

    assert (record.status, record.sources) == ("not_found", [])
    assert "Please ask Priya in #people." in answer
    assert "[1]" not in answer
    assert "dogs" not in answer + log


async def test_direct_mode_never_presents_a_passage_as_the_answer(mention):
    answer, _, record = await mention(PETS)

    assert (record.mode, record.status, record.model_calls) == ("direct", "quoted", 0)
    assert "may not answer your question" in answer
    assert "ask the People team" in answer


async def test_repeated_searches_are_refused_and_the_third_stops_the_run(mention, model):
    model.script(then=call("search_documents", query="form HR-12"))
    answer, log, record = await mention(FORM)

    assert (record.status, record.stop_reason) == ("stopped", "loop")
    assert [step.outcome for step in record.steps] == ["ok", "ok", "repeat", "repeat", "repeat"]
    assert "repeats step 2" in model.requests[-1].last
    assert all(FORM in request.text for request in model.requests)
    for expected in ("stuck in a loop", "refused as a repeat (3 times)", f"*Still unanswered:* “{FORM}”", "form HR-4"):
        assert expected in answer
    assert " 5. search_documents" in log
    assert "stopped by the loop limit" in log


async def test_ever_new_searches_are_stopped_by_the_step_cap(mention, model):
    numbers = count()
    model.script(then=lambda _: call("search_documents", query=f"form HR-12 version {next(numbers)}"))
    answer, log, record = await mention(FORM)

    assert (record.stop_reason, len(record.steps), len(model.requests)) == ("steps", 8, 7)
    assert "limit of 8 steps" in answer
    assert " 8. search_documents" in log


async def test_a_trip_takes_four_steps(mention, model):
    model.script(*LISBON_SCRIPT)
    answer, log, record = await mention(LISBON)

    assert [step.tool for step in record.steps] == ["lookupTraveler", "getWeather", "getFlights", "reply"]
    assert (record.domain, record.status) == ("travel", "answered")
    for expected in ("Hi Alex!", "£142 return", "11°C to 19°C", "MET Norway"):
        assert expected in answer
    assert "450" not in " ".join([answer.split("\n")[0], *re.findall("£.*", answer + log)]), "the budget is private"
    assert not any("Budget" in request.text for request in model.requests)


@pytest.mark.parametrize(("cap", "missing"), [(1, "weather, flights"), (2, "flights")])
async def test_a_cap_stops_a_trip_after_that_many_tools(mention, model, configure, cap, missing):
    configure(limits__steps=cap)
    model.script(*LISBON_SCRIPT)
    answer, _, record = await mention(LISBON)

    assert [step.tool for step in record.steps] == ["lookupTraveler", "getWeather"][:cap]
    assert (record.stop_reason, len(model.requests)) == ("steps", cap)
    assert f"still missing: {missing})" in answer
    assert "Alex Sample" in answer


@pytest.mark.parametrize(
    ("reason", "setting", "value", "words"),
    [
        ("cost", "limits__cost", 0.001, "this run's budget of $0.0010"),
        ("thread_cost", "limits__thread_cost", 0.001, "this thread's budget"),
        ("user_cost", "limits__user_cost", 0.001, "your daily budget"),
        ("workspace_cost", "limits__workspace_cost", 0.001, "the workspace's monthly budget"),
        ("thread_steps", "limits__thread_steps", 1, "this thread reached its limit of 1 step"),
        ("fuel", "limits__fuel", 100, "100 fuel"),
        ("quota", "limits__quota__model", 0, "quota of 0 model calls"),
        ("time", "limits__time", 3, "time limit of 3 s"),
    ],
)
async def test_each_limit_fires_alone(mention, model, configure, reason, setting, value, words):
    configure(**{setting: value})
    model.script(then=hung())
    answer, log, record = await mention(LEAVE)

    assert (record.status, record.stop_reason) == ("stopped", reason)
    assert len(model.requests) == (reason == "time")
    assert words in answer
    assert "14 working days" in answer, "the partial work is kept"
    assert f"stopped by the {reason} limit" in log


@pytest.mark.parametrize(
    ("script", "status", "words"),
    [
        ([Reply(status=401)], "failed", "rejected the key in OPENAI_API_KEY"),
        ([Reply(status=429), LEAVE_ANSWER], "answered", "Full-time employees get 14"),
        ([Reply(status=500)] * 3, "quoted", "The model is unavailable (the model provider answered HTTP 500)"),
        ([Reply(raw="{not json"), LEAVE_ANSWER], "answered", "Full-time employees get 14"),
        ([call("no_such_tool"), call("calculate", wrong=1), LEAVE_ANSWER], "answered", "Full-time employees get 14"),
    ],
)
async def test_provider_errors_end_in_an_answer_or_a_reason(mention, model, script, status, words):
    model.script(*script)
    answer, log, record = await mention(LEAVE)

    assert record.status == status
    assert words in answer
    assert KEY not in answer + log
    assert "Traceback" not in answer + log
