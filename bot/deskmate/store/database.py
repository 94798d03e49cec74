"""Opens the database and brings its tables up to date."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import cast

from filelock import FileLock
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    MetaData,
    column,
    create_engine,
    event,
    inspect,
    make_url,
    select,
    table,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
from sqlmodel import SQLModel

from deskmate.errors import SetupError
from deskmate.registry import load_domains
from deskmate.settings import Settings
from deskmate.store.damage import damaged, means_damage, require_sound
from deskmate.tuning import tuning
from deskmate_domains.contract import Domain
from deskmate_tools.text import storable

_MIGRATION_LOCK = 0x6465736B
_QUEUE_CONNECTIONS = 4
"""The queue's share of a replica's connections to PostgreSQL."""


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home.expanduser().absolute() / "deskmate.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise SetupError("DESKMATE_DATABASE_URL must look like postgresql://user@host/name or sqlite:///file.db.")


@contextmanager
def open_database(settings: Settings, domains: Mapping[str, Domain] | None = None) -> Iterator[Engine]:
    """The database, with the tables of these domains up to date, or else those of all installed ones."""
    url = database_url(settings)
    setting = "DESKMATE_DATABASE_URL" if settings.database_url else "DESKMATE_HOME"
    engine = _create_engine(url, settings.database_connections - _QUEUE_CONNECTIONS)
    try:
        bring_up_to_date(engine, load_domains() if domains is None else domains)
    except (DBAPIError, OSError, sqlite3.Error) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        if means_damage(getattr(error, "orig", error)):
            raise damaged(Path(str(url.database)), cause) from None
        raise SetupError(f"The database cannot be opened ({cause}). Check {setting}.") from None
    try:
        yield engine
    except DBAPIError as error:
        if means_damage(error.orig):
            raise damaged(Path(str(url.database)), str(error.orig)) from None
        raise
    finally:
        engine.dispose()


def queue_engine(engine: Engine) -> Engine:
    """The same database through a pool of DBOS's own, so that neither can starve the other."""
    return _create_engine(engine.url, _QUEUE_CONNECTIONS)


def _create_engine(url: URL, connections: int) -> Engine:
    """Whatever text is stored or looked up through it is made storable first."""
    create = partial(
        create_engine,
        url,
        hide_parameters=True,
        max_overflow=0,
        json_serializer=lambda value: json.dumps(storable(value)),
    )
    if url.get_backend_name() == "sqlite":
        engine = create(pool_size=15)
        event.listen(engine, "connect", _configure_sqlite)
    else:
        # Behind PgBouncer each transaction may get another session, which knows no statement prepared earlier.
        options = {"prepare_threshold": None, "connect_timeout": url.query.get("connect_timeout", 10)}
        engine = create(pool_pre_ping=True, pool_size=connections, connect_args=options)
    event.listen(engine, "before_cursor_execute", _with_storable_text, retval=True, named=True)
    return engine


def _with_storable_text(statement: str, parameters: object, **_others: object) -> tuple[str, object]:
    return statement, storable(parameters)


def declared_tables() -> MetaData:
    """Every table that the bot and the loaded domains declare."""
    own = (f"deskmate.store.{file.stem}" for file in Path(__file__).parent.glob("*tables.py"))
    shared = (f"deskmate_tools.{name}" for name in ("handbook.tables", "imports", "people.person", "referrals"))
    for module in (*own, *shared):
        import_module(module)
    return SQLModel.metadata


def bring_up_to_date(engine: Engine, domains: Mapping[str, Domain]) -> None:
    """Migrates under a lock, so that processes which start together do it once."""
    if engine.dialect.name == "postgresql":
        with engine.begin() as connection:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
            _migrate(connection, domains)
        return
    file = Path(str(engine.url.database))
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"), engine.begin() as connection:
        require_sound(engine, thorough=False)
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        # Python's driver opens no transaction for DDL, and half a migration must not survive a crash.
        if _outdated(connection, domains):  # Otherwise a command that only reads would wait for every writer.
            write_first(connection)
            _migrate(connection, domains)


def _migrate(connection: Connection, domains: Mapping[str, Domain]) -> None:
    for versions, folder in _outdated(connection, domains):
        _upgrade(connection, versions, folder)


def _outdated(connection: Connection, domains: Mapping[str, Domain]) -> list[tuple[str, str]]:
    """The chains of migrations to run: each one's table of versions, and its folder."""
    chains = {"alembic_version": "deskmate.store:migrations/versions"}
    chains |= {f"alembic_version_{name}": d.storage.migrations for name, d in domains.items() if d.storage.migrations}
    tables = inspect(connection).get_table_names()
    return [chain for chain in chains.items() if chain[0] not in tables or not _is_current(connection, *chain)]


def _is_current(connection: Connection, versions: str, folder: str) -> bool:
    """Whether the last revision's file is named after the stored one. That spares loading Alembic at each start."""
    package, _, path = folder.partition(":")
    if not path:
        return False
    last = max(file.name for file in files(package).joinpath(path).iterdir() if file.is_file())
    stored = connection.execute(select(column("version_num")).select_from(table(versions))).scalar()
    return last.startswith(f"{stored}_") and str(stored).isdigit()


def _upgrade(connection: Connection, versions: str, folder: str) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection, "versions": versions})
    config.set_main_option("script_location", "deskmate.store:migrations")
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", folder)
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise SetupError("A newer Deskmate has written to this database. Upgrade this installation.") from None


def write_first(connection: Connection) -> None:
    """Takes SQLite's write lock, if the transaction does not hold it yet."""
    driver = connection.connection.driver_connection
    if isinstance(driver, sqlite3.Connection) and not driver.in_transaction:
        ahead_of_other_writers(connection, "BEGIN IMMEDIATE")


def ahead_of_other_writers(connection: Connection, statement: str) -> None:
    """SQLite's own waiting looks for the lock less and less often, and can starve."""
    deadline = time.monotonic() + tuning.database_busy
    driver = cast("sqlite3.Connection", connection.connection.driver_connection)
    driver.execute("PRAGMA busy_timeout=2")
    try:
        while True:
            try:
                driver.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise OperationalError(statement, None, error) from error
    finally:
        driver.execute(f"PRAGMA busy_timeout={tuning.database_busy * 1000}")


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute(f"PRAGMA busy_timeout={tuning.database_busy * 1000}")
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA secure_delete=ON")
