"""Holds messages between their acknowledgement and the queue.

Queueing one takes milliseconds, and Slack may send hundreds at once. Here they are stored in batches, and are
passed on, in order, when the rush is over. While SQLite is locked, they are held as files.
"""

import asyncio
import json
import logging
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, insert, text

from deskmate.ids import new_id
from deskmate.store.database import write_first
from deskmate.store.tables import InboxRow
from deskmate.store.transactions import Batcher, retry_in_thread
from deskmate.tuning import tuning

log = logging.getLogger(__name__)

_LULL = 0.02
_LONGEST_HOLD = 0.2
"""For each message, so that even a rush without end leaves five a second moving."""
_OLDEST = text("SELECT id, work_id, lane, kind, payload FROM inbox ORDER BY id LIMIT 20")
_DELETE = text("DELETE FROM inbox WHERE id = :id")
_INSERT = insert(InboxRow)


class Inbox:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._batcher = Batcher(engine, _insert)
        self._filled = asyncio.Event()
        self._rush_until = 0.0

    async def add(self, work_id: str, lane: str, kind: str, payload: str) -> None:
        start = time.monotonic()
        await self._batcher.submit({"work_id": work_id, "lane": lane, "kind": kind, "payload": payload})
        # The slower storing gets, the longer the runs, which are what slows it, are held back.
        now = time.monotonic()
        self._rush_until = max(self._rush_until, now + min(1, max(_LULL, 4 * (now - start))))
        self._filled.set()

    def size(self) -> int:
        with self._engine.connect() as connection:
            return int(connection.execute(text("SELECT count(*) FROM inbox")).scalar_one())

    def work_ids(self) -> list[str]:
        with self._engine.connect() as connection:
            return list(connection.scalars(text("SELECT work_id FROM inbox")))

    def try_writing(self) -> None:
        """Stores a row as a message would be stored, and removes it in the same transaction."""
        with self._engine.begin() as connection:
            write_first(connection)
            empty = dict.fromkeys(("work_id", "lane", "kind", "payload"), "")
            connection.execute(_DELETE, {"id": connection.execute(_INSERT, empty).inserted_primary_key[0]})  # type: ignore[index]

    async def pass_on(self, enqueue: Callable[[str, str, str, str], Awaitable[None]]) -> None:
        """Every replica passes on every row, so a dead one's are not left, and none can overtake another."""
        while True:
            self._filled.clear()
            try:
                await self._empty(enqueue)
            except Exception as error:  # The rows are still there for the next round.
                log.warning("Stored messages could not be queued yet (%s).", type(error).__name__)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._filled.wait(), tuning.inbox_orphan)

    async def _empty(self, enqueue: Callable[[str, str, str, str], Awaitable[None]]) -> None:
        done: list[int] = []
        while rows := await retry_in_thread(self._next, done):
            for work_id, row in {row[1]: row for row in rows}.items():  # Slack sends a mention twice.
                await self._let_the_rush_pass()
                await enqueue(work_id, *row[2:])
            done = [row[0] for row in rows]

    async def _let_the_rush_pass(self) -> None:
        latest = time.monotonic() + _LONGEST_HOLD
        while (left := min(self._rush_until, latest) - time.monotonic()) > 0:  # noqa: ASYNC110 (no event marks a lull)
            await asyncio.sleep(left)

    def _next(self, done: list[int]) -> list[tuple[int, str, str, str, str]]:
        with self._engine.begin() as connection:
            if done:
                connection.execute(_DELETE, [{"id": one} for one in done])
            return [tuple(row) for row in connection.execute(_OLDEST)]


def held_folder(database: Path) -> Path:
    return Path(f"{database}.held")


class HeldFiles:
    """Payloads that were acknowledged while another process held SQLite's write lock. Each is a file of its own."""

    def __init__(self, engine: Engine) -> None:
        self.needed = engine.dialect.name == "sqlite"
        self._folder = held_folder(Path(str(engine.url.database)))

    def left(self) -> list[tuple[Path, dict[str, Any]]]:
        """By an earlier process, oldest first."""
        files = sorted(self._folder.glob("*.json")) if self.needed else []
        return [(file, json.loads(file.read_text())) for file in files]

    def write(self, came: float, body: dict[str, Any]) -> Path:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        file = self._folder / f"{came:.6f}-{new_id()}.json"
        partial = file.with_suffix(".part")
        try:
            with partial.open("w") as stream:
                json.dump(body, stream)
                stream.flush()
                os.fsync(stream.fileno())
            partial.rename(file)
        finally:
            partial.unlink(missing_ok=True)
        return file

    @staticmethod
    def came_at(file: Path) -> float:
        return float(file.name.partition("-")[0])


def _insert(connection: Connection, rows: Sequence[dict[str, str]]) -> list[None]:
    connection.execute(_INSERT, list({row["work_id"]: row for row in rows}.values()))
    return [None] * len(rows)
