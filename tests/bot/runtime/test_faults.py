"""Real processes, killed."""

import json
from unittest.mock import AsyncMock

import pytest

from deskmate.settings import load_settings
from deskmate.store.database import database_url
from tests import storm
from tests.processes import serve
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.model import hung
from tests.standins.people import AT_BOT, until


@pytest.mark.slow
async def test_a_short_storm_loses_and_doubles_nothing(request, slack_tokens, slack, people, model, configure):
    configure(**storm.SETTINGS)
    postgres = request.config.getoption("--postgres") and request.getfixturevalue("postgres")
    figures = await storm.Storm(slack, people, model, seed=7, restart_database=postgres and postgres.restart).run(36, 2)
    assert figures["faults"] == []
    assert (figures["messages"], figures["injected"]["kill"]) == (36, 2)
    assert figures["acts"] > 0


@pytest.mark.slow
async def test_a_message_that_keeps_crashing_the_process_fails_alone(
    slack_tokens, slack, people, model, configure, tmp_path
):
    if database_url(load_settings()).get_backend_name() != "sqlite":
        pytest.skip("it edits SQLite's file")
    configure(embedding_model="none", log_format="json", channels__CGEN__domain="hr")
    crashes = []

    def reply(request):
        if "poison" in request.last.rpartition("Question:")[2]:
            crashes.append(request)
        return hung() if len(crashes) < 2 or request in crashes else LEAVE_ANSWER(request)

    model.script(then=reply)
    with serve():
        await until(lambda: slack.connected)
        innocent = await people.say(f"{AT_BOT} {LEAVE}")
        await until(lambda: model.requests)
        thread = await people.say(f"{AT_BOT} {LEAVE} poison")
        await people.say(LEAVE, thread=thread)
        await until(lambda: crashes)

    def all_ended():
        return people.logs(innocent) and len(people.logs(thread)) == 2

    while not all_ended():
        before = len(crashes)
        assert before <= 5  # A try that also cuts off the other run is made again, twice at most.
        with (tmp_path / "log").open("a") as log, serve(stderr=log):
            await until(lambda before=before: len(crashes) > before or all_ended())

    assert len(crashes) >= 3
    outcomes = [people.texts(innocent), people.texts(thread)]
    assert [["went wrong" in text for text in texts] for texts in outcomes] == [[False], [True, False]]
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert any("three times" in line["message"] for line in lines)
    assert any(line.get("status") == "answered" for line in lines)
    assert "annual" not in str(lines)


async def test_a_change_of_domain_that_keeps_crashing_gets_a_failure_reply(bot, people, monkeypatch):
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LEAVE}")
        await people.answered(thread)
        monkeypatch.setattr("deskmate.runtime.queue.tries", lambda *_: (4, 0))
        monkeypatch.setattr("deskmate.runtime.queue.Suspects.resume", AsyncMock(return_value=False))
        await people.press(people.last(thread), "Wrong topic? Ask travel instead")
        answers = await people.answered(thread, 2)
        assert [record.status for record in app.runs.newest()] == ["failed", "quoted"]
    assert ["went wrong" in text for text in answers] == [False, True]
