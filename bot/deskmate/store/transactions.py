"""Ways to run a transaction: again after an outage, straight on the driver, or shared between callers.

A database that is down, locked or full delays work, and does not fail it.
"""

import asyncio
import logging
import re
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, lru_cache, partial
from typing import Any, Generic, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine, PoolProxiedConnection, exc
from sqlalchemy.exc import DBAPIError

from deskmate.clock import off_the_clock
from deskmate.store.database import write_first
from deskmate.tuning import tuning
from deskmate_tools.text import storable

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")
DATABASE_ERRORS = (exc.DBAPIError, exc.TimeoutError)
"""The second means that no connection came free."""
_AT_ONCE = 4
"""Fewer than the pool holds, so that blocked writers leave connections for acknowledgements, tools and probes."""
_PASSING_IN_SQLITE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
_READ_ONLY_IN_POSTGRESQL = "25006"
"""What a managed database answers when its disk is nearly full, and during a failover."""
_last_failure: list[float] = []
R = TypeVar("R")
_LARGEST = 500


def is_outage(error: BaseException) -> bool:
    """Whether the same statement may work later."""
    if not isinstance(error, exc.DBAPIError):
        return isinstance(error, exc.TimeoutError)
    if isinstance(error.orig, sqlite3.Error):  # It reports a mistake in a query as an OperationalError too.
        return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _PASSING_IN_SQLITE
    read_only = getattr(error.orig, "sqlstate", None) == _READ_ONLY_IN_POSTGRESQL
    return read_only or isinstance(error, exc.OperationalError | exc.InterfaceError)


def work_waits_for_the_database() -> bool:
    return any(time.monotonic() - moment < tuning.database_recent_failure for moment in _last_failure)


async def retry_in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """In a thread, and again until the database is back. The work must be safe to do twice."""

    async def attempt() -> T:
        async with _places(asyncio.get_running_loop()):
            return await asyncio.to_thread(work, *args, **kwargs)

    with off_the_clock():
        return await retry_on_outage(attempt)


async def retry_on_outage(work: Callable[[], Awaitable[T]]) -> T:
    deadline = time.monotonic() + tuning.database_outage
    while True:
        try:
            return await work()
        except DATABASE_ERRORS as error:
            if not is_outage(error) or time.monotonic() > deadline:
                raise
            if not work_waits_for_the_database():
                log.warning("Work is waiting for the database (%s).", _cause(error))
            _last_failure[:] = [time.monotonic()]
        await asyncio.sleep(tuning.database_pause)


@lru_cache(maxsize=4)
def _places(_loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(_AT_ONCE)


def _cause(error: Exception) -> str:
    """Its name only: a message can quote what was being stored."""
    original = getattr(error, "orig", error)
    return str(getattr(original, "sqlite_errorname", type(original).__name__))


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


class Batcher(Generic[T, R]):
    """A lone item goes at once. Those that come while it is being stored go together, in their order."""

    def __init__(self, engine: Engine, store: Callable[[Connection, Sequence[T]], Sequence[R]]) -> None:
        self._engine = engine
        self._store = store
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._task: asyncio.Task[None] | None = None

    async def submit(self, item: T) -> R:
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return await asyncio.shield(result)

    def _in_a_transaction(self, items: Sequence[T]) -> Sequence[R]:
        with self._engine.begin() as connection:
            write_first(connection)
            return self._store(connection, items)

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:_LARGEST], self._waiting[_LARGEST:]
            store = partial(asyncio.to_thread, self._in_a_transaction, [item for item, _ in batch])
            try:
                results = await retry_on_outage(store)
            except Exception as error:
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    future.set_result(result)
