import asyncio
import json
from decimal import Decimal

import pytest
from sqlmodel import Session

from deskmate.evaluation.evaluations import Evaluations, new_evaluation, run_evaluation
from deskmate.store.review_tables import SavedCaseRow
from tests.conftest import warm_app
from tests.scripts import LEAVE, LEAVE_ANSWER, PETS
from tests.standins.model import Reply, call

CASES = f"Our test set\n\nExpected answer;Question\nfourteen days;{LEAVE}\nnot found;{PETS}\n£900;What is the learning budget?\n"


@pytest.fixture
def cases(tmp_path):
    (tmp_path / "cases.csv").write_text(CASES, encoding="cp1252")
    return "cases.csv"


def test_eval_reports_answers_steps_and_cost(deskmate, model, cases):
    model.script(LEAVE_ANSWER, call("search_documents", query=PETS), "NOT_FOUND", "It is £750 a year [1].")
    model.judge.rejects = ["£900"]
    done = deskmate("eval", cases, "--json", "--threshold", 0.9)
    summary = done.json
    assert (done.code, summary["right_answers"], summary["honest_not_founds"]) == (
        1,
        {"right": 1, "of": 2},
        {"right": 1, "of": 1},
    )
    assert (summary["steps"], summary["wasted_steps"]) == (7, 1)


def test_eval_counts_the_agents_tokens(deskmate, model, cases, configure):
    configure(judge_model="off")
    model.script(then="NOT_FOUND")
    assert deskmate("eval", cases, "--json").json["tokens"] == sum(sum(usage.values()) for usage in model.billed)


def test_the_spending_cap_holds_over_all_questions(deskmate, model, cases, configure):
    configure(price__input=0, price__output=10)
    model.script(then=Reply("NOT_FOUND", output_tokens=2000))
    summary = deskmate("eval", cases, "--json", "--max-cost", 0.03).json
    assert (len(model.requests), summary["cost_usd"], summary["not_run"], summary["score"]) == (1, 0.02, 1, 0)


@pytest.mark.parametrize(
    ("expects", "grade"),
    [
        ({"answer": "14 working days"}, "unscored"),
        ({"must_contain": [["14 working days"]]}, "right"),
        ({"must_contain": [["20 days"]]}, "wrong"),
    ],
)
def test_with_no_judge_only_must_contain_scores_a_models_answer(deskmate, model, configure, tmp_path, expects, grade):
    configure(judge_model="off")
    (tmp_path / "cases.jsonl").write_text(json.dumps({"question": LEAVE} | expects))
    model.script(LEAVE_ANSWER)
    assert deskmate("eval", "cases.jsonl", "--json").json["results"][0]["grade"] == grade


def test_an_answer_that_the_judge_could_not_score_is_unscored(deskmate, model, tmp_path):
    (tmp_path / "cases.csv").write_text(f"{LEAVE},14 working days\n")
    model.script(LEAVE_ANSWER)
    model.judge.script(None, then=Reply(status=400))
    assert deskmate("eval", "cases.csv", "--json").json["unscored"] == 1


async def test_a_run_of_the_saved_set_in_the_browser_is_the_terminals_baseline(deskmate, model):
    model.script(LEAVE_ANSWER, then="NOT_FOUND")
    case = SavedCaseRow(run_id="typed", user_id="UANN", domain="hr", question=LEAVE, expected="14 days")
    async with warm_app(sample=True) as app:
        with Session(app.engine, expire_on_commit=False) as session, session.begin():
            session.add(case)
        Evaluations(app.engine).add(new_evaluation(app, "browser", "UANN", "", 1, Decimal(1)))
        assert [result.grade async for result in run_evaluation(app, "browser", ["typed"])] == ["right"]
    assert (await asyncio.to_thread(deskmate, "eval", "--json")).json["worse"] == [LEAVE]


