"""Finds a damaged SQLite file, so that nothing is answered from it or added to it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Engine

from deskmate.errors import SetupError

_SMALL = 32 * 2**20
"""In bytes. Up to here, a quick check delays no command noticeably."""


def require_sound(engine: Engine, *, thorough: bool) -> None:
    """A thorough check reads the whole file, however large, and compares each index with its table."""
    file = Path(str(engine.url.database))
    if engine.dialect.name != "sqlite" or not file.exists() or (not thorough and file.stat().st_size > _SMALL):
        return
    with closing(sqlite3.connect(file, timeout=60)) as connection:
        if problem := find_damage(connection, thorough=thorough):
            raise damaged(file, problem)


def find_damage(connection: sqlite3.Connection, *, thorough: bool = True) -> str | None:
    try:
        [(found,)] = connection.execute("PRAGMA integrity_check(1)" if thorough else "PRAGMA quick_check(1)")
    except sqlite3.DatabaseError as error:
        if not means_damage(error):
            raise
        return str(error)
    except UnicodeDecodeError:  # SQLite's message quoted the damaged bytes.
        return "its tables cannot be listed"
    return None if found == "ok" else str(found).splitlines()[-1]


def means_damage(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def damaged(file: Path, problem: str) -> SetupError:
    return SetupError(
        f"The database {file} is damaged ({problem}). Put a backup in its place with `deskmate restore FILE`."
    )
