"""The release's data folder opens whole, hides what it hid, and what it left unfinished is finished once."""

import asyncio
import html
import json
import mimetypes
import re
import runpy

import pytest

from tests.release.helpers import (
    assert_same_passages,
    assert_same_runs,
    assert_still_stored,
    console,
    in_a_dm,
    only_what_was_there,
    texts_in,
    without_flags,
)
from tests.standins.people import until
from tests.standins.website import WebsiteServer

MANAGERS = ("--group", "S0MANAGERS")
STAFF = {"ADA": "Ada Admin", "ANN": "Ann Archer", "BOB": "Bob Bäcker", "CY": "Cy Chen", "DEE": "Dee Dalloway"}


@pytest.fixture
def website(release):
    with WebsiteServer() as server:
        for file in (release / "website").rglob("*.html"):
            path = f"/{file.relative_to(release / 'website')}".removesuffix("index.html")
            server.file(path, file.read_bytes(), mimetypes.guess_type(file)[0])
        yield server


@pytest.fixture
def home(release, website, tmp_path, configure):
    configure(home=(home := runpy.run_path(release / "unpack.py")["unpack"](tmp_path / "old", website.url)))
    return home


@pytest.fixture
def expected(home, monkeypatch, slack, model):
    """With Slack as the release left it."""
    expected = json.loads((home.parent / "expected.json").read_text())
    for name, value in expected["settings"].items():
        monkeypatch.setenv(name, value)
    for key, name in STAFF.items():
        profile = {"email": f"{key.lower()}@larkfield.example"}
        slack.users[f"U0{key}"] = slack.users["UANN"] | {"real_name": name, "profile": profile}
    slack.users["U0ADA"]["is_admin"] = True
    slack.messages += map(dict, expected["slack_messages"])
    slack.channels |= {message["channel"]: {} for message in slack.messages}
    slack.channels |= {channel: {"members": ["U0ADA"]} for channel in ("C0PEOPLE", "C0TRIPS")}
    model.script(then=lambda request: f"{expected['unanswered']['answer']} {request.cite('Learning budget')}.")
    return expected


@pytest.fixture
def click(bot, people):
    """Sends an old button's payload twice at once, and again when the bot has dealt with those."""

    async def thrice(payload):
        await asyncio.gather(*(people.interact(payload, payload["user"]["id"]) for _ in range(2)))
        await bot.idle()
        await people.interact(payload, payload["user"]["id"])
        await bot.idle()

    return thrice


@pytest.fixture
def news(expected, people):
    """What a thread has gained since the release stopped."""
    old = {message["ts"] for message in expected["slack_messages"]}
    return lambda thread: [
        one["text"] for one in people.slack.thread(thread) if one["ts"] not in old and "files" not in one
    ]


def may_be_hidden(expected):
    """Any run but the `readable`. One in a channel whose question still shows must show whole."""
    return lambda old, new: old["run_id"] not in expected["readable"] and (in_a_dm(old) or new["goal"] != old["goal"])


def hidden_words(expected, flags):
    kinds = [kind for kind in expected["hidden"] if not (flags and kind == "a restricted source")]
    return [word for kind in kinds for word in expected["hidden"][kind]["words"]]


async def read(browser, path):
    return html.unescape((await browser.get(path)).raise_for_status().text)


def test_the_tables_and_the_spending_print_as_before(expected, deskmate):
    del expected["printed"]["spend show"]["month"]  # Unpacking makes it this month.
    for command, old in expected["printed"].items():
        assert only_what_was_there(deskmate(*command.split(), "--json").json, old) == old, command


def test_the_runs_read_as_before(expected, deskmate, home):
    for name, flags in (("runs_list", ()), ("runs_list_with_group", MANAGERS)):
        listed = deskmate("runs", "list", "--limit", 100, "--json", *flags).json
        assert_same_runs(listed, expected[name], may_be_hidden=may_be_hidden(expected))
    for run_id, notes in expected["notes"].items():
        if run_id in expected["readable"]:
            log = deskmate("runs", "show", run_id).out
            assert [note for note in notes if note not in log] == []
    assert_still_stored(home, [run for run in expected["records"].values() if not run["words_removed"]])


def test_each_reader_finds_the_same_passages(expected, deskmate):
    assert_same_passages(deskmate, expected["handbook_search"])


async def test_the_console_holds_what_reviewers_left(expected, bot, deskmate):
    async with bot(sample=False), console(deskmate, bot.address) as browser:
        pages = {f"/review/runs/{run}": [expected["records"][run]["goal"]] for run in expected["readable"]}
        for run in pages.keys() & {f"/review/runs/{run}" for run in expected["notes"]}:
            pages[run] += expected["notes"][run.rpartition("/")[2]]
        pages["/review/test-set"] = [*expected["test_cases"], *expected["test_cases"].values()]
        pages["/review/test-set"] += [one["label"] for one in expected["evaluations"]]
        pages["/review/audit"] = expected["audit"]
        for path, texts in pages.items():
            page = await read(browser, path)
            assert [text for text in texts if text not in page] == [], path

        exported = {run["run_id"]: run for run in (await browser.get("/review/export.json")).json()}
    for old in (run for run in expected["review_export"] if run["run_id"] in expected["readable"]):
        assert only_what_was_there(exported[old["run_id"]], old) == without_flags(old)


