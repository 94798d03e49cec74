"""The rules of a run: what counts as a step, and when each limit refuses."""

import json

import pytest

from deskmate.limits import Limits
from tests.scripts import LEAVE, LEAVE_ANSWER, LISBON, LISBON_SCRIPT, SUM, SUM_SCRIPT, outcomes_of, tools_of
from tests.standins.model import Reply, batch, call, hung


async def test_a_simple_answer_takes_one_model_call(ask, model):
    model.script(LEAVE_ANSWER)
    record = await ask(LEAVE)
    assert (tools_of(record), record.model_calls) == (["search_documents", "reply"], 1)
    [request], [usage, _judged] = model.requests, model.billed
    assert request["max_completion_tokens"] == 8192
    assert record.steps[1].tokens == sum(usage.values())
    assert round(record.cost_usd * 1e6) == model.billed_micros


async def test_a_cap_of_one_runs_the_search_and_no_model_call(ask, model):
    record = await ask(LEAVE, limits=Limits(steps=1))
    assert (tools_of(record), record.stop_reason, model.requests) == (["search_documents"], "steps", [])


async def test_a_run_that_fits_its_cap_exactly_is_answered(ask, model):
    model.script(*LISBON_SCRIPT)
    assert (await ask(LISBON, limits=Limits(steps=4))).status == "answered"


async def test_a_batch_runs_in_order_up_to_the_cap(ask, model, travel):
    model.script(batch(LISBON_SCRIPT[0], call("bookHotel"), LISBON_SCRIPT[2], LISBON_SCRIPT[1]))
    record = await ask(LISBON, limits=Limits(steps=3))
    assert tools_of(record) == ["lookupTraveler", "bookHotel", "getFlights"]
    assert [step.tokens > 0 for step in record.steps] == [True, False, False]
    assert (record.stop_reason, travel.requests) == ("steps", [])
    assert "£142" in record.answer


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (call("getWeather", place="Lisbon"), "The hr agent has no tool getWeather"),
        (call("calculate", sum="1+1"), "expression: Field required"),
        (call("calculate", expression="9**9**9"), "whole exponent of at most"),
        (Reply(calls=[("calculate", '{"expression": ')]), "not a JSON object"),
        (Reply(calls=[("calculate", "[1, 2]")]), "not a JSON object"),
    ],
)
async def test_a_wrong_call_is_a_step_and_repeating_it_is_a_loop(ask, model, mistake, words):
    model.script(then=mistake)
    record = await ask(LEAVE)
    assert outcomes_of(record) == ["ok", "error", "repeat", "repeat", "repeat"]
    assert words in record.steps[1].result
    assert record.stop_reason == "loop"


async def test_a_repeat_is_known_however_its_arguments_are_written(ask, model):
    spelled_out = json.dumps({"depart_date": None, "destination": " Lisbon", "origin": "London"})
    model.script(LISBON_SCRIPT[2], Reply(calls=[("getFlights", spelled_out)]), "A return is £142.")
    assert outcomes_of(await ask(LISBON)) == ["ok", "repeat", "ok"]


@pytest.mark.parametrize(("fuel", "calls", "status"), [(101, 1, "stopped"), (201, 1, "stopped"), (202, 2, "answered")])
async def test_fuel_is_100_a_model_call_and_1_a_tool_call(ask, model, fuel, calls, status):
    model.script(*SUM_SCRIPT)
    record = await ask(SUM, limits=Limits(fuel=fuel))
    assert (len(model.requests), record.status) == (calls, status)
    assert record.stop_reason == (None if status == "answered" else "fuel")


async def test_a_refused_call_uses_no_fuel(ask, model):
    model.script(call("search_documents", query=LEAVE), LEAVE_ANSWER)
    record = await ask(LEAVE, limits=Limits(fuel=201))
    assert (outcomes_of(record), record.status) == (["ok", "repeat", "ok"], "answered")


async def test_a_tools_quota_holds_whatever_the_fuel(ask, model, travel, configure):
    configure(limits__quota__getweather=1, limits__fuel=10_000)
    model.script(call("getWeather", place="Lisbon"), call("getWeather", place="Porto"))
    record = await ask(LISBON)
    assert (outcomes_of(record), record.stop_reason, len(travel.requests)) == (["ok", "refused"], "quota", 1)
    assert "quota of 1 getWeather call" in record.answer


async def test_thread_steps_add_up_over_runs(ask, model, configure):
    configure(limits__thread_steps=3)
    model.script(then=LEAVE_ANSWER)
    records = [await ask(LEAVE, thread=thread) for thread in ("a", "a", "a", "b")]
    assert [(len(r.steps), r.stop_reason) for r in records] == [
        (2, None),
        (1, "thread_steps"),
        (0, "thread_steps"),
        (2, None),
    ]


@pytest.mark.parametrize(
    ("reason", "same", "other"),
    [
        ("thread_cost", {"thread": "a", "user": "UBOB"}, {"thread": "b"}),
        ("user_cost", {"thread": "b"}, {"thread": "c", "user": "UBOB"}),
        ("workspace_cost", {"thread": "b", "user": "UBOB"}, None),
    ],
)
async def test_money_adds_up_in_each_scope(ask, model, configure, reason, same, other):
    configure(price__input=0, price__output=10, **{f"limits__{reason}": 0.03})
    model.script(then=Reply("NOT_FOUND", output_tokens=2000))
    assert (await ask(LEAVE, thread="a")).cost_usd == 0.02
    assert (await ask(LEAVE, **same)).stop_reason == reason
    assert len(model.requests) == 1
    if other:
        assert (await ask(LEAVE, **other)).status == "not_found"


async def test_a_hung_model_times_out_and_direct_mode_takes_over(ask, model, configure):
    configure(limits__model_timeout=1)
    model.script(hung())
    record = await ask(LEAVE)
    assert (record.mode, record.status, len(record.steps)) == ("direct", "quoted", 1)
    assert "did not answer in time" in record.answer
    assert record.cost_usd > 8192 * 5 / 1e6, "the provider may bill it, so the reservation stands"


async def test_a_hung_tool_times_out_and_the_reply_says_what_is_missing(ask, model, travel, configure):
    configure(limits__tool_timeout=3)
    travel.faults = ["hang"]
    model.script(*LISBON_SCRIPT[:3], "A return to Lisbon is £142.")
    record = await ask(LISBON)
    assert (outcomes_of(record), record.status) == (["ok", "timeout", "ok", "ok"], "answered")
    assert "**Weather:** getWeather did not answer in time." in record.answer


async def test_a_hung_tool_cannot_outlast_the_run(ask, travel):
    travel.faults = ["hang"]
    record = await ask("Weather in Lisbon?", limits=Limits(time=2))
    assert (outcomes_of(record), record.stop_reason) == (["timeout"], "time")


async def test_limits_layer_from_domain_to_flag(ask, configure):
    assert [(await ask(text)).limits.steps for text in (LEAVE, LISBON)] == [8, 16]
    configure(limits__steps=5, limits__quota__model=9)
    assert (await ask(LISBON)).limits.steps == 5
    configure(domains__travel__limits__steps=6, channels__cask__limits__steps=7)
    assert [(await ask(LISBON, channel=channel)).limits.steps for channel in ("CGEN", "CASK")] == [6, 7]
    limits = (await ask(LISBON, channel="CASK", limits=Limits(steps=9, quota={"calculate": 1}))).limits
    assert (limits.steps, limits.quota) == (9, {"model": 9, "calculate": 1})
