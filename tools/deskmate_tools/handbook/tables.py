"""The handbook's tables."""

import uuid
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel


def new_edition() -> str:
    return uuid.uuid4().hex


def _now() -> datetime:
    return datetime.now(UTC)


class SourceRow(SQLModel, table=True):
    __tablename__ = "handbook_source"

    name: str = Field(primary_key=True)
    location: str | None = None
    """The absolute path or the address that it is synced from. None for an upload."""
    user_group: str | None = None
    country: str | None = None
    base_url: str | None = None
    removed: bool = False
    """A source inside another's folder keeps its row when removed, or the next sync would bring it back."""
    synced_at: datetime | None = None
    """The last good sync: one that saw the whole source."""
    problems: list[str] = Field(default_factory=list, sa_type=JSON)
    kind: str | None = None
    """The connector that reads it. None for a path or an upload."""
    tried_at: datetime | None = None
    failure: str | None = None
    """Why the latest sync did not see the whole source."""
    failing_since: datetime | None = None
    left_out: dict[str, str] = Field(default_factory=dict, sa_type=JSON)
    """Why each page or file is kept out on purpose, by its name. The names may be confidential."""
    skipped: dict[str, str] = Field(default_factory=dict, sa_type=JSON)
    """Why each file that gave no text gave none, by its name."""
    confirmed_whole: bool = False
    """Whether an admin stated who may read the source as a whole."""
    confirmed_grants: list[str] | None = Field(default=None, sa_type=JSON)
    """The service's groups that could read it then. None until the sync that follows the answer."""
    admits_new_pages: bool = False
    """Whether an admin chose that later pages need no editor's yes, though the service does not show their readers."""
    needs_audience: bool = False
    refused_until: datetime | None = None
    """While the service refuses us: when the answers from it stop."""
    locked_out: bool = False
    """Whether that time has come."""
    edition: str = Field(default_factory=new_edition)
    """Changes with the source, so that a reading which began before cannot undo what happened meanwhile."""

    @property
    def is_withheld(self) -> bool:
        return self.needs_audience or self.locked_out

    @property
    def path(self) -> Path | None:
        return Path(self.location) if self.location and not self.kind else None


class DocumentRow(SQLModel, table=True):
    __tablename__ = "handbook_document"

    id: str = Field(primary_key=True)
    source: str = Field(foreign_key="handbook_source.name", ondelete="CASCADE", index=True)
    path: str
    title: str
    dated: date | None = None
    url: str | None = None
    file_digest: str
    text_digest: str
    scanned_pages: list[int] = Field(sa_type=JSON)
    warnings: list[str] = Field(default_factory=list, sa_type=JSON)
    reader_version: int = 1
    modified_at: datetime | None = None
    """When its file was saved or uploaded."""
    compared: bool = False
    """Whether its lookalikes have been looked for."""


class FileRow(SQLModel, table=True):
    """An uploaded file, kept so that it can be read again."""

    __tablename__ = "handbook_file"

    source: str = Field(primary_key=True, foreign_key="handbook_source.name", ondelete="CASCADE")
    path: str = Field(default="", primary_key=True)
    """Empty for the source's own file. Otherwise the file inside that archive which this one replaces."""
    name: str
    data: bytes
    uploaded_at: datetime = Field(default_factory=_now)
    read_with: str = ""
    """The readers that last read it. Empty when it must be read again."""


class PreviewRow(SQLModel, table=True):
    """An upload that waits while its editor looks at what it would replace."""

    __tablename__ = "handbook_preview"

    id: str = Field(primary_key=True)
    name: str
    data: bytes
    user_group: str | None = None
    country: str | None = None
    uploaded_at: datetime = Field(default_factory=_now)


PAGE, CHANGE = "page", "change"


class DecisionRow(SQLModel, table=True):
    """Whether a page may be in the handbook, or whether a held sync may change a document."""

    __tablename__ = "handbook_decision"

    source: str = Field(primary_key=True, foreign_key="handbook_source.name", ondelete="CASCADE")
    about: str = Field(primary_key=True)
    """`PAGE` or `CHANGE`."""
    key: str = Field(primary_key=True)
    """The ID of a connected source's page. For a file or a change, the path."""
    path: str
    url: str | None = None
    change: str = ""
    """Such as "removed", or "changed" with the new text's digest: an answer holds for that text only."""
    answer: bool | None = None
    asked_at: datetime = Field(default_factory=_now)


class LookalikeRow(SQLModel, table=True):
    """Two documents that may be versions of one. It counts while both are in the handbook."""

    __tablename__ = "handbook_lookalike"

    id: str = Field(primary_key=True)
    first_source: str = Field(foreign_key="handbook_source.name", ondelete="CASCADE")
    first_path: str
    second_source: str = Field(foreign_key="handbook_source.name", ondelete="CASCADE")
    second_path: str
    first_is_newer: bool
    """False when nothing shows which is newer. The second never is."""
    both_kept: bool = False
    found_at: datetime = Field(default_factory=_now)


class ItemRow(SQLModel, table=True):
    """What the last sync learnt of a connected source's page or file."""

    __tablename__ = "handbook_item"

    source: str = Field(primary_key=True, foreign_key="handbook_source.name", ondelete="CASCADE")
    id: str = Field(primary_key=True)
    path: str
    """Of its document."""
    digest: str | None = None
    """Of the version that was last read."""
    memo: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)


class PassageRow(SQLModel, table=True):
    __tablename__ = "handbook_passage"

    document_id: str = Field(primary_key=True, foreign_key="handbook_document.id", ondelete="CASCADE")
    position: int = Field(primary_key=True)
    section: str
    page: str | None = None
    text: str
    links: list[tuple[str, str]] = Field(sa_type=JSON)
    ocr: bool = False


class EmbeddingRow(SQLModel, table=True):
    """Keyed by the model and the text, so a text is embedded once however often it moves."""

    __tablename__ = "handbook_embedding"

    digest: str = Field(primary_key=True)
    vector: bytes


class RevisionRow(SQLModel, table=True):
    """One row, rewritten with every change, that tells each process when its index is stale."""

    __tablename__ = "handbook_revision"

    id: int = Field(default=1, primary_key=True)
    revision: str
