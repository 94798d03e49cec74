"""What reading a source again would change. It is shown to a person before it is applied."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from deskmate_tools.handbook.files import Document, Reading
from deskmate_tools.handbook.tables import CopyRow, DocumentRow, ItemRow, SourceRow
from deskmate_tools.text import count, shorten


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
    warnings: dict[str, list[str]] = field(default_factory=dict)
    modified: dict[str, datetime] = field(default_factory=dict)
    """When each of `documents` was saved."""
    copies: list[CopyRow] = field(default_factory=list)
    """All of this source's outdated copies, and the documents of other sources that it makes outdated."""
    lookalikes: dict[str, str] = field(default_factory=dict)
    """For a new or changed document, another that may be a version of it. A person must decide."""
    items: list[ItemRow] | None = None
    """All that is known of a connected source's pages."""
    left_out: dict[str, str] = field(default_factory=dict)
    unconfirmed: list[str] = field(default_factory=list)
    """Those of `left_out` that wait for an admin to say who may read them."""
    failure: str | None = None
    """Why the source was not seen whole. What was seen is stored, and nothing is taken to be deleted."""

    def summary(self) -> str:
        counts = (f"{len(getattr(self, kind))} {kind}" for kind in ("added", "changed", "removed", "unchanged"))
        return f"{self.source.name}: {', '.join(counts)}."

    def details(self) -> list[str]:
        lists = {"Added": self.added, "Changed": self.changed, "Removed": self.removed}
        lists |= {"No text": self.empty, "Not a type that I read": self.skipped}
        lists |= {"Outdated copy, left out": [self._describe(copy) for copy in self.copies]}
        lists |= {"May be versions of one document": [f"{a} and {b}" for a, b in self.lookalikes.items()]}
        return [f"{label}: {_some(names)}" for label, names in lists.items() if names]

    def problems(self) -> list[str]:
        return [
            *([self.failure] if self.failure else []),
            *([self.readers_question()] if self.unconfirmed else []),
            *(f"{path} was not indexed: {cause}." for path, cause in self.failed.items()),
            *(
                f"{path} has scanned pages, which I cannot read: {', '.join(map(str, pages))}. "
                "Install Tesseract, or run OCR on it."
                for path, pages in self.scanned.items()
            ),
            *(f"{path}: {warning}." for path, warnings in self.warnings.items() for warning in warnings),
        ]

    def readers_question(self) -> str:
        """Without the pages' names, which may be confidential."""
        return (
            f"I cannot tell who may read {count(len(self.unconfirmed), 'document')} of {self.source.name}, so staff "
            f"get no answers from there. To decide, run: deskmate handbook connect {self.source.kind} "
            f"{self.source.location}"
        )

    def _describe(self, copy: CopyRow) -> str:
        older, newer = full_name(copy.source, copy.path), full_name(copy.newer_source, copy.newer_path)
        return f"{copy.path if copy.source == self.source.name else older} (replaced by {newer})"


def full_name(source: str, path: str) -> str:
    return source if source.endswith(path) else f"{source}/{path}"


def text_digest(document: Document) -> str:
    parts = [f"{document.dated} {document.url}", *(passage.model_dump_json() for passage in document.passages)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def compare(source: SourceRow, reading: Reading, stored: Mapping[str, DocumentRow]) -> Changes:
    changes = Changes(source, [], dict(reading.failed), reading.skipped, unchanged=list(reading.untouched))
    changes.scanned = {path: stored[path].scanned_pages for path in reading.untouched if stored[path].scanned_pages}
    changes.warnings = {path: stored[path].warnings for path in reading.untouched if stored[path].warnings}
    for document in {document.path: document for document in reading.documents}.values():
        path = document.path
        if document.warnings:
            changes.warnings[path] = document.warnings
        if not document.passages and document.scanned_pages:
            pages = ", ".join(map(str, document.scanned_pages))
            changes.failed[path] = f"it has only scanned pages ({pages}); install Tesseract, or run OCR on it"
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


def _some(names: list[str]) -> str:
    most = 8
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(shorten(name, 200) for name in names[:most]) + rest
