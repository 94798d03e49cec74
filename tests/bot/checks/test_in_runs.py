"""The judge and its exam in whole runs and in `deskmate check`, over HTTP."""

import asyncio
import io
import json
from datetime import UTC, datetime

import pytest

from deskmate import report
from deskmate.runs.turn import standalone_guard
from deskmate.runs.verify import fitness
from deskmate.store.ledger import month_scope
from tests.conftest import warm_app
from tests.standins.judge import Judge
from tests.standins.model import Reply, call, citing

QUESTION = "How many days of annual leave do I get?"
GERMAN = citing("In Vollzeit hast du 14 Arbeitstage Urlaub im Jahr {Annual leave}.")
ENGLISH = citing("Full-time employees get 14 working days of annual leave {Annual leave}.")
FALSE = citing("Contractors get 14 working days of annual leave {Annual leave}.")


def events(record):
    return " ".join(event.text for event in record.events)


async def test_the_judge_passes_another_language_and_costs_no_step(ask, model, configure):
    configure(limits__quota='{"model": 1}', limits__steps=2)
    model.judge.supported_by = "14"
    model.script(then=GERMAN)
    first, second = await ask(QUESTION), await ask(QUESTION)
    assert (first.status, first.checked_by, first.model_calls, first.judge_calls) == ("answered", "judge", 1, 1)
    assert "14 working days" in first.sources[0].quote == first.steps[-1].sentences[0].quote
    assert "You answer employees" not in model.judge.requests[0].text
    assert (len(model.judge.exams), len(model.judge.requests)) == (2, 2)
    async with warm_app(sample=None) as app:  # The exam is charged to the month, and to neither run.
        assert app.ledger.used(month_scope(datetime.now(UTC).date())) == model.billed_micros + model.exam_micros
    assert first.cost_usd == second.cost_usd


async def test_a_retry_is_told_which_sentence_failed_and_why(ask, model):
    model.judge.rejects = ["Contractors"]
    model.script(FALSE, then=ENGLISH)
    record = await ask(QUESTION)
    assert (record.status, record.judge_calls, "Contractors" in record.answer) == ("answered", 2, False)
    told = '"Contractors get 14 working days of annual leave." is not supported: no source says Contractors.'
    assert told in model.requests[-1].last


async def test_after_a_judges_rejection_a_retry_that_no_judge_read_is_not_posted(ask, model):
    model.judge.rejects = ["Contractors"]
    model.judge.script(None, then=Reply(status=400))
    model.script(FALSE, then=ENGLISH)
    assert (await ask(QUESTION)).status == "quoted"


@pytest.mark.parametrize(
    ("fit", "reply", "logged"),
    [
        (False, None, "has not passed the judge's exam"),
        (True, "It is fine.", "its reply could not be read"),
        (True, Reply(status=400), "HTTP 400"),
    ],
)
async def test_a_judge_that_cannot_be_used_leaves_the_passages(ask, model, fit, reply, logged):
    model.judge.fit = fit
    model.judge.script(then=reply)
    model.script(then=ENGLISH)
    record = await ask(QUESTION)
    assert record.status == "quoted"
    assert "My answer could not be checked" in record.answer
    assert logged in events(record)
    assert "Full-time employees get 14 working days of annual leave [" not in report.log_with_answer(record, full=False)


async def test_a_judge_call_that_a_limit_refuses_leaves_the_passages(ask, model, configure):
    configure(judge_max_tokens=100_000)
    model.script(then=ENGLISH)
    record = await ask(QUESTION)
    assert record.status == "quoted"
    assert "as a limit allowed no check" in record.answer
    assert "the cost limit allowed no call" in events(record)


async def test_with_the_judge_off_each_reply_says_how_little_was_checked(ask, model, configure):
    configure(judge_model="off")
    model.script(ENGLISH)
    record = await ask(QUESTION)
    assert record.checked_by == "exact"
    assert "Only the figures and sources of this reply were checked." in record.answer


async def test_a_proposal_that_no_judge_read_is_shown_for_the_asker_to_confirm(ask, model, configure):
    configure(people_channel="CPEOPLE")
    model.judge.script(then=Reply(status=400))
    model.script(call("ask_hr", message="Could I bring my goat to work?"))
    assert "my goat" in (await ask("Ask the People team about goats", domain="hr")).approval.proposal.text


