"""Finds and reads the files of one source: a file, a folder or a zip export."""

import hashlib
import io
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from itertools import product
from pathlib import Path, PurePosixPath

from deskmate_tools.embedding import Progress
from deskmate_tools.errors import ToolError
from deskmate_tools.handbook.passage import Passage
from deskmate_tools.handbook.readers import READER_VERSION, SUFFIXES, read_content
from deskmate_tools.handbook.readers.notion import document_paths, without_ids
from deskmate_tools.handbook.splitting import split
from deskmate_tools.office import MAX_UNPACKED_BYTES

MAX_FILE_BYTES = 50_000_000
MAX_ZIP_BYTES = MAX_UNPACKED_BYTES
MAX_FILES = 20_000


@dataclass(frozen=True)
class _Entry:
    path: str
    load: Callable[[], bytes]
    exported_as: str | None = None
    """Its path with Notion's IDs, which links to the live page need."""


@dataclass(frozen=True)
class Document:
    path: str
    file_digest: str
    passages: list[Passage]
    dated: date | None = None
    url: str | None = None
    scanned_pages: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    reread: bool = False
    """Whether the file is the same as last time, so that only the readers can have changed its text."""


@dataclass
class Reading:
    documents: list[Document] = field(default_factory=list)
    untouched: list[str] = field(default_factory=list)
    """Files with the same bytes as last time, which were not read again."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why each unreadable file, folder or archive was not read, by its path."""
    skipped: list[str] = field(default_factory=list)
    """Files of other types."""
    unseen: list[str] = field(default_factory=list)
    """The start of every path inside a folder or archive that could not be read. Such files may still be there."""
    unwanted: list[str] = field(default_factory=list)
    """Files that an editor took out."""


@dataclass(frozen=True)
class Known:
    """What the handbook has of a source, by path."""

    digests: Mapping[str, str] = field(default_factory=dict)
    unwanted: Collection[str] = ()
    replaced: Mapping[str, bytes] = field(default_factory=dict)
    """Files that were uploaded in place of an archive's own."""


def read_location(
    location: Path,
    known: Known | None = None,
    leave_out: Collection[Path] = (),
    progress: Progress | None = None,
) -> Reading:
    if not location.exists():
        raise ToolError(f"{location} does not exist, so nothing was changed.")
    location, reading = location.resolve(), Reading()
    if location.is_dir():
        entries = list(_walk(location, leave_out, reading))
    else:
        entries = [_Entry(location.name, partial(_load, location, location.parent))]
    return _read_all(entries, location.is_dir(), known or Known(), reading, progress)


def read_upload(name: str, data: bytes, known: Known | None = None) -> Reading:
    return _read_all([_Entry(name, lambda: data)], False, known or Known(), Reading(), None)


def readers_in_use() -> str:
    return f"{READER_VERSION} {bool(shutil.which('tesseract'))}"


def earlier_readers() -> Iterator[tuple[int, bool]]:
    """Each version that can have read a file, with and without Tesseract."""
    return product(range(READER_VERSION, 0, -1), (False, True))


def size_limit(name: str) -> int:
    return MAX_ZIP_BYTES if is_archive(name) else MAX_FILE_BYTES


def require_size(name: str, size: int) -> None:
    if size > size_limit(name):
        raise ToolError(f"it is larger than {size_limit(name) // 10**6} MB")


def _digest(path: str, data: bytes) -> str:
    """It also changes with the readers, and for a PDF when Tesseract is installed, so that the file is read again."""
    return _digest_by(READER_VERSION, path.lower().endswith(".pdf") and bool(shutil.which("tesseract")), data)


def _digest_by(version: int, ocr: bool, data: bytes) -> str:
    return hashlib.sha256(b"%d%s" % (version, b"ocr" * ocr) + data).hexdigest()


def _renamed(entries: list[_Entry], taken: set[str]) -> list[_Entry]:
    paths = document_paths([entry.path for entry in entries], taken)
    return [
        _Entry(paths[entry.path], entry.load, entry.path if paths[entry.path] != entry.path else None)
        for entry in entries
        if entry.path in paths
    ]


def is_archive(name: str) -> bool:
    return name.lower().endswith(".zip")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini", "node_modules")


