"""Waits out a database that is down, locked or full, so that work is delayed and does not fail."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar

from sqlalchemy import exc

from deskmate.clock import off_the_clock

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

DATABASE_ERRORS = (exc.DBAPIError, exc.TimeoutError)
"""The second means that no connection came free."""

_OUTAGE_SECONDS = 24 * 3600
_PAUSE = 0.5
_RECENT_SECONDS = 2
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


def is_outage(error: BaseException) -> bool:
    """Whether the same statement may work later."""
    if not isinstance(error, exc.DBAPIError):
        return isinstance(error, exc.TimeoutError)
    if isinstance(error.orig, sqlite3.Error):  # It reports a mistake in a query as an OperationalError too.
        return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _PASSING_IN_SQLITE
    read_only = getattr(error.orig, "sqlstate", None) == _READ_ONLY_IN_POSTGRESQL
    return read_only or isinstance(error, exc.OperationalError | exc.InterfaceError)


def work_waits_for_the_database() -> bool:
    return any(time.monotonic() - moment < _RECENT_SECONDS for moment in _last_failure)


async def retry_in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """In a thread, and again until the database is back. The work must be safe to do twice."""

    async def attempt() -> T:
        async with _places(asyncio.get_running_loop()):
            return await asyncio.to_thread(work, *args, **kwargs)

    with off_the_clock():
        return await retry_on_outage(attempt)


async def retry_on_outage(work: Callable[[], Awaitable[T]]) -> T:
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return await work()
        except DATABASE_ERRORS as error:
            if not is_outage(error) or time.monotonic() > deadline:
                raise
            if not work_waits_for_the_database():
                log.warning("Work is waiting for the database (%s).", _cause(error))
            _last_failure[:] = [time.monotonic()]
        await asyncio.sleep(_PAUSE)


@lru_cache(maxsize=4)
def _places(_loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(_AT_ONCE)


def _cause(error: Exception) -> str:
    """Its name only: a message can quote what was being stored."""
    original = getattr(error, "orig", error)
    return str(getattr(original, "sqlite_errorname", type(original).__name__))
