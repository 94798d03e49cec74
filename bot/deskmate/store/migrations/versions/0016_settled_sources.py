"""Kept uploads, editors' decisions and lookalikes. A live source that nobody gave an audience is withheld."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_NOT_KEPT = "an earlier version of Deskmate took it for an outdated copy; upload it again, or remove it"


def _text(name: str, *, key: bool = False) -> sa.Column[str]:
    return sa.Column(name, sa.String(), nullable=False, primary_key=key)


def _source(name: str = "source", *, key: bool = True) -> sa.Column[str]:
    owner = sa.ForeignKey("handbook_source.name", ondelete="CASCADE")
    return sa.Column(name, sa.String(), owner, nullable=False, primary_key=key)


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _time(name: str) -> sa.Column[datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False)


def upgrade() -> None:
    columns: list[sa.Column[Any]] = [
        sa.Column("skipped", sa.JSON(), nullable=False, server_default="{}"),
        sa.Column("confirmed_grants", sa.JSON()),
        sa.Column("refused_until", sa.DateTime(timezone=True)),
        sa.Column("edition", sa.String(), nullable=False, server_default=""),
        *map(_flag, ("admits_new_pages", "needs_audience", "locked_out")),
    ]
    for column in columns:
        op.add_column("handbook_source", column)
    op.add_column("handbook_document", _flag("compared"))
    op.create_table(
        "handbook_file",
        _source(),
        _text("path", key=True),
        _text("name"),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        _time("uploaded_at"),
        _text("read_with"),
    )
    op.create_table(
        "handbook_preview",
        _text("id", key=True),
        _text("name"),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("user_group", sa.String()),
        sa.Column("country", sa.String()),
        _time("uploaded_at"),
    )
    op.create_table(
        "handbook_lookalike",
        _text("id", key=True),
        _source("first_source", key=False),
        _text("first_path"),
        _source("second_source", key=False),
        _text("second_path"),
        _flag("first_is_newer"),
        _flag("both_kept"),
        _time("found_at"),
    )
    decisions = op.create_table(
        "handbook_decision",
        _source(),
        _text("about", key=True),
        _text("key", key=True),
        _text("path"),
        sa.Column("url", sa.String()),
        _text("change"),
        sa.Column("answer", sa.Boolean()),
        _time("asked_at"),
    )
    _carry_over(decisions)
    op.drop_table("handbook_copy")
    op.drop_column("handbook_source", "confirmed")
    op.drop_column("handbook_source", "confirmed_unseen")
    op.execute("UPDATE handbook_source SET needs_audience = true WHERE kind IS NOT NULL AND NOT confirmed_whole")
    op.execute("UPDATE handbook_revision SET revision = revision || '+'")


def _carry_over(decisions: sa.Table) -> None:
    """The pages that an admin's answer covered stay admitted. An upload that was dropped as a copy is a problem."""
    database, now = op.get_bind(), datetime.now(UTC)
    sources, items, copies = (
        sa.Table(f"handbook_{name}", sa.MetaData(), autoload_with=database) for name in ("source", "item", "copy")
    )
    for source in database.execute(sources.select()).all():
        yes = {"source": source.name, "about": "page", "change": "", "answer": True, "asked_at": now}
        admitted = [
            yes | {"key": item.id, "path": item.path}
            for item in database.execute(items.select().where(items.c.source == source.name)).all()
            if item.id in source.confirmed or (source.confirmed_unseen and item.path not in source.left_out)
        ]
        if admitted:
            op.bulk_insert(decisions, admitted)
        if dropped := database.scalars(sa.select(copies.c.path).where(copies.c.source == source.name)).all():
            left_out = {path: why for path, why in source.left_out.items() if path not in dropped}
            skipped = {} if source.location else dict.fromkeys(dropped, _NOT_KEPT)
            database.execute(
                sources.update().where(sources.c.name == source.name).values(left_out=left_out, skipped=skipped)
            )
