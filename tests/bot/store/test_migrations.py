import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from deskmate.errors import SetupError
from deskmate.settings import load_settings
from deskmate.store.database import open_database


def test_the_migrations_build_the_tables_that_the_code_declares():
    with open_database(load_settings()) as engine, engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_starting_together_migrates_once():
    def version(_):
        with open_database(load_settings()) as engine, engine.connect() as connection:
            return len(connection.exec_driver_sql("SELECT * FROM alembic_version").all())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(version, range(4))) == [1] * 4


def test_a_newer_database_is_refused():
    with open_database(load_settings()) as engine, sqlite3.connect(engine.url.database) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer Deskmate"), open_database(load_settings()):
        pass
