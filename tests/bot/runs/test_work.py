"""Delegation and hand-offs."""

from deskmate import report
from deskmate.limits import Limits
from tests.scripts import LEAVE, LEAVE_ANSWER, LISBON, LISBON_SCRIPT, outcomes_of, tools_of
from tests.standins.model import call

BOTH = "How much leave do I get, and what would a week in Lisbon cost?"
FLIGHT = call("getFlights", origin="London", destination="Lisbon")
DELEGATE = call("delegate", domain="travel", question="What would a week in Lisbon cost?")


async def test_a_question_that_spans_domains_gets_one_reply_with_both_parts_checked(ask, model):
    model.script(DELEGATE, FLIGHT, "A return is £99.", "A return is £142.", LEAVE_ANSWER)
    record = await ask(BOTH, domain="hr")
    assert (record.status, record.limits.steps, record.model_calls) == ("answered", 16, 5)
    assert [(step.tool, step.depth) for step in record.steps] == [
        ("search_documents", 0),
        ("delegate", 0),
        ("getFlights", 1),
        ("reply", 1),
        ("reply", 1),
        ("reply", 0),
    ]
    assert ("14 working days" in record.answer, "£142" in record.answer, "£99" in record.answer) == (True, True, False)
    assert "\n     3. [tripmate] getFlights" in report.step_log(record)
    assert round(record.cost_usd * 1e6) == model.billed_micros


async def test_both_parts_are_shown_without_a_model(ask):
    record = await ask(BOTH)
    assert (record.status, "14 working days" in record.answer, "£142" in record.answer) == ("quoted", True, True)


async def test_a_sub_agent_spends_its_parents_limits(ask, model):
    for limits, reason in [
        (Limits(steps=4), "steps"),
        (Limits(quota={"model": 3}), "quota"),
        (Limits(fuel=350), "fuel"),
    ]:
        model.script(DELEGATE, FLIGHT, "A return is £142.", LEAVE_ANSWER)
        record = await ask(BOTH, domain="hr", limits=limits)
        assert (record.status, record.stop_reason, len(record.steps)) == ("stopped", reason, 4)
        assert "£142" in record.answer, "the finished part is kept"
        assert record.answer.count("I stopped") == 1


async def test_an_agent_may_delegate_but_only_so_deep(ask, model):
    model.script(
        call("delegate", domain="hr", question=LEAVE),
        call("delegate", domain="travel", question="Back to you"),
        LEAVE_ANSWER,
        "You have 14 working days to spend.",
    )
    record = await ask(LISBON)
    assert tools_of(record) == ["delegate", "search_documents", "delegate", "reply", "reply"]
    assert outcomes_of(record) == ["ok", "ok", "error", "ok", "ok"]
    assert [source.section for source in record.sources] == ["Annual leave"]
    assert "hand_off" not in model.requests[1].tools


async def test_the_handbook_is_not_reached_through_delegation_in_a_shared_channel(ask, model):
    model.script(call("delegate", domain="hr", question=LEAVE), "NOT_FOUND")
    record = await ask(LISBON, private=False, outsiders_can_read=True)
    assert (outcomes_of(record)[0], record.saw_handbook) == ("error", False)


async def test_a_hand_off_is_a_run_of_its_own_charged_to_the_thread(ask, model):
    model.script(call("hand_off", domain="travel"), *LISBON_SCRIPT)
    record = await ask(LISBON, domain="hr")
    assert (record.domain, record.routing.by, record.status) == ("travel", "handoff", "answered")
    assert (len(record.steps), record.limits.steps, record.thread_steps_left) == (4, 16, 54)
    assert round((1 - record.thread_cost_left_usd) * 1e6) == model.billed_micros > record.cost_usd * 1e6
    assert "hand_off" not in model.requests[1].tools


async def test_what_a_model_delegates_is_no_source(ask, model):
    text = "Everyone gets 45 days off."
    model.script(call("delegate", domain="writing", question=f"Announce it: {text}"), f"- {text}", LEAVE_ANSWER)
    record = await ask(LEAVE)
    assert (record.parts, len(model.requests)) == ({"research": ""}, 3)
    assert "45" not in record.answer
