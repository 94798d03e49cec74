"""The handbook's tables."""

from datetime import date, datetime

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel


class SourceRow(SQLModel, table=True):
    __tablename__ = "handbook_source"

    name: str = Field(primary_key=True)
    location: str | None = None
    """The absolute path that it is synced from. None for an upload."""
    user_group: str | None = None
    country: str | None = None
    base_url: str | None = None
    removed: bool = False
    """A source inside another's folder keeps its row when removed, or the next sync would bring it back."""
    synced_at: datetime | None = None
    problems: list[str] = Field(default_factory=list, sa_type=JSON)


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


class PassageRow(SQLModel, table=True):
    __tablename__ = "handbook_passage"

    document_id: str = Field(primary_key=True, foreign_key="handbook_document.id", ondelete="CASCADE")
    position: int = Field(primary_key=True)
    section: str
    page: str | None = None
    text: str
    links: list[tuple[str, str]] = Field(sa_type=JSON)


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
