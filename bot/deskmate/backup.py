"""Backs an SQLite installation up into one file, and puts it back.

A backup is an ordinary SQLite database with one more table, for the messages that were held as files.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from pydantic import SecretStr

from deskmate.errors import SetupError
from deskmate.runtime.inbox import held_folder
from deskmate.runtime.replicas import only_server
from deskmate.settings import Settings
from deskmate.store.damage import damaged, find_damage, means_damage
from deskmate.store.database import database_url, open_database

_HELD = "backup_held_message"
_SIDE_FILES = ("-wal", "-shm", "-journal")
_KEEP_SPENDING = (
    "INSERT INTO budget (scope, used_micros) VALUES (?, ?) "
    "ON CONFLICT (scope) DO UPDATE SET used_micros = max(used_micros, excluded.used_micros)"
)


def back_up(settings: Settings, target: Path) -> None:
    """Safe while the bot runs. It migrates nothing, and an earlier backup stays until the new one is whole."""
    database = _database_file(settings, "pg_dump")
    if not database.is_file():
        raise SetupError(f"There is no database at {database}. Check DESKMATE_HOME.")
    if target.exists() and not (target.is_file() and (not target.stat().st_size or _is_backup(target))):
        raise SetupError(f"{target} exists and is not a backup, so it was left alone. Name another file.")
    with _staging(target, "No backup was made") as copy:
        held = list(_held_messages(database))  # First, because a message moves from there into the database.
        with closing(sqlite3.connect(database, timeout=60)) as source, closing(sqlite3.connect(copy)) as backup:
            try:
                source.backup(backup)
            except sqlite3.DatabaseError as error:
                raise damaged(database, str(error)) if means_damage(error) else error from None
            if problem := find_damage(backup):
                raise damaged(database, problem)
            backup.execute("PRAGMA journal_mode=DELETE")  # So that reading it makes no files beside it.
            with backup:
                backup.execute(f"CREATE TABLE IF NOT EXISTS {_HELD} (name TEXT, body TEXT)")
                backup.executemany(f"INSERT INTO {_HELD} VALUES (?, ?)", held)  # noqa: S608 (a constant)
        _put_in_place(copy, target)


def restore(settings: Settings, source: Path) -> Path | None:
    """Returns where the database that it replaced is now. Until the backup has proved sound, nothing is touched."""
    database = _database_file(settings, "pg_restore")
    if not source.is_file():
        raise SetupError(f"There is no file at {source}.")
    if database.exists() and source.samefile(database):
        raise SetupError(f"{source} is the database itself. Name a backup of it.")
    with (
        _staging(database.resolve(), "Nothing was restored", make_folder=True) as copy,
        only_server(database_url(settings)),
        FileLock(f"{database}.lock"),
    ):
        held = _unpack(source, copy)
        with open_database(settings.model_copy(update={"database_url": SecretStr(f"sqlite:///{copy}")})):
            pass  # It migrates the copy, or refuses that of a newer version.
        with closing(sqlite3.connect(copy)) as restored, restored:
            restored.executemany(_KEEP_SPENDING, _close_down(database))
        for name, body in held:
            held_folder(database).mkdir(mode=0o700, exist_ok=True)
            (partial := held_folder(database) / "restored.part").write_text(body)
            _put_in_place(partial, held_folder(database) / Path(name).name)
        former = _set_aside(file := database.resolve())
        _put_in_place(copy, file)
    return former


def _database_file(settings: Settings, instead: str) -> Path:
    url = database_url(settings)
    if url.get_backend_name() != "sqlite":
        raise SetupError(f"This is for SQLite. For PostgreSQL, use {instead}, with the schemas public and dbos.")
    return Path(str(url.database)).absolute()


@contextmanager
def _staging(destination: Path, outcome: str, *, make_folder: bool = False) -> Iterator[Path]:
    """A private file on the destination's disk, from where a rename is all or nothing."""
    try:
        if make_folder:
            destination.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".deskmate-", dir=destination.parent) as folder:
            yield Path(folder, "copy.db").absolute()
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"{outcome}: {getattr(error, 'strerror', None) or error} ({destination}).") from None


def _put_in_place(file: Path, destination: Path) -> None:
    file.chmod(0o600)
    _flush(file)
    file.replace(destination)
    _flush(destination.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _held_messages(database: Path) -> Iterator[tuple[str, str]]:
    for file in held_folder(database).glob("*.json"):
        with suppress(FileNotFoundError):  # The bot has just stored it.
            yield file.name, file.read_text()


def _tables(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}


def _is_backup(file: Path) -> bool:
    unchanged = f"{file.absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(unchanged, uri=True)) as connection:
        return _HELD in _tables(connection)
    return False


def _unpack(source: Path, copy: Path) -> list[tuple[str, str]]:
    """Returns its held messages. A plain copy of a database will do too, with the log and the messages beside it."""
    shutil.copyfile(source, copy)
    with suppress(FileNotFoundError):
        shutil.copyfile(f"{source}-wal", f"{copy}-wal")
    with closing(sqlite3.connect(copy)) as connection:
        if problem := find_damage(connection):
            raise SetupError(f"{source} is damaged, or is no backup ({problem}). Nothing was restored.")
        if not (tables := _tables(connection)) >= {"alembic_version", "run"}:
            raise SetupError(f"{source} is no backup of Deskmate. Nothing was restored.")
        if _HELD not in tables:
            return list(_held_messages(source))
        held = connection.execute(f"SELECT name, body FROM {_HELD}").fetchall()  # noqa: S608 (a constant)
        connection.execute("PRAGMA secure_delete=ON")
        connection.execute(f"DROP TABLE {_HELD}")
        return held


def _close_down(database: Path) -> list[tuple[str, int]]:
    """Makes sure that no process has it open. Returns each month's spending, if that can still be read."""
    if not database.exists():
        return []
    try:
        with closing(sqlite3.connect(database, timeout=1)) as connection:
            connection.execute("PRAGMA journal_mode=DELETE")  # SQLite allows this only to a file's sole user.
            return connection.execute("SELECT scope, used_micros FROM budget WHERE scope LIKE 'month:%'").fetchall()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise SetupError(
                f"Another program has {database} open, such as `deskmate review --serve` or `chat`. Stop it first."
            ) from None
        return []


def _set_aside(database: Path) -> Path | None:
    """With its write-ahead log, which SQLite would otherwise replay onto the restored file."""
    former = database.with_name(f"{database.name}.replaced-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
    for suffix in (*_SIDE_FILES, ""):
        with suppress(FileNotFoundError):
            Path(f"{database}{suffix}").rename(f"{former}{suffix}")
    return former if former.exists() else None
