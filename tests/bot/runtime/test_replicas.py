"""Several processes on one PostgreSQL database."""

import asyncio
import os
from collections import Counter
from types import SimpleNamespace

import pytest
from dbos import DBOS
from sqlalchemy import text

from deskmate.runtime.replicas import Replica
from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate.tuning import tuning
from tests import outages, processes
from tests.scripts import LEAVE, LEAVE_ANSWER, PETS
from tests.standins import pgbouncer
from tests.standins.model import call, hung
from tests.standins.people import AT_BOT, until


@pytest.fixture(autouse=True)
def needs(postgres):
    pass


async def test_replicas_start_together_share_the_work_and_survive_each_other(
    slack_tokens, slack, people, model, configure
):
    configure(embedding_model="none", sync_minutes=0.02, channels__CGEN__domain="hr", limits__model_timeout=110)
    model.script(then=hung())
    replicas = [processes.start() for _ in range(2)]
    try:
        await until(lambda: slack.connections == 2)
        threads = []
        with open_database(load_settings()) as engine, engine.connect() as connection:

            def column(query, **values):
                return connection.execute(text(query), values).scalars().all()

            owners = {}
            while len(set(owners.values())) < 2:
                threads.append(thread := await people.say(f"{AT_BOT} {LEAVE}"))
                await until(lambda: len(model.requests) == len(threads))
                owner = "SELECT executor_id FROM dbos.workflow_status WHERE workflow_uuid = :id"
                [owners[thread]] = column(owner, id=f"{thread}:CGEN")
            for thread in threads:
                await people.say(LEAVE, thread=thread)
            model.script(then=LEAVE_ANSWER)
            processes.kill(replicas.pop())
            [dead] = await until(lambda: {owners[thread] for thread in threads if people.logs(thread)})
            for thread in threads:
                if owners[thread] != dead:  # The survivor's own calls are still hanging.
                    [progress] = await until(lambda thread=thread: slack.thread(thread))
                    await people.press(progress, "Stop")
            answers = [await people.answered(thread, 2) for thread in threads]
            ticks = column("SELECT workflow_uuid FROM dbos.workflow_status WHERE workflow_uuid LIKE '%:job::sync'")
            assert len(column("SELECT id FROM replica")) == 1
    finally:
        for process in replicas:
            processes.kill(process)
    assert [len(texts) for texts in answers] == [2] * len(threads)
    assert ["I stopped" not in texts[0] for texts in answers] == [owners[thread] == dead for thread in threads]
    assert max(Counter(round(float(tick.partition(":")[0]) / 1.2) for tick in ticks).values()) == 1


async def test_a_database_that_takes_no_writes_kills_no_replica(monkeypatch):
    monkeypatch.setattr(tuning, "replica_beat", 0.1)
    with open_database(load_settings()) as engine:
        watcher, other, taken = Replica(engine, tasks_only=False), Replica(engine, tasks_only=False), []
        monkeypatch.setattr("deskmate.runtime.replicas.unfinished", lambda _engine: [SimpleNamespace(replica=other.id)])
        monkeypatch.setattr(DBOS, "recover_workflows", lambda dead: taken.extend(dead) or dead)
        await asyncio.gather(watcher.join(), other.join())
        watcher.watch_the_others()
        try:
            with outages.held_write_lock():
                await asyncio.sleep(2)
            assert taken == []
            await other.leave()
            assert set(await until(lambda: taken)) == {other.id}
        finally:
            watcher.stop_watching()
            await asyncio.gather(watcher.leave(), other.leave(), asyncio.sleep(0.3))


@pytest.mark.skipif(not pgbouncer.PROGRAM, reason="needs PostgreSQL, and PgBouncer")
async def test_replicas_start_and_answer_behind_pgbouncer(slack_tokens, slack, people, model, configure, deskmate):
    model.script(then=LEAVE_ANSWER)
    with pgbouncer.pgbouncer(os.environ["DESKMATE_DATABASE_URL"]) as url:
        configure(database_url=url, embedding_model="none", channels__CGEN__domain="hr")
        replicas = [processes.start() for _ in range(2)]
        try:
            await until(lambda: slack.connections == 2, seconds=120)
            threads = [await people.say(f"{AT_BOT} {LEAVE}") for _ in range(12)]
            answers = [await people.answered(thread) for thread in threads]
        finally:
            for process in replicas:
                processes.kill(process)
        assert (await asyncio.to_thread(deskmate, "erase", "UBOB")).code == 0
    assert [["14 working days" in text for text in texts] for texts in answers] == [[True]] * 12
    assert len(model.requests) == 12


async def test_a_whole_installation_moves_from_sqlite(
    bot, slack, people, model, deskmate, configure, monkeypatch, postgres, tmp_path
):
    async def command(*arguments):
        return await asyncio.to_thread(deskmate, *arguments)

    monkeypatch.delenv("DESKMATE_DATABASE_URL")
    configure(people_channel="CTEAM")
    (tmp_path / "leave.md").write_text("# Leave\n\nYou get 25 days of annual leave in München.")
    await command("handbook", "add", tmp_path / "leave.md")
    model.script(call("ask_hr", message=PETS), "Sent.")
    event = people.event(f"{AT_BOT} {PETS}")
    async with bot(sample=False):
        await people.deliver(event)
        await people.answered(event["ts"])
    [run] = (await command("runs", "list", "--json")).json
    await command("runs", "note", run["run_id"], "Fine")
    looks = [("runs", "show", run["run_id"], "--json"), ("handbook", "search", "leave", "--json")]
    before = [(await command(*look)).json for look in looks]

    configure(database_url=postgres.new_database())
    assert (await command("database", "copy")).code == 0
    assert "not empty" in (await command("database", "copy")).err
    assert [(await command(*look)).json for look in looks] == before
    async with bot(sample=False):
        await people.deliver(event, retry=1)
        await people.click(people.last(event["ts"]), "Send")
        assert len(await people.answered(event["ts"], 2)) == 2
    assert len(model.requests) == 2
