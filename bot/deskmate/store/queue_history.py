"""What DBOS keeps of queued work. Its inputs and checkpoints hold message text, so they must be removed."""

import contextvars
from collections.abc import Callable, Collection
from datetime import datetime
from typing import TypeVar

from dbos import DBOSClient
from sqlalchemy import Engine, inspect, text

T = TypeVar("T")

_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_BATCH = 500
_TRIES = {
    None: text("SELECT recovery_attempts FROM workflow_status WHERE workflow_uuid = :id"),
    "dbos": text("SELECT recovery_attempts FROM dbos.workflow_status WHERE workflow_uuid = :id"),
}


def queue_schema(engine: Engine) -> str | None:
    return "dbos" if engine.dialect.name == "postgresql" else None


def has_queue(engine: Engine) -> bool:
    """False until `serve` has run."""
    return inspect(engine).has_table("workflow_status", schema=queue_schema(engine))


def tries(engine: Engine, work_id: str) -> int:
    """Read directly: inside a workflow, DBOS's own call is checkpointed and gives the same count on every try."""
    with engine.connect() as connection:
        return connection.execute(_TRIES[queue_schema(engine)], {"id": work_id}).scalar() or 0


def forget_before(engine: Engine, moment: datetime) -> None:
    def forget(client: DBOSClient) -> None:
        while old := client.list_workflows(
            status=_FINISHED, end_time=moment.isoformat(), limit=_BATCH, load_input=False, load_output=False
        ):
            client.delete_workflows([work.workflow_id for work in old])

    _with_client(engine, forget)


def forget_person(engine: Engine, user_id: str, threads: Collection[str]) -> int:
    """Their own work, and all work in their threads, which has their words as history. Returns what is unfinished."""

    def forget(client: DBOSClient) -> int:
        finished: list[str] = []
        unfinished = offset = 0
        while page := client.list_workflows(limit=_BATCH, offset=offset, load_output=False):
            offset += len(page)
            theirs = [w for w in page if w.queue_partition_key in threads or f'"user":"{user_id}"' in str(w.input)]
            finished += [work.workflow_id for work in theirs if work.status in _FINISHED]
            unfinished += sum(work.status not in _FINISHED for work in theirs)
        for start in range(0, len(finished), _BATCH):
            client.delete_workflows(finished[start : start + _BATCH])
        return unfinished

    return _with_client(engine, forget) or 0


def _with_client(engine: Engine, work: Callable[[DBOSClient], T]) -> T | None:
    if not has_queue(engine):
        return None
    client = DBOSClient(system_database_url=engine.url.render_as_string(hide_password=False))
    try:
        # In an empty context, or DBOS would checkpoint what was read into the job that is calling.
        return contextvars.Context().run(work, client)
    finally:
        client.destroy()
