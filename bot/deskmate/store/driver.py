"""SQL sent straight to the driver, for statements that run so often that SQLAlchemy costs more than the database."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

from sqlalchemy import Engine, PoolProxiedConnection
from sqlalchemy.exc import DBAPIError

from deskmate_tools.text import storable


class Transaction:
    def __init__(self, engine: Engine, connection: PoolProxiedConnection) -> None:
        self._connection = connection
        self._cursor = connection.cursor()
        self._is_sqlite = engine.dialect.name == "sqlite"

    def run(self, sql: str, values: Mapping[str, object]) -> list[Any]:
        """Placeholders are written `:name`. Returns the rows, as tuples."""
        self._cursor.execute(sql if self._is_sqlite else _for_psycopg(sql), storable(dict(values)))
        return list(self._cursor.fetchall()) if self._cursor.description else []

    def commit(self) -> None:
        self._connection.commit()


@contextmanager
def transaction(engine: Engine) -> Iterator[Transaction]:
    """What is not committed is undone. Errors are SQLAlchemy's, as everywhere else."""
    driver_error = engine.dialect.loaded_dbapi.Error
    try:
        with closing(engine.raw_connection()) as connection:
            try:
                yield Transaction(engine, connection)
            except driver_error as error:
                if engine.dialect.is_disconnect(error, connection, None):
                    connection.invalidate(error)
                raise
    except driver_error as error:
        raise DBAPIError.instance(None, None, error, driver_error, dialect=engine.dialect) from error


@cache
def _for_psycopg(sql: str) -> str:
    return re.sub(r":(\w+)", r"%(\1)s", sql)
