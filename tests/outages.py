"""Outages of the database that the settings name, and of the stand-in Slack."""

import resource
import sqlite3
from contextlib import closing, contextmanager, suppress

import psycopg

from deskmate.settings import load_settings
from deskmate.store.database import database_url

_TABLES = "SELECT string_agg(schemaname || '.' || tablename, ', ') FROM pg_tables WHERE schemaname = %s"


def _postgres():
    url = database_url(load_settings())
    if url.get_backend_name() == "postgresql":
        return psycopg.connect(url.set(drivername="postgresql").render_as_string(), autocommit=True)
    return None


@contextmanager
def full_disk(pid):
    """On SQLite, the system refuses this process's writes. PostgreSQL turns read-only, as a managed one does."""
    if server := _postgres():
        with server:
            _set_read_only(server, "on")
            try:
                yield
            finally:
                _set_read_only(server, "off")
        return
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, usual[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)


def _set_read_only(server, value):
    server.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
    server.execute("SELECT pg_reload_conf()")


def _lock_tables(server):
    """Not the queue's. They are taken one by one, which can deadlock with the bot, and then it starts again."""
    while True:
        with suppress(psycopg.errors.DeadlockDetected), server.transaction():
            server.execute(f"LOCK {server.execute(_TABLES, ['public']).fetchone()[0]} IN EXCLUSIVE MODE")
            return


@contextmanager
def held_write_lock():
    if server := _postgres():
        with server, server.transaction():
            _lock_tables(server)
            yield
        return
    with closing(sqlite3.connect(database_url(load_settings()).database, timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def slack_down(slack):
    """Its API answers 500, while events still come."""
    usual, slack.chaos = slack.chaos, lambda _method, _arguments: 500
    try:
        yield
    finally:
        slack.chaos = usual