@pytest.mark.parametrize("judge", ["unfit", "failing", "missing"])
def test_check_passes_nothing_that_no_judge_has_read(deskmate, model, configure, tmp_path, judge):
    line = {"reply": "Plants are welcome [1].", "passages": [{"n": 1, "text": "Plants are welcome."}]}
    (tmp_path / "replies.jsonl").write_text(json.dumps(line))
    model.judge.fit = judge != "unfit"
    model.judge.script(then=Reply(status=400))
    if judge == "missing":
        configure(model="")
    assert deskmate("check", "replies.jsonl", "--json").json == {"id": 1, "passed": False, "by": "none", "problems": []}


def test_the_judge_scores_when_there_is_one_and_its_cost_counts(deskmate, model, tmp_path):
    (tmp_path / "cases.csv").write_text(f"{LEAVE},nearly three weeks\n{LEAVE},14 working days for contractors\n")
    model.judge.rejects = ["contractors"]
    model.script(then=LEAVE_ANSWER)
    summary = deskmate("eval", "cases.csv", "--json").json
    assert [(one["right"], one["scored_by"]) for one in summary["results"]] == [(True, "judge"), (False, "judge")]
    assert summary["cost_usd"] > sum(run["cost_usd"] for run in deskmate("runs", "list", "--json").json)


def test_quotes_are_counted_apart(deskmate, cases):
    summary = deskmate("eval", cases, "--json").json
    assert (summary["right_answers"], summary["quoted"]) == ({"right": 0, "of": 2}, {"right": 1, "of": 2})


def test_a_run_that_failed_leaves_the_baseline(deskmate, model, tmp_path, monkeypatch):
    (tmp_path / "cases.csv").write_text(f"{LEAVE},14 days\n")
    model.script(LEAVE_ANSWER, then="NOT_FOUND")
    assert deskmate("eval", "cases.csv", "--json").json["score"] == 1
    with monkeypatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", "wrong")
        failed = deskmate("eval", "cases.csv", "--json").json
    assert (failed["score"], failed["unscored"], failed["worse"]) == (0, 1, [])
    assert deskmate("eval", "cases.csv", "--json").json["worse"] == [LEAVE]


def test_search_only_calls_no_model(deskmate, model, tmp_path):
    lines = [
        f'{{"question": "{LEAVE}", "evidence": [{{"quote": "{quote}"}}]}}'
        for quote in ("GET 14 working days", "no such")
    ]
    (tmp_path / "cases.jsonl").write_text("\n".join([*lines, '{"question": "Pets?", "kind": "absent"}']))
    done = deskmate("eval", "cases.jsonl", "--search-only", "--threshold", 0.5)
    assert (done.code, model.requests) == (0, [])
    assert "Right answers:      1 of 2" in done.out


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "question,answer\nWhy?,\n", "row 2 needs"),
        ("a.jsonl", '\n{"answer": "x"}', "line 2: question"),
        ("a.csv", "", "no question"),
    ],
)
def test_a_bad_file_names_its_line(deskmate, tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    done = deskmate("eval", name)
    assert (done.code, words in done.err) == (2, True)


def test_a_reply_that_the_judge_failed_to_read_is_unscored_and_counted_as_not_compared(deskmate, model, tmp_path):
    (tmp_path / "cases.csv").write_text(f"{LEAVE},14 working days\n")
    model.script(then=LEAVE_ANSWER)
    deskmate("eval", "cases.csv")
    model.judge.script(then=Reply(status=400))
    assert "0 better, 0 worse, 1 could not be compared" in deskmate("eval", "cases.csv").out


def test_a_run_that_a_limit_stopped_is_no_honest_not_found(deskmate, model, tmp_path, configure):
    configure(limits__steps=1)
    (tmp_path / "cases.csv").write_text(f"{PETS},NOT_FOUND\n")
    summary = deskmate("eval", "cases.csv", "--json", "--domain", "hr").json
    assert summary["statuses"] == {"stopped": 1}
    assert summary["honest_not_founds"]["right"] == 0