def _walk(root: Path, leave_out: Collection[Path], reading: Reading) -> Iterator[_Entry]:
    def unreadable(error: OSError) -> None:
        path = Path(error.filename).relative_to(root).as_posix()
        reading.failed[path] = f"it cannot be read ({error.strerror})"
        reading.unseen.append(without_ids(f"{path}/").removeprefix("./"))

    for folder, folders, names in os.walk(root, onerror=unreadable):
        for listed in (folders, names):
            listed[:] = sorted(n for n in listed if not _is_hidden(n) and Path(folder, n).resolve() not in leave_out)
        for file in (Path(folder, name) for name in names):
            if not any(file.resolve().is_relative_to(other) for other in leave_out):
                yield _Entry(file.relative_to(root).as_posix(), partial(_load, file, root))


def _load(file: Path, root: Path) -> bytes:
    if not file.resolve().is_relative_to(root):
        raise ToolError("it is a link to a file outside the folder; add that file itself")
    require_size(file.name, file.stat().st_size)
    return file.read_bytes()


def _read_all(
    entries: list[_Entry], in_folder: bool, known: Known, reading: Reading, progress: Progress | None
) -> Reading:
    if len(entries) > MAX_FILES:
        raise ToolError(f"There are more than {MAX_FILES:,} files, so nothing was changed.")
    entries = _renamed(entries, set())
    for number, entry in enumerate(entries, 1):
        _read_entry(entry, f"{entry.path}/" if in_folder else "", known, reading, _Allowance())
        if progress:
            progress(number, len(entries))
    return reading


@dataclass
class _Allowance:
    """Shared by an archive and those inside it."""

    size: int = MAX_UNPACKED_BYTES
    files: int = MAX_FILES
    archives: int = 20
    names: set[str] = field(default_factory=set)


def _read_entry(entry: _Entry, prefix: str, known: Known, reading: Reading, left: _Allowance) -> None:
    """`prefix` goes before the paths inside, if this is an archive."""
    path, load = entry.path, entry.load
    before = known.digests.get(path)
    try:
        if path in known.unwanted:
            reading.unwanted.append(path)
        elif is_archive(path):
            # Notion packs its export as archives inside an archive, under a new name each time.
            members = [replace(member, path=prefix + member.path) for member in _unzip(load(), left)]
            for member in _renamed(members, left.names):
                _read_entry(member, prefix, known, reading, left)
        elif not path.lower().endswith(SUFFIXES):
            reading.skipped.append(path)
        elif (digest := _digest(path, data := known.replaced.get(path) or load())) == before:
            reading.untouched.append(path)
        elif not data and before:
            raise ToolError("it is empty, as a failed export leaves it; delete it to remove it")
        else:
            content = read_content(path, data)
            passages = split(path, content)
            url = content.url or (entry.exported_as and entry.exported_as.rpartition(".")[0])
            reread = bool(before) and any(_digest_by(*readers, data) == before for readers in earlier_readers())
            reading.documents.append(
                Document(path, digest, passages, content.dated, url, content.scanned_pages, content.warnings, reread)
            )
    except ToolError as error:
        reading.failed[path] = str(error)
    except OSError as error:
        reading.failed[path] = f"it cannot be read ({error.strerror})"
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        reading.failed[path] = "it is corrupt"
    if is_archive(path) and path in reading.failed:
        reading.unseen.append(prefix)


def _unzip(data: bytes, left: _Allowance) -> Iterator[_Entry]:
    """Nothing is written to disk, so a member's path can do no harm."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = {
        path.as_posix(): member
        for member in archive.infolist()
        if not member.is_dir()
        and not any(map(_is_hidden, (path := PurePosixPath(member.filename.replace("\\", "/"))).parts))
    }
    left.size -= sum(member.file_size for member in members.values())
    left.files, left.archives = left.files - len(members), left.archives - 1
    if min(left.size, left.files, left.archives) < 0:
        raise ToolError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB, {MAX_FILES:,} files or 20 archives")

    def load(member: zipfile.ZipInfo) -> bytes:
        if member.flag_bits & 1:
            raise ToolError("it is encrypted; export it without a password")
        require_size(member.filename, member.file_size)
        return archive.read(member)

    for name, member in sorted(members.items()):
        yield _Entry(re.sub(r"^Export-[0-9a-f-]{36}[^/]*/", "", name), partial(load, member))
