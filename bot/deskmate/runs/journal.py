"""Lets a run be replayed, after a crash or a pause, without doing its work again."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

Entry = tuple[str, str]
"""A name, and the result as JSON."""


def dump(result: BaseModel) -> str:
    # As JSON, not as pickled objects, so that moving a class does not strand work in flight.
    # Unset fields are left out, because a layer of limits counts only what it sets.
    return result.model_dump_json(exclude_unset=True)


class Journal:
    """This one keeps nothing, which suits the terminal. The queue's journal stores each result."""

    async def once(self, name: str, kind: type[M], work: Callable[[], Awaitable[M]]) -> M:
        """The work's result, or on a replay the result that it had."""
        return await work()

    def recall(self, name: str, kind: type[M]) -> M | None:
        """The next result from before a pause, if any is left."""
        return None


class Transcript(Journal):
    """Remembers every result. Replaying them brings a paused run back with all its counts."""

    def __init__(self, journal: Journal, earlier: Sequence[Entry] = ()) -> None:
        self._journal = journal
        self._earlier = earlier
        self._results: list[tuple[str, BaseModel]] = []

    async def once(self, name: str, kind: type[M], work: Callable[[], Awaitable[M]]) -> M:
        if (result := self.recall(name, kind)) is None:
            result = await self._journal.once(name, kind, work)
            self._results.append((name, result))
        return result

    def recall(self, name: str, kind: type[M]) -> M | None:
        if len(self._results) >= len(self._earlier):
            return None
        stored_name, stored = self._earlier[len(self._results)]
        if stored_name != name:
            raise RuntimeError("The code or the settings have changed since this run paused.")
        self._results.append((name, result := kind.model_validate_json(stored)))
        return result

    def entries(self) -> list[Entry]:
        return [(name, dump(result)) for name, result in self._results]
