"""The company handbook: reading its files, keeping its passages and searching them."""

from deskmate_tools.handbook.index import Hit, Index
from deskmate_tools.handbook.library import AddReport, Handbook, SampleHandbook, StoredHandbook
from deskmate_tools.handbook.passage import Passage

__all__ = ["AddReport", "Handbook", "Hit", "Index", "Passage", "SampleHandbook", "StoredHandbook"]
