"""The handbook's tables."""

from sqlalchemy import JSON, UniqueConstraint
from sqlmodel import Field, SQLModel


class DocumentRow(SQLModel, table=True):
    __tablename__ = "handbook_document"
    __table_args__ = (UniqueConstraint("source", "path", name="handbook_document_source_path"),)

    id: str = Field(primary_key=True)
    source: str
    """The absolute path of the file or folder that was added."""
    path: str
    title: str
    digest: str


class PassageRow(SQLModel, table=True):
    __tablename__ = "handbook_passage"

    document_id: str = Field(primary_key=True, foreign_key="handbook_document.id", ondelete="CASCADE")
    position: int = Field(primary_key=True)
    section: str
    text: str
    links: list[tuple[str, str]] = Field(sa_type=JSON)
    embedding: bytes | None = None
    embedded_with: str | None = None


class RevisionRow(SQLModel, table=True):
    """One row, rewritten with every change, that tells each process when its index is stale."""

    __tablename__ = "handbook_revision"

    id: int = Field(default=1, primary_key=True)
    revision: str
