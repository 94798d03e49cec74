"""How a run ends: checks, retries, direct mode and history."""

import pytest

from deskmate.limits import Limits
from deskmate.report import step_log
from deskmate.tuning import tuning
from tests.scripts import LEAVE, LEAVE_ANSWER, LISBON, LISBON_SCRIPT, outcomes_of, tools_of
from tests.standins.model import Reply, call, citing

INVENTED = citing("You get 33 working days of annual leave {Annual leave}.")


async def test_a_failed_check_gets_one_retry_with_the_reason(ask, model):
    model.script(INVENTED, LEAVE_ANSWER)
    record = await ask(LEAVE)
    assert (outcomes_of(record), record.status) == (["ok", "refused", "ok"], "answered")
    assert '"33 working days" is in no cited passage' in model.requests[1].last
    assert "NOT_FOUND" not in model.requests[1].last
    assert "33 working" not in step_log(record)
    assert "33 working" in step_log(record, full=True)


@pytest.mark.parametrize(("limits", "calls"), [(Limits(), 2), (Limits(steps=2), 1), (Limits(quota={"model": 1}), 1)])
async def test_after_that_the_passages_take_the_place_of_the_models_words(ask, model, limits, calls):
    model.script(then=INVENTED)
    record = await ask(LEAVE, limits=limits)
    assert (record.status, record.stop_reason, len(model.requests)) == ("quoted", None, calls)
    assert "14 working days" in record.answer
    assert "33" not in record.answer + record.gist


async def test_a_note_is_kept_but_is_no_evidence(ask, model):
    model.script(call("write_note", text="Everyone gets 33 working days"), then=INVENTED)
    record = await ask(LEAVE)
    assert (record.notes, record.status) == (["Everyone gets 33 working days"], "quoted")


async def test_the_model_is_not_told_that_a_tool_which_it_used_has_gone(ask, model):
    model.script(call("search_documents", query="holiday"), INVENTED, LEAVE_ANSWER)
    await ask(LEAVE)
    first, _, retry = model.requests
    added = retry["messages"][len(first["messages"]) :]
    assert ([one["role"] for one in added], retry.tools) == (["assistant", "tool", "assistant", "user"], first.tools)


async def test_a_pitch_without_tools_is_replaced_by_the_facts(ask, model):
    model.judge.rejects = ["sunny"]
    model.script(then="Lisbon is sunny and flights are cheap!")
    record = await ask(LISBON)
    assert record.status == "quoted"
    assert "£142" in record.answer
    assert "cheap" not in record.answer


async def test_a_question_needs_no_citation(ask, model):
    model.script("Do you work full-time or part-time?")
    record = await ask(LEAVE)
    assert (record.status, record.sources) == ("needs_input", [])


async def test_a_true_figure_under_the_wrong_citation_fails_and_the_retry_is_told_where_it_is(ask, model):
    model.script(citing("Full-time employees get 14 working days of leave {Childcare leave}."), LEAVE_ANSWER)
    record = await ask(LEAVE)
    assert (record.status, [step.outcome for step in record.steps]) == ("answered", ["ok", "refused", "ok"])
    assert f"is in passage {model.requests[0].cite('Annual leave')}, which you did not cite" in model.requests[1].last


async def test_a_reply_cut_short_says_so(ask, model):
    model.script(lambda request: Reply(f"{LEAVE_ANSWER(request)} Ask your", finish="length"))
    assert "cut short at the limit of 8,192 tokens" in (await ask(LEAVE)).answer


@pytest.mark.parametrize(
    "reply",
    [
        Reply(""),
        Reply(None, finish="length"),
        Reply(None, finish="content_filter"),
        Reply("\ud83d"),
        call("calculate", expression="\ud83d\0"),
        Reply(raw=""),
        Reply(raw="null"),
        Reply(raw='{"choices": []}'),
        Reply(raw='{"choices": [{"message": 7}]}'),
        Reply(status=400),
    ],
    ids=ascii,
)
async def test_a_useless_reply_ends_in_the_passages(ask, model, reply, monkeypatch):
    monkeypatch.setattr(tuning, "model_retry_pauses", (0, 0))
    model.script(then=reply)
    record = await ask(LEAVE)
    assert record.status in ("quoted", "stopped")
    assert "14 working days" in record.answer


async def test_a_long_question_within_the_limit_is_searched(ask):
    assert (await ask(f"{LEAVE} " * 200, domain="hr")).steps[0].outcome == "ok"


async def test_a_retry_is_no_step_and_a_refused_request_costs_nothing(ask, model):
    model.script(Reply(status=503), LEAVE_ANSWER)
    record = await ask(LEAVE, limits=Limits(steps=2, quota={"model": 1}))
    assert (record.status, len(model.requests)) == ("answered", 2)
    assert len(model.billed) == 2  # The second try, and the judge.
    assert round(record.cost_usd * 1e6) == model.billed_micros
    assert "Tried the model again" in step_log(record)


async def test_direct_mode_reuses_the_results_so_far(ask, model, travel):
    model.script(*LISBON_SCRIPT[:2], then=Reply(status=500))
    record = await ask(LISBON)
    assert (record.mode, record.status) == ("direct", "quoted")
    assert (tools_of(record), len(travel.requests)) == (["lookupTraveler", "getWeather", "getFlights"], 1)


async def test_direct_mode_finds_nothing_when_nothing_matches(ask):
    record = await ask("xylophone quasar", domain="hr")
    assert (record.status, record.sources) == ("not_found", [])


async def test_an_earlier_answer_is_no_evidence(ask, model):
    model.script(*LISBON_SCRIPT, call("lookupTraveler"), then="As I said, it is £142.")
    await ask(LISBON, thread="t")
    assert outcomes_of(await ask("How much was that?", thread="t"))[:3] == ["ok", "refused", "refused"]


async def test_history_is_bounded_and_holds_no_passages(ask, model, configure, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("DESKMATE_MODEL")
        for letter in "abcdefgh":
            await ask(f"What is the notice period in case {letter}?", thread="t")
    model.script("NOT_FOUND")
    await ask("Which pension contributions does the company pay for employees?", thread="t")
    history = [message["content"] for message in model.requests[0]["messages"][:-1] if message["role"] != "system"]
    assert [question[-2] for question in history[::2]] == list("cdefgh")
    assert set(history[1::2]) == {"(Tool results were shown as they were.)"}


async def test_history_from_the_handbook_is_dropped_once_a_channel_is_shared(ask, model):
    model.script(LEAVE_ANSWER, "Where would you like to go?")
    await ask(LEAVE, thread="t")
    await ask(LISBON, thread="t", outsiders_can_read=True, private=False)
    assert "14 working days" not in model.requests[1].text


async def test_a_crash_becomes_a_failed_run(ask, monkeypatch):
    monkeypatch.setattr("deskmate.runs.replies.quoted", lambda *_: 1 / 0)
    record = await ask(LEAVE)
    assert (record.status, len(record.steps)) == ("failed", 1)
    assert record.run_id in record.answer


async def test_house_rules_reach_the_model(ask, model, configure):
    configure(domains__hr__house_rules="Say colleague, never employee.")
    model.script(LEAVE_ANSWER)
    await ask(LEAVE)
    assert "Say colleague" in model.requests[0].text


async def test_backing_away_after_a_failed_check_still_shows_the_passages(ask, model):
    model.script("You get 14 working days [99].", "There is no information on that in the cited passages.")
    record = await ask(LEAVE)
    assert (record.status, "14 working days" in record.answer) == ("quoted", True)
