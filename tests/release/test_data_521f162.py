"""A data folder of a released version opens whole, and what it left unfinished is finished once."""

import json
import re
import runpy

import pytest

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.travel.travellers import Travellers
from tests.release.helpers import (
    assert_same_passages,
    assert_same_runs,
    assert_still_stored,
    console,
    in_a_dm,
    only_what_was_there,
    texts_in,
)
from tests.standins.people import until


@pytest.fixture
def expected(release, tmp_path, monkeypatch, configure, slack):
    configure(home=runpy.run_path(release / "unpack.py")["unpack"](tmp_path / "old"))
    expected = json.loads((release / "expected.json").read_text())
    for name, value in expected["settings"].items():
        monkeypatch.setenv(name, value)
    configure(judge_model="off")  # As the release's README asks.
    slack.channels |= {"C0GENERAL": {}, "C0PEOPLE": {}}
    slack.users |= {"U0ANN": slack.users["UANN"], "U0BOB": slack.users["UBOB"]}
    return expected


def test_runs_notes_profiles_and_the_handbook_read_as_before(expected, deskmate, tmp_path):
    managers, shown = ("--group", "S0MANAGERS"), list(expected["runs_show"].values())
    for now, before in (
        (deskmate("runs", "list", "--json").json, expected["runs_list"]),
        (deskmate("runs", "list", "--json", *managers).json, expected["runs_list_with_group"]),
        ([deskmate("runs", "show", run["run_id"], "--json", *managers).json for run in shown], shown),
    ):
        assert_same_runs(now, before, may_be_hidden=lambda old, _new: in_a_dm(old))
    assert_still_stored(tmp_path / "old/home", shown)
    assert only_what_was_there(deskmate("profile", "--json").json, expected["profile"]) == expected["profile"]
    sources = [
        (one["name"], one["documents"], one["user_group"]) for one in deskmate("handbook", "list", "--json").json
    ]
    assert sources == [(one["name"], one["documents"], one["user_group"]) for one in expected["handbook_list"]]
    assert_same_passages(deskmate, expected["handbook_search"], most=3)
    with open_database(load_settings()) as engine:
        for user, old in expected["stored"]["travellers"].items():
            assert only_what_was_there(Travellers(engine).find(user).model_dump(mode="json"), old) == old


async def test_its_message_gets_one_answer_and_its_approval_acts_once(
    release, expected, bot, slack, people, model, deskmate
):
    waiting, paused = expected["unanswered"], expected["paused"]
    model.script(then=lambda request: f"{waiting['answer']} {request.cite('Learning budget')}.")
    slack.messages.append(dict(paused["click"]["message"]))
    async with bot(sample=False):
        await people.deliver(waiting["event"], retry=1)
        await people.press(paused["click"]["message"], "Approve", user="U0ANN", times=2)
        [answer] = await people.answered(waiting["ts"])
        assert "I sent your question" in (await people.answered(paused["thread_ts"]))[-1]

        surface = json.loads((release / "surface.json").read_text())
        async with console(deskmate, bot.address) as browser:
            for path, texts in expected["review_pages"].items():
                page = (await browser.get(path)).text
                assert [text for text in texts if text not in page] == [], path
            for route in (one for one in surface["routes"] if "GET" in one["methods"] and "sign-in" not in one["path"]):
                for path in route.get("paths", [route["path"].replace("{run_id}", paused["run_id"])]):
                    assert (await browser.get(path)).status_code == 200, path
            metrics = set(re.findall(r"(?m)^\w+", (await browser.get("/metrics")).text))
        assert metrics >= surface["metrics"].keys()
        await until(lambda: people.texts(paused["thread_ts"])[0].endswith("*Sent.*"))
    assert waiting["marker"] in answer
    assert len(people.logs(waiting["ts"])) == 1
    assert [paused["sends"] in text for text in texts_in(slack, "C0PEOPLE")] == [True]


def test_its_approval_in_the_terminal_acts_once(expected, deskmate, slack, slack_tokens):
    paused = expected["paused_in_terminal"]
    first, second = [deskmate("ask", "yes", "--thread", paused["thread"], "--json").json for _ in range(2)]
    assert (first["run_id"], first["status"]) == (paused["run_id"], "answered")
    assert second["run_id"] != paused["run_id"]
    assert [paused["sends"] in text for text in texts_in(slack, "C0PEOPLE")] == [True]
