"""Copies an SQLite installation into an empty PostgreSQL database, with its queue."""

from dbos import DBOS
from sqlalchemy import Connection, Engine, MetaData, Table, func, inspect, select

from deskmate.errors import SetupError
from deskmate.runtime.history import has_queue, queue_schema
from deskmate.store.database import declared_tables

_BATCH = 500
_QUEUE_TABLES = ("workflow_status", "workflow_input", "workflow_output", "operation_outputs")


def copy_database(source: Engine, target: Engine) -> dict[str, int]:
    """All of it or nothing. Returns each table's rows."""
    pairs = [(table, table) for table in declared_tables().sorted_tables]
    if unknown := set(inspect(target).get_table_names()) - {table.name for table, _ in pairs}:
        found = MetaData()  # A domain may make tables in its migrations that it declares nowhere.
        found.reflect(target, only=[name for name in unknown if not name.startswith("alembic_version")])
        shared = unknown & set(inspect(source).get_table_names())
        pairs += [(Table(t.name, MetaData(), autoload_with=source), t) for t in found.sorted_tables if t.name in shared]
    if has_queue(source):
        for engine in (source, target):  # Both must have this version's columns.
            DBOS.migrate(engine.url.render_as_string(hide_password=False))
        theirs, ours = MetaData(), MetaData(schema=queue_schema(target))
        pairs += [(Table(n, theirs, autoload_with=source), Table(n, ours, autoload_with=target)) for n in _QUEUE_TABLES]
    with source.begin() as reading, target.begin() as writing:
        reading.exec_driver_sql("BEGIN IMMEDIATE")  # One moment's state, with no writer in between.
        if used := next((into.name for _, into in pairs if _rows(writing, into)), None):
            raise SetupError(f"The target database is not empty (it has rows in {used}). Nothing was copied.")
        return {into.name: _copy(reading, table, writing, into) for table, into in pairs}


def _copy(reading: Connection, table: Table, writing: Connection, into: Table) -> int:
    columns = [column for column in table.columns if column.name in into.columns]
    for batch in reading.execute(select(*columns)).mappings().partitions(_BATCH):
        writing.execute(into.insert(), [dict(row) for row in batch])
    if (counter := into.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(into.fullname, counter.name)
        writing.execute(select(func.setval(sequence, func.max(counter))))
    if (copied := _rows(writing, into)) != _rows(reading, table):
        raise SetupError(f"The table {table.name} did not arrive whole. Nothing was copied.")
    return copied


def _rows(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()
