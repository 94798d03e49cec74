import asyncio
import base64
import binascii
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from sqlalchemy import MetaData

from deskmate.review.access import reviewer
from deskmate.review.actions import Review
from deskmate.review.annotations import Annotations
from deskmate.review.cases import Cases
from deskmate.review.figures import daily_totals, month_spend
from deskmate.runtime.history import queue_schema
from deskmate.runtime.journal import StoredJournal
from deskmate_tools.travel.travellers import Traveller, Travellers
from tests.history import past_run
from tests.scripts import LEAVE, LEAVE_ANSWER
from tests.standins.model import call
from tests.standins.people import AT_BOT

MARKER = "zebracornflake"


def holds_marker(data):
    """As it is, or in the base64 that DBOS wraps its payloads in, from whichever byte that starts."""
    for encoded in re.findall(rb"[A-Za-z0-9+/]{24,}", data):
        for start in range(4):
            with suppress(binascii.Error):
                if MARKER.encode() in base64.b64decode(encoded[start:][: (len(encoded) - start) // 4 * 4]):
                    return True
    return MARKER.encode() in data


async def marked():
    return Traveller(name=MARKER)


def places(engine):
    """The tables, and for SQLite the files, that hold the marker."""
    tables = MetaData()
    for schema in {None, queue_schema(engine)}:
        tables.reflect(engine, schema=schema)
    with engine.connect() as connection:
        rows = {
            table.name: str([tuple(row) for row in connection.execute(table.select())])
            for table in tables.tables.values()
        }
    found = {name for name, text in rows.items() if holds_marker(text.encode())}
    files = Path(engine.url.database).parent.glob("deskmate.db*") if engine.dialect.name == "sqlite" else []
    return found | {"a file" for file in files if holds_marker(file.read_bytes())}


async def test_erasing_leaves_no_trace_of_a_question(bot, slack, people, model, deskmate, configure):
    configure(people_channel="CTEAM", channels__CGEN__domain="hr")
    model.script(LEAVE_ANSWER, call("ask_hr", message="And part-timers?"), then="NOT_FOUND")
    async with bot() as app:
        thread = await people.say(f"{AT_BOT} {LEAVE} {MARKER}")
        await people.say(f"{AT_BOT} And for part-timers?", thread=thread, user="UBOB")
        await people.answered(thread, 2)
        await people.say(f"My boss is harassing me, {MARKER}", channel="DUANN")
        elsewhere = await people.say(f"{AT_BOT} {LEAVE}", user="UBOB")
        await bot.idle()
        [run] = app.runs.newest(user_id="UANN")
        Annotations(app.engine).rate(run.run_id, "UANN", False, MARKER)
        Cases(Review(app, reviewer(app, "terminal", "The operator", True, frozenset()))).add_run(run.run_id, "14 days")
        Travellers(app.engine).save({"UANN": Traveller(name=MARKER)})
        await StoredJournal(app.engine, f"{thread}:CGEN").once("left", Traveller, marked)  # As failed work leaves it.
        await asyncio.to_thread(deskmate, "eval", "--domain", "hr")
    spent = month_spend(app)
    assert places(app.engine) >= {"run", "workflow_input", "journal", "approval", "feedback", "traveller"}

    slack.faults["files.delete"] = ["cant_delete_file"]
    first = await asyncio.to_thread(deskmate, "erase", "UANN")
    assert (first.code, "Could not remove: 1 step log in Slack (cant_delete_file)" in first.out) == (1, True)
    assert (await asyncio.to_thread(deskmate, "erase", "<@uann>")).code == 0
    assert (people.logs(thread), len(people.logs(elsewhere))) == ([], 1)
    assert [record.user for record in app.runs.newest()] == ["UBOB", "UBOB"]
    assert month_spend(app) == spent
    assert places(app.engine) == set()


async def test_the_daily_job_removes_old_text_and_keeps_the_totals(bot, people, model, monkeypatch, run_job):
    model.script(LEAVE_ANSWER)

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=91)

    async with bot() as app:
        await people.say(f"{AT_BOT} {LEAVE} {MARKER}")
        await bot.idle()
        app.runs.save(past_run("recent", started_at=Later.now(UTC) - timedelta(days=89)))
        before = month_spend(app), daily_totals(app, date(2000, 1, 1))
        assert places(app.engine) >= {"run", "workflow_input"}
        monkeypatch.setattr("deskmate.store.privacy.retention.datetime", Later)
        monkeypatch.setattr("deskmate.runtime.history.datetime", Later)
        await run_job("retention")
    assert places(app.engine) == set()
    assert [record.run_id for record in app.runs.newest()] == ["recent"]
    assert (month_spend(app), daily_totals(app, date(2000, 1, 1))) == before
