import io
import json
import re
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.conftest import ROOT
from tests.scripts import LEAVE, LISBON, LISBON_SCRIPT
from tests.standins.model import KEY, Reply, call


def test_ask_prints_the_answer_and_its_steps_with_no_set_up(deskmate):
    done = deskmate("ask", LEAVE)
    assert done.code == 0
    for expected in ("Sample company", "14 working days", "1. search_documents", "thread has 59 steps"):
        assert expected in done.out


def test_ask_json_has_the_public_fields_and_runs_show_repeats_it(deskmate, model):
    model.script(*LISBON_SCRIPT)
    run = deskmate("ask", LISBON, "--json", "--thread", "t").json
    wanted = {"thread": "t", "domain": "travel", "mode": "agent", "status": "answered", "stop_reason": None}
    assert run | wanted | {"sources": [], "parts": {}, "model_calls": 4} == run
    assert run["steps"][0] | {"n": 1, "agent": "tripmate", "tool": "lookupTraveler", "args": {}} == run["steps"][0]
    assert run["steps"][0].keys() >= {"result", "outcome", "tokens", "running_cost_usd", "ms"}
    assert run["steps"][-1]["running_cost_usd"] == run["cost_usd"] > 0
    assert deskmate("runs", "show", run["run_id"][:6], "--json").json == run


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--max-steps", 1], "steps"),
        (["--max-cost", 0.001], "cost"),
        (["--fuel", 50], "fuel"),
        (["--quota", "model=0"], "quota"),
        (["--max-seconds", 0.000001], "time"),
    ],
)
def test_a_stopped_run_still_exits_0(deskmate, model, flags, reason):
    done = deskmate("ask", LEAVE, "--json", *flags)
    assert (done.code, done.json["stop_reason"], model.requests) == (0, reason, [])


def test_a_failed_run_exits_1_and_shows_no_key(deskmate, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-wrong-secret")
    done = deskmate("ask", LEAVE, "--json")
    assert (done.code, done.json["status"]) == (1, "failed")
    assert "a-wrong-secret" not in done.out + done.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ask", " "], "empty"),
        (["ask", LEAVE, "--domain", "sales"], 'no domain "sales"'),
        (["ask", LEAVE, "--quota", "model"], "NAME=N"),
        (["ask", LEAVE, "--quota", "calculat=1"], "Did you mean calculate?"),
        (["ask", LEAVE, "--max-cost", "nan"], "--max-cost"),
        (["ask", LEAVE, "--max-seconds", "0"], "--max-seconds"),
        (["runs", "show", "%"], "No run"),
        (["handbook", "add", "nowhere"], "does not exist: nowhere"),
        (["manifest", "--http"], "DESKMATE_PUBLIC_URL"),
        (["serve"], "SLACK_BOT_TOKEN is not set"),
    ],
)
def test_a_wrong_call_exits_2(deskmate, arguments, words):
    done = deskmate(*arguments)
    assert (done.code, done.out) == (2, "")
    assert words in done.err


