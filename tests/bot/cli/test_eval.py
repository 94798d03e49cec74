import pytest

from tests.scripts import LEAVE, LEAVE_ANSWER, PETS
from tests.standins.model import Reply, call

CASES = f"Our test set\n\nExpected answer;Question\nfourteen days;{LEAVE}\nnot found;{PETS}\n£900;What is the learning budget?\n"


@pytest.fixture
def cases(tmp_path):
    (tmp_path / "cases.csv").write_text(CASES, encoding="cp1252")
    return "cases.csv"


def test_eval_reports_answers_steps_and_cost(deskmate, model, cases):
    model.script(LEAVE_ANSWER, call("search_documents", query=PETS), "NOT_FOUND", "It is £750 a year [1].")
    done = deskmate("eval", cases, "--json", "--threshold", 0.9)
    summary = done.json
    assert (done.code, summary["right_answers"], summary["honest_not_founds"]) == (
        1,
        {"right": 1, "of": 2},
        {"right": 1, "of": 1},
    )
    assert (summary["steps"], summary["wasted_steps"]) == (7, 1)
    assert summary["tokens"] == sum(sum(usage.values()) for usage in model.billed)


def test_the_spending_cap_holds_over_all_questions(deskmate, model, cases, configure):
    configure(price__input=0, price__output=10)
    model.script(then=Reply("NOT_FOUND", output_tokens=2000))
    summary = deskmate("eval", cases, "--json", "--max-cost", 0.03).json
    assert (len(model.requests), summary["cost_usd"], summary["not_run"], summary["score"]) == (1, 0.02, 1, 0)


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
