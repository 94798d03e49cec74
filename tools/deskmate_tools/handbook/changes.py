"""What reading a source again would change. It is shown to a person before it is applied."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from deskmate_tools.handbook.files import Document, Reading
from deskmate_tools.handbook.tables import CHANGE, DecisionRow, DocumentRow, FileRow, ItemRow, SourceRow
from deskmate_tools.text import shorten

Decisions = dict[tuple[str, str], DecisionRow]
"""A source's, by what each is about and its key."""
UNWANTED, UNCONFIRMED = "an editor took it out", "I cannot tell who may read it"
OTHER_TYPE, NO_TEXT = "it is not a type that I read", "it has no text"
_READ_FIELDS = {"document", "title", "section", "text", "links", "page", "ocr", "dated", "url", "country", "group"}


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
    restricted: list[str] = field(default_factory=list)
    """Documents that the source's readers may no longer read. They go whatever becomes of the rest."""
    decisions: Decisions = field(default_factory=dict)
    upload: FileRow | None = None
    """To keep."""
    lookalikes: dict[str, str] = field(default_factory=dict)
    """For a new or changed document, another that may be a version of it. A person must decide."""
    items: list[ItemRow] | None = None
    """All that is known of a connected source's pages."""
    left_out: dict[str, str] = field(default_factory=dict)
    unconfirmed: list[str] = field(default_factory=list)
    """Those of `left_out` that wait for someone to say who may read them."""
    failure: str | None = None
    """Why the source was not seen whole. What was seen is stored, and nothing is taken to be deleted."""
    grace: timedelta | None = None
    """If the failure is that the service refuses us: for how long its pages may still answer."""

    @property
    def held(self) -> list[DecisionRow]:
        return [row for row in self.decisions.values() if row.about == CHANGE and row.answer is None]

    @property
    def replaces(self) -> bool:
        return bool(self.changed or self.removed)

    def outline(self) -> str:
        """The same for as long as a preview of it stays true."""
        source = self.source
        shown = source.name, source.user_group, source.country, sorted(self.changed), sorted(self.removed)
        return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]

    def counts(self) -> str:
        return ", ".join(f"{len(getattr(self, kind))} {kind}" for kind in ("added", "changed", "removed", "unchanged"))

    def summary(self) -> str:
        held = " The rest is held for an editor." if self.held else ""
        return f"{self.source.name}: {self.counts()}.{held}"

    def lists(self) -> dict[str, list[str]]:
        lists = {"Added": self.added, "Changed": self.changed, "Removed": self.removed}
        lists |= {"No text": self.empty, "Not a type that I read": self.skipped}
        lists |= {"May be versions of one document": [f"{a} and {b}" for a, b in self.lookalikes.items()]}
        return {label: names for label, names in lists.items() if names}

    def details(self) -> list[str]:
        return [f"{label}: {_some(names)}" for label, names in self.lists().items()]

    def problems(self) -> list[str]:
        return [
            *([self.failure] if self.failure else []),
            *(f"{path} was not indexed: {cause}." for path, cause in self.failed.items()),
            *(
                f"{path} has scanned pages, which I cannot read: {', '.join(map(str, pages))}. "
                "Install Tesseract, or run OCR on it."
                for path, pages in self.scanned.items()
            ),
            *(f"{path}: {warning}." for path, warnings in self.warnings.items() for warning in warnings),
        ]


def full_name(source: str, path: str) -> str:
    return source if source.endswith(path) else f"{source}/{path}"


def text_digest(document: Document) -> str:
    passages = (passage.model_dump_json(include=_READ_FIELDS) for passage in document.passages)
    parts = [f"{document.dated} {document.url}", *passages]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def compare(source: SourceRow, reading: Reading, stored: Mapping[str, DocumentRow]) -> Changes:
    changes = Changes(source, [], dict(reading.failed), reading.skipped, unchanged=list(reading.untouched))
    changes.left_out = dict.fromkeys(reading.unwanted, UNWANTED)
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
