"""What arrives in the thread, also when Slack misbehaves."""

import re
import threading
from itertools import pairwise

import pytest
from sqlalchemy import Engine

from deskmate.tuning import tuning
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.model import Reply, call
from tests.standins.people import AT_BOT, until
from tests.standins.slack_rules import pings, unfurls


@pytest.fixture
def add_document(tmp_path, deskmate):
    def add(text):
        (tmp_path / "policy.md").write_text(text)
        assert deskmate("handbook", "add", tmp_path / "policy.md").code == 0

    return add


async def test_progress_shows_steps_at_slacks_pace_and_then_goes(bot, people, slack, model):
    first, second = threading.Event(), threading.Event()
    model.script(
        Reply(calls=call("calculate", expression="14 * 2").calls, wait_for=first), Reply("NOT_FOUND", wait_for=second)
    )
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await until(lambda: "1. `search_documents" in "".join(people.texts(thread)))
        first.set()
        await until(lambda: "2. `calculate" in "".join(people.texts(thread)))
        second.set()
    assert not any("Working on it" in text for text in people.texts(thread))
    times = [at for method, _, at in slack.calls if method == "chat.update"]
    assert all(later - earlier >= 3 for earlier, later in pairwise(times))


async def test_a_long_answer_arrives_whole_and_in_order_on_request(bot, people, slack, model, add_document, configure):
    url = "https://intranet.example/leave?year=this&form=a_b_c"
    add_document(f"# Leave\n\nBook annual leave early with the [leave form]({url}).")
    names = [f"{a}{b}" for a in "abcde" for b in "abcdefghijklm"]
    reply = " ".join(f"Book annual leave early ({n}) with the [leave form]({url}) [1]." for n in names)
    assert len(reply) > 6000
    configure(limits__max_tokens=8000, show_footer="true")
    model.script(reply)
    async with bot(sample=False):
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await people.answered(thread)
        slack.faults["chat.postMessage"] = [429, "done-then-500"]
        await people.press(people.last(thread), "Show the rest")
    texts = people.texts(thread)
    assert re.findall(r"\((\w\w)\)", " ".join(texts)) == names
    assert sum(text.count(f"<{url.replace('&', '&amp;')}|leave form>") for text in texts) == len(names)
    assert ["thread has" in text for text in texts] == [True, False, False, False]


async def test_a_huge_answer_is_one_post_and_then_a_file(bot, people, model, configure):
    configure(limits__max_tokens=8000)
    model.script(lambda request: " ".join([LEAVE_ANSWER(request)] * 250))
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await people.answered(thread)
        await people.press(people.last(thread), "Show the rest")
    assert (
        len(people.texts(thread)),
        people.logs(thread)[-1].count("Full-time employees get 14 working days of annual"),
    ) == (2, 250)


@pytest.mark.parametrize("passes_the_check", [True, False])
async def test_nothing_pings_or_unfurls(bot, people, slack, model, add_document, passes_the_check):
    add_document(
        "# Leave <!everyone>\n\nTell \\<!channel> and @here about annual leave at https://hr.example/x <@UBOB>"
    )
    reply = "Tell <!channel> and [@here](!here) about annual leave at https://hr.example/x <@UBOB> [1]."
    model.script(call("search_documents", query="<!here> leave"), then=reply if passes_the_check else "No.")
    slack.faults["files.getUploadURLExternal"] = ["file_uploads_disabled"]
    async with bot(sample=False):
        thread = await people.say(f"{AT_BOT} <!channel> &lt;!channel&gt; {LEAVE}")
    posts = slack.calls_of("chat.postMessage")
    assert "Tell &lt;!channel&gt;" in people.texts(thread)[0]
    assert not any(map(pings, posts + slack.calls_of("chat.update")))
    assert not any(map(unfurls, posts))