async def test_a_run_that_fell_back_is_judged_by_the_fallback(ask, model, configure):
    configure(fallback_model="openai-chat:spare", fallback_price__input=1, fallback_price__output=5)
    model.script(then=lambda request: GERMAN(request) if request["model"] == "spare" else Reply(status=400))
    assert (await ask(QUESTION)).checked_by == "judge"
    assert {request["model"] for request in [*model.judge.exams, *model.judge.requests]} == {"spare"}


async def test_a_proposal_is_judged_before_it_is_shown(ask, model, configure):
    configure(people_channel="CPEOPLE")
    invented = call("ask_hr", message="My manager has agreed. May I bring a goat to work?")
    plain = call("ask_hr", message="Could I bring my goat to work?")
    model.judge.rejects = ["manager"]
    model.script(invented, then=plain)
    record = await ask("Ask the People team whether my goat may come to work", domain="hr")
    assert (record.status, record.judge_calls) == ("awaiting_approval", 2)
    assert "manager" not in record.approval.proposal.text


async def test_the_exam_is_taken_once_and_a_fault_stores_nothing(model):
    async with warm_app(sample=None) as app:

        def take(**options):
            return fitness(app.judge, standalone_guard(app, "exam"), app.engine, **options)

        model.judge.exam_reply = Reply(status=400)
        assert not (await take()).examined
        model.judge = judge = Judge()
        assert [one.fit for one in await asyncio.gather(take(), take(), take())] == [True] * 3
        assert len(judge.exams) == 2

        model.judge.exam_reply = Reply(status=400)
        assert (not (await take(again=True)).examined, (await take()).fit) == (True, True)
        model.judge = Judge(fit=False)
        assert ((await take(again=True)).why, (await take()).fit) == ("it passed a false sentence", False)


def line(reply, **others):
    passage = {"n": 3, "document": "gym.md", "section": "Gym", "text": "We pay £300 a year for a gym."}
    return json.dumps({"question": "Gym?", "reply": reply, "passages": [passage], "label": "x"} | others) + "\n"


def test_check_says_which_layer_decided(deskmate, model, configure, monkeypatch):
    lines = line("Wir zahlen 300 £ im Jahr [3].", id="a") + "\n" + line("We pay £300 a month for a gym [3].")
    monkeypatch.setattr("sys.stdin", io.StringIO(lines))
    assert [json.loads(one) for one in deskmate("check", "-", "--json").out.splitlines()] == [
        {"id": "a", "passed": True, "by": "judge", "problems": []},
        {"id": 3, "passed": False, "by": "exact", "problems": ['"£300" is per year in its source, not per month.']},
    ]
    configure(judge_model="off")
    monkeypatch.setattr("sys.stdin", io.StringIO(line("We pay £300 a year for a gym [3].")))
    assert deskmate("check", "-").out == "1: passed (exact)\n1 of 1 line passed.\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (line("Fine [3].") + "not json", "Line 2 cannot be read (each line must be one JSON object)"),
        ('{"reply": "Fine", "passages": [{"n": 1}]}', "passages.0.text"),
        (line("x" * 100_001), "longer than 100,000"),
        ("\n", "no reply to check"),
    ],
    ids=["not JSON", "a missing key", "too long", "empty"],
)
def test_a_bad_file_is_refused_before_any_call(deskmate, model, tmp_path, text, message):
    (tmp_path / "replies.jsonl").write_text(text)
    done = deskmate("check", "replies.jsonl")
    assert (done.code, message in done.err, done.out, model.billed) == (2, True, "", [])


def test_doctor_takes_the_exam_again(deskmate, model):
    for judge, expected in ((Judge(), "passed the judge's exam"), (Judge(fit=False), "it passed a false sentence")):
        model.judge = judge
        model.script(then=call("calculate", expression="37 * 43"))
        assert expected in deskmate("doctor").out


async def test_a_reply_written_with_directory_facts_in_view_stays_hidden(ask, model, deskmate, configure, tmp_path):
    configure(review_dms=True)
    (tmp_path / "leave.md").write_text("# Leave\n\n## Annual leave\n\nYou get 14 working days.")
    (tmp_path / "people.csv").write_text("Email,Location\nann@example.com,Zebedeetown\n")
    for command in (("handbook", "add", "leave.md"), ("people", "import", "people.csv")):
        await asyncio.to_thread(deskmate, *command)
    model.script(then=citing("In Zebedeetown you get 14 working days {Annual leave}."))
    record = await ask(QUESTION, channel="DUANN", email="ann@example.com")
    assert "Zebedeetown" in record.answer
    shown = deskmate("runs", "show", record.run_id, "--json").out
    assert QUESTION in shown
    assert "Zebedeetown" not in shown
