"""Reads a file of any supported type into headings and blocks of text, in a process with limits."""

from pathlib import PurePosixPath

from deskmate_tools.handbook.readers.content import Content
from deskmate_tools.handbook.readers.process import read_in_worker
from deskmate_tools.text import decode

READER_VERSION = 4
"""Raise it when a reader changes what it makes of a file, so that unchanged files are read again."""
_TEXT = (".md", ".markdown", ".mdx", ".txt", ".html", ".htm")
_BINARY = (".pdf", ".docx", ".doc", ".mhtml", ".mht", ".pptx", ".csv", ".tsv", ".xlsx", ".xlsm", ".xls")
SUFFIXES = _TEXT + _BINARY
MAX_SECONDS = 180
MAX_PDF_SECONDS = 600


def read_content(name: str, data: bytes, seconds: float | None = None) -> Content:
    """Raises a ToolError that names the cause if the file is unreadable, or takes too much memory or time."""
    suffix = PurePosixPath(name).suffix.lower()
    seconds = seconds or (MAX_PDF_SECONDS if suffix == ".pdf" else MAX_SECONDS)
    return read_in_worker(suffix, data if suffix in _BINARY else decode(data), seconds)
