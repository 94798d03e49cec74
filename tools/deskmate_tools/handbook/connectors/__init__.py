"""Connectors list the pages of a live service. A package adds one under the entry point group `deskmate.connectors`."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import Enum, auto
from importlib.metadata import entry_points
from typing import Any

import httpx

from deskmate_tools.errors import BadInputError
from deskmate_tools.handbook.connectors.settings import ConnectorSettings

Memos = Mapping[str, Mapping[str, Any]]
"""Each item's `memo` from the last sync, by its ID."""


class Readers(Enum):
    """Who may read a page in its service, next to those who may read the source's root."""

    SAME = auto()
    NARROWER = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Root:
    """The site, space, page or folder that was connected."""

    name: str
    shared_widely: bool = False
    """Whether a grant certainly means all staff. If not, an admin must say who may read it."""
    shows_permissions: bool = False
    grants: frozenset[str] = frozenset()
    """The groups and domains that may read it. The admin is asked again if one of them loses access."""


@dataclass(frozen=True)
class Item:
    """A page or a file."""

    id: str
    """Stays the same when it is renamed, and differs from every other of its connector's kind."""
    name: str
    """What citations call it."""
    url: str
    """Where people read it."""
    version: str = ""
    """It is loaded again when this changes."""
    load: Callable[[], Awaitable[bytes]] | None = None
    """May raise `ToolError` with a clause such as "it is too large". None for a folder."""
    suffix: str = ""
    """The type of what `load` gives, such as ".html", unless `name` ends in it."""
    readers: Readers = Readers.UNKNOWN
    modified: date | None = None
    inside: tuple[str, ...] = ()
    """The addresses, below the root, at which another source would hold it. That source then has it alone."""
    memo: Mapping[str, Any] = field(default_factory=dict)
    """JSON that the connector gets back at the next sync. Never a secret or a signed address."""
    left_out: str | None = None
    """Why it is no part of the handbook, as a clause such as "it is marked noindex"."""


class Connector(ABC):
    address: str
    """The one spelling of the root's address. The constructor sets it, and must accept it too."""

    @abstractmethod
    def __init__(self, address: str, http: httpx.AsyncClient, settings: ConnectorSettings) -> None:
        """Raises `BadInputError` for a wrong address or a missing setting."""

    @classmethod
    def risks_a_secret(cls, address: str, settings: ConnectorSettings) -> bool:
        """Whether connecting it would send a secret to a host that only the address vouches for."""
        return False

    @abstractmethod
    async def open(self) -> Root:
        """Proves that the service still admits us. It is called before a listing, and again before any deletion."""

    @abstractmethod
    def items(self, memos: Memos) -> AsyncIterator[Item]:
        """Everything under the root. It must raise `ToolError` rather than end early: what is missing is deleted."""

    async def is_closed(self, item_id: str, memo: Mapping[str, Any]) -> bool:
        """Whether an item that is no longer listed was restricted rather than deleted. Its removal is never held."""
        return False


def connector_kinds() -> list[str]:
    return sorted(entry_points(group="deskmate.connectors").names)


def load_connector(kind: str) -> type[Connector]:
    points = entry_points(group="deskmate.connectors")
    if kind not in points.names:
        raise BadInputError(f'There is no connector called "{kind}". Use one of: {", ".join(sorted(points.names))}.')
    connector = points[kind].load()
    if not (isinstance(connector, type) and issubclass(connector, Connector)):
        raise BadInputError(f"The entry point {points[kind].value} is not a Connector. Fix or uninstall its package.")
    return connector
