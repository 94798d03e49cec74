import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, NullPool, Table, create_engine

from deskmate.errors import SetupError
from deskmate.settings import load_settings
from deskmate.store.database import database_url, declared_tables, open_database
from deskmate_tools.handbook import Sources, StoredHandbook


@pytest.fixture(autouse=True)
def really_migrate(quick_start, monkeypatch):
    monkeypatch.setattr(quick_start, "wanted", False)


def test_the_migrations_build_the_tables_that_the_code_declares():
    with open_database(load_settings()) as engine, engine.connect() as connection:
        ours = {"include_name": lambda name, *_: not (name or "").startswith(("alembic_version", "text_index"))}
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), declared_tables()) == []
        assert engine.dialect.name != "sqlite" or connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_starting_together_migrates_once():
    def version(_):
        with open_database(load_settings()) as engine, engine.connect() as connection:
            return len(connection.exec_driver_sql("SELECT * FROM alembic_version").all())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(version, range(4))) == [1] * 4


def test_a_newer_database_is_refused():
    with open_database(load_settings()) as engine, engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer Deskmate"), open_database(load_settings()):
        pass


def test_the_first_releases_runs_open_whole_and_are_counted(deskmate):
    stored = json.loads(Path(__file__).with_name("run_of_format_0001.json").read_text())
    url = database_url(load_settings())
    load_settings().home.mkdir()
    with create_engine(url, poolclass=NullPool).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "deskmate.store:migrations")
        command.upgrade(config, "0001")
        columns = {name: stored[name] for name in ("thread", "channel", "domain", "status", "stop_reason")}
        columns |= {"id": stored["run_id"], "user_id": stored["user"], "withheld": False, "steps": 2, "cost_micros": 7}
        columns |= {"started_at": datetime.fromisoformat(stored["started_at"]), "record": stored}
        connection.execute(Table("run", MetaData(), autoload_with=connection).insert().values(columns))

    shown = deskmate("runs", "show", stored["run_id"], "--json").json
    for name in ("routing", "steps"):
        old, new = stored.pop(name), shown.pop(name)
        assert all(a.items() <= b.items() for a, b in (zip(old, new, strict=True) if name == "steps" else [(old, new)]))
    assert stored.items() <= shown.items()
    with open_database(load_settings()) as engine, engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT words, needs_look FROM run").one() == ("plan my trip to lisbon", True)
        assert connection.exec_driver_sql("SELECT runs, steps, cost_micros FROM daily_total").one() == (1, 2, 7)


def test_a_source_that_nobody_gave_an_audience_is_withheld_and_a_dropped_upload_is_a_problem():
    load_settings().home.mkdir()
    with create_engine(database_url(load_settings()), poolclass=NullPool).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "deskmate.store:migrations")
        command.upgrade(config, "0011")

        def insert(table, **values):
            connection.execute(Table(f"handbook_{table}", MetaData(), autoload_with=connection).insert().values(values))

        for name, said in [("Guessed", False), ("Stated", True)]:
            live = {"kind": "notion", "location": name, "confirmed_whole": said, "confirmed_unseen": said}
            insert("source", name=name, removed=False, problems=[], **live)
            insert("item", source=name, id="1", path=name, digest="d", memo={})
            digests = {"file_digest": "d", "text_digest": "d", "scanned_pages": []}
            insert("document", id=name, source=name, path=name, title=name, **digests)
            insert("passage", document_id=name, position=0, section=name, text="Text.", links=[])
        insert("source", name="a.md", removed=False, problems=[], left_out={"a.md": "an outdated copy"})
        insert("copy", source="a.md", path="a.md", file_digest="d", newer_source="b", newer_path="b", newer_digest="e")

    with open_database(load_settings()) as engine, engine.connect() as connection:
        assert [passage.title for passage in StoredHandbook(engine, None).index().passages] == ["Stated"]
        assert connection.exec_driver_sql("SELECT source, answer FROM handbook_decision").all() == [("Stated", True)]
        assert "who may read Guessed" in next(Sources(engine).state_of("Guessed").questions()).text
        assert "upload it again" in Sources(engine).state_of("a.md").problems[0]
