"""The journal: each result of a run, under a key that says what it is. A replay reads it and does no work twice."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from sqlalchemy import Engine, Row, TextClause, bindparam, text

from deskmate.store.tables import JournalRow
from deskmate.store.transactions import retry_in_thread

M = TypeVar("M", bound=BaseModel)

Entry = tuple[str, str]
"""A key, and the result as JSON."""

_RESUMED = "resumed:"
"""Starts the key of an entry that is no result, and only counts a crash."""
_CREATED_AT = JournalRow.metadata.tables["journal"].c.created_at.type
_ENTRIES = text("SELECT key, result, created_at FROM journal WHERE work_id = :work").columns(created_at=_CREATED_AT)
_ADD = text(
    "INSERT INTO journal (work_id, key, result, created_at) VALUES (:work, :key, :result, :now) "
    "ON CONFLICT DO NOTHING RETURNING key"
).bindparams(bindparam("now", type_=_CREATED_AT))
_DISCARD = text("DELETE FROM journal WHERE work_id = :work")


def dump(result: BaseModel) -> str:
    # As JSON, not as pickled objects, so that moving a class does not strand work in flight.
    # Unset fields are left out, because a layer of limits counts only what it sets.
    return result.model_dump_json(exclude_unset=True)


class Journal:
    """A journal that stores nothing, for the terminal and for programs."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries = dict(entries)

    async def once(self, key: str, kind: type[M], work: Callable[[], Awaitable[M]]) -> M:
        """The result under this key, or else that of doing the work."""
        if known := self._known(key, kind):
            return known
        result = await work()
        return result if await self._keep(key, result) else self._known(key, kind) or result

    def _known(self, key: str, kind: type[M]) -> M | None:
        with suppress(KeyError, ValidationError):  # An entry of another version's shape is worked out again.
            return kind.model_validate_json(self._entries[key])
        return None

    async def _keep(self, key: str, result: BaseModel) -> bool:
        """False if a result was stored first by someone else."""
        return True


class StoredJournal(Journal):
    """The journal of one piece of queued work, in the database."""

    def __init__(self, engine: Engine, work_id: str) -> None:
        super().__init__()
        self._engine = engine
        self.work_id = work_id
        self.results = 0
        self.last_stored: float | None = None
        """With `results`, of the earlier tries."""
        self.advanced = asyncio.Event()
        """Set once this try has stored a result."""
        self._used = False

    async def load(self) -> None:
        """Reads what an earlier try stored."""
        rows = await retry_in_thread(self._stored)
        self._entries, self._used = {row.key: row.result for row in rows}, bool(rows)
        times = [row.created_at.timestamp() for row in rows if not row.key.startswith(_RESUMED)]
        self.results, self.last_stored = len(times), max(times, default=None)

    async def resume(self, attempt: int) -> int:
        """Loads it after a crash. Returns how many crashes there have been since its last result."""
        await self.load()
        here = f"{_RESUMED}{self.results}:"
        await self._add(f"{here}{attempt}", "")
        return len({f"{here}{attempt}", *(key for key in self._entries if key.startswith(here))})

    async def discard(self) -> None:
        """Removes it once the work is done, because it holds people's words."""
        if self._used:
            await retry_in_thread(self._execute, _DISCARD, {})

    async def _keep(self, key: str, result: BaseModel) -> bool:
        if await self._add(key, dump(result)):
            self.advanced.set()
            return True
        await self.load()  # A replica that was taken for dead is at the same work. Both go on from its result.
        return False

    async def _add(self, key: str, result: str) -> bool:
        self._used = True
        return await retry_in_thread(self._execute, _ADD, {"key": key, "result": result, "now": datetime.now(UTC)})

    def _stored(self) -> Sequence[Row[Any]]:
        with self._engine.connect() as connection:
            return connection.execute(_ENTRIES, {"work": self.work_id}).all()

    def _execute(self, statement: TextClause, values: dict[str, object]) -> bool:
        with self._engine.begin() as connection:
            result = connection.execute(statement, values | {"work": self.work_id})
            return result.returns_rows and result.first() is not None
