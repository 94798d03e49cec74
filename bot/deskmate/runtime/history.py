"""What DBOS keeps of queued work. It holds message text, so it must be removed when its time is up.

It is read directly: inside a workflow, DBOS's own calls are checkpointed, and they list work a page at a time.
"""

import base64
import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import Engine, TableClause, column, delete, func, inspect, select, table, text, update

from deskmate.store.database import write_first

_UNFINISHED = text("status IN ('ENQUEUED', 'PENDING')")  # Spelt out, so that it matches DBOS's partial indexes.
_PAYLOAD_TABLES = ("workflow_input", "workflow_output", "operation_outputs")
_STATUS_COLUMNS = (
    *("status", "inputs", "executor_id", "owner_xid", "queue_name", "queue_partition_key"),
    *("recovery_attempts", "created_at", "completed_at"),
)
_BATCH = 500
_MEMORY = timedelta(days=2)
"""Finished work is kept this long because its id turns away Slack's retries, which can come for a day."""

TURNS, DELIVERIES, TASKS = "turns", "deliveries", "tasks"
"""The queues' stored names."""


@dataclass(frozen=True)
class Unfinished:
    work_id: str
    queue: str
    lane: str
    queued_at: float
    replica: str | None
    """The one that has begun it."""


def queue_schema(engine: Engine) -> str | None:
    return "dbos" if engine.dialect.name == "postgresql" else None


def has_queue(engine: Engine) -> bool:
    """False until `serve` or `review --serve` has run."""
    return inspect(engine).has_table("workflow_status", schema=queue_schema(engine))


def tries(engine: Engine, work_id: str) -> tuple[int, float]:
    """How often the work has been begun, and when it was queued."""
    name = "dbos.workflow_status" if queue_schema(engine) else "workflow_status"
    query = text(f"SELECT recovery_attempts, created_at FROM {name} WHERE workflow_uuid = :id")  # noqa: S608
    with engine.connect() as connection:
        begun, queued_at = connection.execute(query, {"id": work_id}).first() or (0, 0)
    return begun or 0, queued_at / 1000


def unfinished(engine: Engine) -> list[Unfinished]:
    work = _status(engine).c
    query = select(
        work.workflow_uuid, work.queue_name, work.queue_partition_key, work.created_at, work.status, work.executor_id
    )
    with engine.connect() as connection:
        return [
            Unfinished(work_id, queue, lane or "", queued_at / 1000, replica if status == "PENDING" else None)
            for work_id, queue, lane, queued_at, status, replica in connection.execute(query.where(_UNFINISHED))
        ]


def queued_in(engine: Engine, lane: str) -> list[str]:
    """The ids of the lane's unfinished work."""
    return [work.work_id for work in unfinished(engine) if work.lane == lane] if has_queue(engine) else []


def release(engine: Engine, replica: str, work_ids: Collection[str], why: Literal["done", "dropped", "crash"]) -> None:
    """Frees the lanes of work that the replica holds and is not doing. What is not done is queued again."""
    status = _status(engine)
    held = status.c.workflow_uuid.in_(work_ids) & (status.c.status == "PENDING") & (status.c.executor_id == replica)
    changes: dict[str, dict[str, object]] = {
        "done": {"status": "SUCCESS", "completed_at": int(time.time() * 1000)},
        "dropped": {"status": "ENQUEUED", "recovery_attempts": status.c.recovery_attempts - 1},
        "crash": {"status": "ENQUEUED"},
    }
    with engine.begin() as connection:
        connection.execute(update(status).where(held).values(owner_xid=None).values(changes[why]))


def forget_old(engine: Engine, retention_days: int) -> None:
    moment = datetime.now(UTC) - min(timedelta(days=retention_days), _MEMORY)
    if has_queue(engine):
        work = _status(engine).c
        old = select(work.workflow_uuid).where(text(f"NOT {_UNFINISHED}"), work.created_at < moment.timestamp() * 1000)
        with engine.connect() as connection:
            work_ids = connection.scalars(old).all()
        _forget(engine, work_ids)


def forget_person(engine: Engine, user_id: str, threads: Collection[str]) -> int:
    """Removes all work that names them or is in their threads. Returns how much of that is unfinished, and stays.

    Any other finished work may quote them too, so it loses its payload. Its id stays, to turn away Slack's retries.
    """
    if not has_queue(engine):
        return 0
    status, inputs = _status(engine), _table(engine, "workflow_input", "inputs")
    named = re.compile(rf"(?<![A-Z0-9]){re.escape(user_id)}(?![A-Z0-9])")
    payload = func.coalesce(inputs.c.inputs, status.c.inputs, "")
    query = select(status.c.workflow_uuid, status.c.status, status.c.queue_partition_key, payload).select_from(
        status.outerjoin(inputs, inputs.c.workflow_uuid == status.c.workflow_uuid)
    )
    theirs, others, left = list[str](), list[str](), 0
    with engine.connect() as connection:
        for work_id, state, lane, pickled in connection.execute(query.execution_options(yield_per=_BATCH)):
            text = f"{work_id} {lane} {base64.b64decode(pickled).decode(errors='replace')}"
            is_theirs = (lane or "").removeprefix("log:") in threads or bool(named.search(text))
            if state in ("ENQUEUED", "PENDING"):
                left += is_theirs
            elif is_theirs or pickled:
                (theirs if is_theirs else others).append(work_id)
    _forget(engine, theirs)
    _forget(engine, others, keep_ids=True)
    return left


def _forget(engine: Engine, work_ids: Sequence[str], *, keep_ids: bool = False) -> None:
    """With its journal, which is left behind by work that failed."""
    status = _status(engine)
    keys = [(_table(engine, name), "workflow_uuid") for name in _PAYLOAD_TABLES]
    for batch in (work_ids[start : start + _BATCH] for start in range(0, len(work_ids), _BATCH)):
        with engine.begin() as connection:
            write_first(connection)
            own = update(status).values(inputs=None) if keep_ids else delete(status)
            connection.execute(own.where(status.c.workflow_uuid.in_(batch)))
            for rows, key in (*keys, (table("journal", column("work_id")), "work_id")):
                connection.execute(delete(rows).where(rows.c[key].in_(batch)))


def _status(engine: Engine) -> TableClause:
    return _table(engine, "workflow_status", *_STATUS_COLUMNS)


def _table(engine: Engine, name: str, *columns: str) -> TableClause:
    return table(name, *map(column, ("workflow_uuid", *columns)), schema=queue_schema(engine))
