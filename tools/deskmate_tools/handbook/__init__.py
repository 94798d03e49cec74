"""The company handbook: reading its files, keeping its passages and searching them."""

from deskmate_tools.handbook.changes import Changes
from deskmate_tools.handbook.index import Hit, Index, LocalDocument
from deskmate_tools.handbook.library import Handbook, SampleHandbook, StoredHandbook
from deskmate_tools.handbook.passage import Passage, Reader, fitting
from deskmate_tools.handbook.sources import Sources, Tags
from deskmate_tools.handbook.syncing import preview_connection, sync_sources

__all__ = [
    "Changes",
    "Handbook",
    "Hit",
    "Index",
    "LocalDocument",
    "Passage",
    "Reader",
    "SampleHandbook",
    "Sources",
    "StoredHandbook",
    "Tags",
    "fitting",
    "preview_connection",
    "sync_sources",
]