async def test_the_log_goes_in_a_message_when_uploads_are_disabled(bot, people, slack):
    slack.faults["files.getUploadURLExternal"] = ["file_uploads_disabled"]
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
    _, log = people.texts(thread)
    assert log.startswith("*Step log*\n```\nRun:")
    assert " 1. search_documents" in log


async def test_an_upload_whose_last_try_arrived_is_not_posted_again(bot, people, slack, monkeypatch):
    monkeypatch.setattr(tuning, "upload_shows", 0)
    slack.faults["files.completeUploadExternal"] = ["done-then-500"]
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
    assert (len(people.logs(thread)), len(people.texts(thread))) == (1, 1)


@pytest.mark.parametrize("fault", [429, 500, "internal_error", "done-then-500", "done-then-drop"])
async def test_a_passing_fault_neither_loses_nor_doubles_anything(bot, people, slack, fault):
    slack.faults["chat.postMessage"] = [None, fault, fault] if fault in (429, 500, "internal_error") else [fault] * 2
    for method in ("chat.delete", "files.completeUploadExternal", "users.info"):
        slack.faults[method] = [fault]
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
    [answer], [_] = people.texts(thread), people.logs(thread)
    assert "14 working days" in answer
    assert not any(slack.faults.values())


async def test_rejected_blocks_fall_back_to_text(bot, people, slack):
    slack.faults["chat.postMessage"] = [None, "invalid_blocks", "invalid_blocks"]
    async with bot():
        await people.say(f"{AT_BOT} {LEAVE}")
    assert "14 working days" in slack.messages[0]["text"]
    assert "blocks" not in slack.messages[0]


async def test_a_threads_messages_run_one_at_a_time_in_order(bot, people, model):
    gate = threading.Event()
    model.script(Reply("NOT_FOUND", wait_for=gate), then="NOT_FOUND")
    questions = [f"What about leave of kind {letter}?" for letter in "abcde"]
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        for question in questions:
            await people.say(question, thread=thread)
        await until(lambda: model.requests)
        other = await people.say(f"{AT_BOT} When is payday?")
        await people.answered(other)
        assert people.logs(thread) == []
        gate.set()
    assert [re.search("Goal: +(.*)", log)[1] for log in people.logs(thread)] == [LEAVE, *questions]


async def test_a_message_that_cannot_be_stored_is_not_acknowledged(bot, people, model, monkeypatch):
    def broken(*_):
        raise OSError("disk full")

    model.script(LEAVE_ANSWER)
    async with bot():
        event = people.event(LEAVE, channel="DUANN")
        with monkeypatch.context() as patch:
            patch.setattr(Engine, "begin", broken)
            assert await people.deliver(event) is None
        assert await people.deliver(event, retry=1) == {}
    assert len(people.logs(event["ts"])) == 1


async def test_a_huge_message_is_refused_at_no_cost(bot, people, model):
    async with bot():
        thread = await people.say("leave " * 6000, channel="DUANN")
    [answer] = people.texts(thread)
    assert "longer than the 8,000 characters" in answer
    assert model.requests == []


async def test_a_log_that_slack_accepted_but_shows_late_is_not_sent_again(bot, slack, people):
    slack.faults["files.completeUploadExternal"], slack.sharing_delay = ["done-then-500"], 1.5
    async with bot():
        await people.answered(await people.say(f"{AT_BOT} {LEAVE}"))
    assert len(slack.calls_of("files.completeUploadExternal")) == 1


async def test_a_progress_message_that_slack_will_not_delete_says_that_the_work_is_over(bot, people, slack, model):
    shown = threading.Event()
    model.script(Reply("NOT_FOUND", wait_for=shown))
    slack.chaos = lambda method, _: "cant_delete_message" if method == "chat.delete" else None
    async with bot():
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await until(lambda: "Working on it" in "".join(people.texts(thread)))
        shown.set()
        await until(lambda: "Finished." in people.texts(thread))
    assert not any("Working on it" in text for text in people.texts(thread))
