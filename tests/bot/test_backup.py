"""Backing SQLite up, and putting the backup back."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import text
from sqlmodel import Session, select

from deskmate.settings import load_settings
from deskmate.store.database import open_database
from deskmate_tools.handbook.sources import Sources, Tags
from deskmate_tools.handbook.tables import FileRow
from tests import outages
from tests.processes import serve
from tests.scripts import LEAVE
from tests.standins.people import until

UPLOAD = b"# Coffee\n\nCoffee is free."


@pytest.fixture
def database(deskmate, tmp_path):
    """With a handbook in which lunch is free."""
    Path("lunch.md").write_text("# Lunch\n\nLunch is free.")
    deskmate("handbook", "add", "lunch.md")
    return tmp_path / "home/deskmate.db"


def documents(deskmate):
    listed = deskmate("handbook", "list").out.lower()
    return [name for name in ("Coffee", "Lunch", "Parking") if name.lower() in listed]


def add_parking(deskmate):
    Path("parking.md").write_text("# Parking\n\nParking is free.")
    deskmate("handbook", "add", "parking.md")


def damage(file):
    """A page in the middle, so that the file still opens."""
    with closing(sqlite3.connect(file)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'budget'")
    with file.open("r+b") as stream:
        stream.seek((page - 1) * 4096)
        stream.write(b"\xff" * 4096)


def test_a_restore_brings_back_the_state_of_the_backup_and_keeps_what_it_replaced(deskmate, database):
    assert deskmate("backup", "monday").code == 0
    add_parking(deskmate)
    done = deskmate("restore", "monday")
    assert documents(deskmate) == ["Lunch"]
    [former] = database.parent.glob("*.replaced-*")
    assert str(former) in done.out
    assert deskmate("restore", former).code == 0
    assert documents(deskmate) == ["Lunch", "Parking"]


def test_uploads_and_held_messages_reach_a_new_machine(deskmate, database, configure, tmp_path):
    (held := Path(f"{database}.held")).mkdir()
    (held / "1.5-a.json").write_text('{"event": "Hi"}')
    with open_database(load_settings()) as engine:
        sources = Sources(engine)
        sources.apply(sources.preview_upload("coffee.md", UPLOAD, Tags()))
    deskmate("backup", "monday")
    assert Path("monday").stat().st_mode & 0o777 == 0o600
    configure(home=tmp_path / "new")
    assert deskmate("restore", "monday").code == 0
    with open_database(load_settings()) as engine, Session(engine) as session:
        assert session.exec(select(FileRow.data)).all() == [UPLOAD]
    assert documents(deskmate) == ["Coffee", "Lunch"]
    assert (tmp_path / "new/deskmate.db.held/1.5-a.json").read_text() == '{"event": "Hi"}'


def test_what_the_month_has_cost_since_the_backup_still_counts(deskmate, database):
    deskmate("backup", "monday")
    with open_database(load_settings()) as engine, engine.begin() as connection:
        connection.execute(text("INSERT INTO budget (scope, used_micros) VALUES ('month:2031-01', 5)"))
    deskmate("restore", "monday")
    with open_database(load_settings()) as engine, engine.connect() as connection:
        assert connection.scalar(text("SELECT used_micros FROM budget")) == 5


@pytest.mark.parametrize("harm", [damage, lambda file: file.write_text("Not a database. " * 20)])
def test_a_damaged_database_is_refused_until_it_is_restored(deskmate, database, slack_tokens, harm):
    deskmate("backup", "monday")
    harm(database)
    for command in (["serve"], ["ask", "Is lunch free?"], ["runs", "list"], ["backup", "monday"]):
        done = deskmate(*command)
        assert done.code == 2
        assert "is damaged" in done.err
        assert "deskmate restore" in done.err
    assert "is damaged" in deskmate("doctor").out
    assert deskmate("restore", "monday").code == 0
    assert documents(deskmate) == ["Lunch"]


def from_a_newer_version(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (damage, "is damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:50_000]), "is damaged"),
        (lambda file: file.write_bytes(b""), "is no backup"),
        (Path.unlink, "There is no file"),
        (from_a_newer_version, "A newer Deskmate"),
    ],
)
def test_a_bad_backup_changes_nothing(deskmate, database, harm, words):
    deskmate("backup", "monday")
    add_parking(deskmate)
    harm(Path("monday"))
    done = deskmate("restore", "monday")
    assert done.code == 2
    assert words in done.err
    assert documents(deskmate) == ["Lunch", "Parking"]


def test_a_backup_replaces_only_an_earlier_backup(deskmate, database):
    assert [deskmate("backup", "monday").code for _ in range(2)] == [0, 0]
    for other in ("lunch.md", database, database.parent):
        assert "is not a backup" in deskmate("backup", other).err
    assert "No backup was made" in deskmate("backup", "missing/monday").err


def test_a_database_that_is_open_is_not_replaced(deskmate, database):
    deskmate("backup", "monday")
    with open_database(load_settings()):
        assert "Stop it first" in deskmate("restore", "monday").err


def test_postgresql_is_pointed_to_its_own_tools(deskmate, configure):
    configure(database_url="postgresql://deskmate@127.0.0.1:1/deskmate")
    assert "pg_dump" in deskmate("backup", "monday").err


@pytest.mark.slow
async def test_a_restore_after_a_kill_replays_no_old_log_and_loses_no_held_message(
    deskmate, slack_tokens, slack, people, tmp_path
):
    database = tmp_path / "home/deskmate.db"
    with serve():
        await until(lambda: slack.connected)
        await people.answered(before := await people.say(LEAVE, channel="DUANN"))
        assert deskmate("backup", "monday").code == 0
        assert "already running" in deskmate("restore", "monday").err
        await people.answered(await people.say("Is sick leave paid?", channel="DUANN"))
    assert (tmp_path / "home/deskmate.db-wal").stat().st_size, "the kill left a log behind"
    assert deskmate("restore", "monday").code == 0
    assert len(deskmate("runs", "list", "--json").json) == 1

    with serve() as process:
        await until(lambda: slack.connected)
        with outages.held_write_lock():
            held = await people.say(LEAVE, channel="DUANN")
            assert deskmate("backup", "tuesday").code == 0
            process.kill()
    shutil.rmtree(database.parent)
    assert deskmate("restore", "tuesday").code == 0
    with serve():
        await people.answered(held)
    assert [len(people.logs(thread)) for thread in (before, held)] == [1, 1]
    assert len(deskmate("runs", "list", "--json").json) == 2
