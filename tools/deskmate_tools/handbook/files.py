"""Finds and reads the files of one source: a file or a folder."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.passage import Passage
from deskmate_tools.handbook.splitting import split_markdown
from deskmate_tools.text import decode

MAX_FILE_BYTES = 5_000_000
SUFFIXES = (".md", ".markdown", ".txt")


@dataclass(frozen=True)
class Document:
    path: str
    digest: str
    passages: list[Passage]


@dataclass
class Reading:
    documents: list[Document] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """Why each unreadable file was not read, by its path."""
    skipped: list[str] = field(default_factory=list)
    """Files of other types."""


def read_source(source: Path) -> Reading:
    if not source.exists():
        raise ToolError(f"{source} does not exist.")
    root = source if source.is_dir() else source.parent
    reading = Reading()
    for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
        path = file.relative_to(root)
        if file.is_dir() or (file != source and any(part.startswith(".") for part in path.parts)):
            continue
        if file.suffix.lower() not in SUFFIXES:
            reading.skipped.append(path.as_posix())
            continue
        try:
            reading.documents.append(_read(file, path.as_posix(), root))
        except ToolError as error:
            reading.failed[path.as_posix()] = str(error)
        except OSError as error:
            reading.failed[path.as_posix()] = f"it cannot be read ({error.strerror})"
    return reading


def _read(file: Path, path: str, root: Path) -> Document:
    if not file.resolve().is_relative_to(root.resolve()):
        raise ToolError("it is a link to a file outside the folder; add that file itself")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB")
    passages = split_markdown(path, decode(file.read_bytes()))
    # The digest covers the passages, not the bytes, so that a better splitter also counts as a change.
    digest = hashlib.sha256("".join(passage.model_dump_json() for passage in passages).encode())
    return Document(path, digest.hexdigest(), passages)
