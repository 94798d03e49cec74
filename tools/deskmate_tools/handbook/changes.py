"""What reading a source again would change. It is shown to a person before it is applied."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from deskmate_tools.handbook.files import Document, Reading
from deskmate_tools.handbook.tables import DocumentRow, SourceRow
from deskmate_tools.text import shorten


@dataclass
class Changes:
    source: SourceRow
    documents: list[Document]
    """To store, in place of any with the same path."""
    failed: dict[str, str]
    skipped: list[str]
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    scanned: dict[str, list[int]] = field(default_factory=dict)

    def summary(self) -> str:
        counts = (f"{len(getattr(self, kind))} {kind}" for kind in ("added", "changed", "removed", "unchanged"))
        return f"{self.source.name}: {', '.join(counts)}."

    def details(self) -> list[str]:
        lists = {"Added": self.added, "Changed": self.changed, "Removed": self.removed}
        lists |= {"No text": self.empty, "Not a type that I read": self.skipped}
        return [f"{label}: {_some(names)}" for label, names in lists.items() if names]

    def problems(self) -> list[str]:
        return [
            *(f"{path} was not indexed: {cause}." for path, cause in self.failed.items()),
            *(
                f"{path} has scanned pages, which I cannot read: {', '.join(map(str, pages))}. Run OCR on it."
                for path, pages in self.scanned.items()
            ),
        ]


def text_digest(document: Document) -> str:
    parts = [f"{document.dated} {document.url}", *(passage.model_dump_json() for passage in document.passages)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def compare(source: SourceRow, reading: Reading, stored: Mapping[str, DocumentRow]) -> Changes:
    changes = Changes(source, [], dict(reading.failed), reading.skipped, unchanged=list(reading.untouched))
    changes.scanned = {path: stored[path].scanned_pages for path in reading.untouched if stored[path].scanned_pages}
    for document in {document.path: document for document in reading.documents}.values():
        path = document.path
        if not document.passages and document.scanned_pages:
            pages = ", ".join(map(str, document.scanned_pages))
            changes.failed[path] = f"it has only scanned pages ({pages}); run OCR on it"
        elif not document.passages:
            changes.empty.append(path)
        else:
            same = path in stored and stored[path].text_digest == text_digest(document)
            (changes.unchanged if same else changes.changed if path in stored else changes.added).append(path)
            changes.documents.append(document)
            if document.scanned_pages:
                changes.scanned[path] = document.scanned_pages
    gone = stored.keys() - {*changes.unchanged, *changes.changed, *changes.failed}
    changes.removed = sorted(path for path in gone if not path.startswith(tuple(reading.unseen)))
    return changes


def _some(names: list[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(shorten(name, 120) for name in names[:most]) + rest
