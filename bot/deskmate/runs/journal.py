"""Lets a run be replayed after a crash without doing its work again."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)


class Journal:
    """This one keeps nothing, which suits the terminal. The queue's journal stores each result."""

    async def once(self, name: str, kind: type[M], work: Callable[[], Awaitable[M]]) -> M:
        """The work's result, or on a replay the result that it had."""
        return await work()