def test_chat_keeps_one_thread(deskmate, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{LEAVE}\n\nand for part-timers?\nexit\nnever read\n"))
    first, second = map(json.loads, deskmate("chat", "--json").out.splitlines())
    assert first["thread"] == second["thread"]
    assert second["sources"][0]["section"] == "Annual leave for part-time employees"


def test_search_and_route_read_a_line_at_a_time(deskmate, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("leave\npension\n"))
    leave, pension = map(json.loads, deskmate("handbook", "search", "-").out.splitlines())
    assert (leave["query"], len(leave["passages"])) == ("leave", 10)
    assert (
        pension["passages"][0] | {"document": "pay-and-benefits.md", "section": "Pension", "score": 1}
        == pension["passages"][0]
    )
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{LISBON}\nhi\n"))
    assert [json.loads(line)["domain"] for line in deskmate("route", "-").out.splitlines()] == ["travel", "none"]


def test_real_documents_end_the_sample_and_stay_text(deskmate, tmp_path):
    (tmp_path / "leave.md").write_text("# Trips <3 days & <team> meals\n\nAnnual leave is \x1b[2J 31 days.")
    assert "1 added" in deskmate("handbook", "add", "leave.md").out
    out = deskmate("ask", LEAVE).out
    assert "[1] Trips <3 days & <team> meals (leave.md)" in out
    assert "Sample" not in out
    assert "\x1b" not in out
    assert "£142" not in deskmate("ask", LISBON).out


def test_sources_are_previewed_listed_synced_and_removed(deskmate, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text("One.")
    assert "Added: a.md" in deskmate("handbook", "add", "docs", "--dry-run").out
    assert deskmate("handbook", "list", "--json").json == []
    deskmate("handbook", "add", "docs")
    (tmp_path / "docs/b.pdf").write_text("broken")
    done = deskmate("handbook", "sync")
    assert (done.code, "b.pdf was not indexed: it is corrupt" in done.err) == (1, True)
    assert "b.pdf was not indexed" in deskmate("handbook", "list").out
    assert deskmate("handbook", "remove", "docs").out == "Removed docs.\n"
    assert "empty" in deskmate("handbook", "list").out


def test_runs_are_listed_and_exported(deskmate, tmp_path):
    ids = [deskmate("ask", text, "--json").json["run_id"] for text in (LEAVE, LISBON)]
    assert [line.split()[0] for line in deskmate("runs", "list").out.splitlines()] == ids[::-1]
    deskmate("runs", "export", "logs")
    logs = {file.name: file.read_text() for file in (tmp_path / "logs").iterdir()}
    assert logs == {f"deskmate-run-{one}.txt": deskmate("runs", "show", one).out for one in ids}


def test_the_manifest_in_infra_and_the_link_match_the_code(deskmate, configure):
    done = deskmate("manifest")
    assert done.json == json.loads((ROOT / "infra/slack-manifest.json").read_text())
    assert json.loads(parse_qs(urlsplit(done.err.split()[-1]).query)["manifest_json"][0]) == done.json
    configure(public_url="https://bot.example")
    settings = deskmate("manifest", "--http").json["settings"]
    assert settings["event_subscriptions"]["request_url"] == "https://bot.example/slack/events"
    assert not settings["socket_mode_enabled"]


def test_help_imports_no_heavy_library():
    code = "import sys, deskmate.cli; print(*{'pydantic_ai', 'sqlalchemy', 'numpy', 'slack_sdk'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


def states(done):
    return {row["part"]: row["state"] for row in done.json}


def test_doctor_passes_a_working_set_up(deskmate, model, slack_tokens, tmp_path, configure):
    configure(operator_contact="it@example.com")
    (tmp_path / "a.md").write_text("Lunch is free.")
    deskmate("handbook", "add", "a.md")
    model.script(call("calculate", expression="37 * 43"))
    done = deskmate("doctor", "--json")
    assert (done.code, set(states(done).values())) == (0, {"ok"})
    assert states(done).keys() >= {"Database", "Model", "Handbook", "Weather", "Flights", "Slack"}
    assert "$1.00 in and $5.00 out" in done.out


def test_doctor_tries_each_model_alone_and_looks_at_the_channels(deskmate, model, slack_tokens, slack, configure):
    configure(fallback_model="openai-chat:spare", fallback_price__input=2, fallback_price__output=10)
    configure(people_channel="CTEAM", approvers_channel="CGONE", review_channel="CASK")
    slack.channels["CASK"]["is_member"] = False
    model.script(then=lambda r: call("calculate", expression="1") if r["model"] == "spare" else Reply(status=404))
    done = deskmate("doctor", "--json")
    assert [states(done)[part] for part in ("Model", "Fallback", "Slack")] == ["failed", "ok", "failed"]
    assert re.findall(r"\w+_CHANNEL", done.out) == ["DESKMATE_REVIEW_CHANNEL", "DESKMATE_APPROVERS_CHANNEL"]


def test_doctor_reports_every_fault(deskmate, model, slack_tokens, slack, travel):
    model.script("It is 1591.")
    slack.scopes.remove("files:write")
    travel.faults = [403]
    done = deskmate("doctor", "--json")
    assert done.code == 1
    assert [part for part, state in states(done).items() if state == "failed"] == ["Model", "Weather", "Slack"]
    for expected in ("called no tool", "HTTP 403", "lacks the scopes files:write"):
        assert expected in done.out
    assert KEY not in done.out + done.err