@pytest.mark.parametrize("flags", [(), MANAGERS])
def test_no_hidden_word_reaches_the_terminal(expected, deskmate, tmp_path, flags):
    assert deskmate("runs", "export", tmp_path / "logs", "--full", *flags).code == 0
    shown = [log.read_text() for log in (tmp_path / "logs").iterdir()]
    for form in ((), ("--json",)):
        shown.append(deskmate("runs", "list", "--limit", 100, *form, *flags).out)
        for run_id in (run for kind in expected["hidden"].values() for run in kind["runs"]):
            shown.append(deskmate("runs", "show", run_id, "--full", *form, *flags).out)
    assert expected["records"][expected["readable"][0]]["goal"] in "\n".join(shown)
    assert [word for word in hidden_words(expected, flags) if word in "\n".join(shown)] == []


@pytest.mark.parametrize("flags", [(), MANAGERS])
async def test_no_hidden_word_reaches_the_console(expected, bot, deskmate, flags):
    """Follows every link, and asks for each hidden run by its id."""
    secrets = [*hidden_words(expected, flags), *expected["hidden_in_the_console"]]
    left = {"/review/", "/review/export.json", "/review/export.csv"}
    left |= {f"/review/runs/{run}" for kind in expected["hidden"].values() for run in kind["runs"]}
    seen = set()
    async with bot(sample=False), console(deskmate, bot.address, *flags) as browser:
        while left:
            seen.add(path := left.pop())
            page = html.unescape((response := await browser.get(path)).text)
            assert response.status_code < 500, path
            assert [word for word in secrets if word in page] == [], path
            left |= set(re.findall(r'<a [^>]*href="(/review/[^"#]*)', page)) - seen
    assert seen >= {f"/review/runs/{run}" for run in expected["readable"][2:]}


async def test_the_unanswered_message_gets_one_answer(expected, bot, people):
    waiting = expected["unanswered"]
    async with bot(sample=False):
        await people.deliver(waiting["event"], retry=1)
        await people.answered(waiting["ts"])
    assert sum(waiting["marker"] in text for text in people.texts(waiting["ts"])) == 1
    assert len(people.logs(waiting["ts"])) == 1


@pytest.mark.parametrize(("first", "then", "sent"), [("send", "cancel", 1), ("cancel", "send", 0)])
async def test_the_proposal_is_decided_once(expected, bot, slack, click, first, then, sent):
    proposal = expected["proposal"]
    async with bot(sample=False):
        await click(proposal["clicks"][first])
        await click(proposal["clicks"][then])
    assert sum(proposal["sends"] in text for text in texts_in(slack, "C0PEOPLE")) == sent


@pytest.mark.parametrize(
    ("first", "then", "status"), [("approve", "decline", "approved"), ("decline", "approve", "declined")]
)
async def test_the_waiting_trip_is_decided_once(expected, bot, deskmate, click, news, first, then, status):
    trip = expected["waiting_trip"]
    async with bot(sample=False):
        await click(trip["clicks"][first])
        await click(trip["clicks"][then])
    [told] = news(trip["thread_ts"])
    assert "Ada Admin" in told
    assert {one["trip"]: one["status"] for one in deskmate("trips", "list", "--json").json}[4] == status


@pytest.mark.parametrize(
    ("state", "button"), [("open", "take"), ("open", "close"), ("taken", "close"), ("closed", "reopen")]
)
async def test_a_hand_offs_button_acts_once(expected, bot, slack, click, news, state, button):
    hand_off = expected["hand_offs"][state]
    payload = hand_off["clicks"][button]
    async with bot(sample=False):
        await click(payload)
    [card] = [message for message in slack.messages if message["ts"] == payload["message"]["ts"]]
    assert card["blocks"] != payload["message"]["blocks"]
    assert len(news(hand_off["thread_ts"])) == 1


async def test_a_reply_to_a_hand_off_is_passed_on_once(expected, bot, slack, people, click, news):
    hand_off = expected["hand_offs"]["open"]
    async with bot(sample=False):
        await click(hand_off["clicks"]["reply"])
        await fill_in(slack, people, "Yes, ask Finance.")
    assert sum("Yes, ask Finance." in text for text in news(hand_off["thread_ts"])) == 1


async def fill_in(slack, people, text):
    """Types into the form that a click opened, and sends it twice."""
    form = (await until(lambda: slack.modals))[-1]
    field = next(one for one in form["blocks"] if one.get("element", {}).get("type") == "plain_text_input")
    for _ in range(2):
        await people.submit({field["block_id"]: text}, user="U0ADA")
