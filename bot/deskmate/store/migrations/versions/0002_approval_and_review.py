"""Approvals, review and replicas. Earlier runs get their search words, flags and daily totals."""

from collections import defaultdict
from datetime import date

import sqlalchemy as sa
from alembic import op

from deskmate_tools.text import fold

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "approval",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("thread", sa.String(), nullable=False),
        sa.Column("channel", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("verdict", sa.String(), nullable=True),
        sa.Column("decided_by", sa.String(), nullable=True),
        sa.Column("begun", sa.Boolean(), nullable=False),
        sa.Column("paused", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_approval_verdict", "approval", ["verdict"])
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("run_id", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_audit_at", "audit", ["at"])
    op.create_index("ix_audit_run_id", "audit", ["run_id"])
    op.create_table(
        "daily_total",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("domain", sa.String(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("runs", sa.Integer(), nullable=False),
        sa.Column("steps", sa.Integer(), nullable=False),
        sa.Column("cost_micros", sa.BigInteger(), nullable=False),
        sa.Column("millis", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("day", "domain", "status"),
    )
    op.create_table(
        "eval_result",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("was_right", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "inbox",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("work_id", sa.String(), nullable=False),
        sa.Column("lane", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("payload", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "last_try",
        sa.Column("work_id", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("work_id"),
    )
    op.create_table(
        "replica",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("beats", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "saved_case",
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("domain", sa.String(), nullable=False),
        sa.Column("question", sa.String(), nullable=False),
        sa.Column("expected", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("run_id"),
    )
    op.create_table(
        "sign_in",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("is_link", sa.Boolean(), nullable=False),
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("groups", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "stop",
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("run_id"),
    )
    op.create_table(
        "allowance",
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("thread", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id"),
    )
    op.create_index("ix_allowance_thread", "allowance", ["thread"])
    op.create_table(
        "feedback",
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("good", sa.Boolean(), nullable=False),
        sa.Column("comment", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "user_id"),
    )
    op.create_index("ix_feedback_good", "feedback", ["good"])
    op.create_table(
        "note",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("author_name", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_note_run_id", "note", ["run_id"])
    op.create_table(
        "referral",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("channel", sa.String(), nullable=False),
        sa.Column("ts", sa.String(), nullable=False),
        sa.Column("expects", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_referral_run_id", "referral", ["run_id"])
    op.create_index("referral_by_message", "referral", ["channel", "ts"])
    op.add_column("run", sa.Column("words", sa.String(), server_default="", nullable=False))
    op.add_column("run", sa.Column("needs_look", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("run", sa.Column("handled", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.create_index("run_by_domain", "run", ["domain", "started_at"])
    op.create_index("run_by_needs_look", "run", ["needs_look", "started_at"])
    op.create_index("run_by_status", "run", ["status", "started_at"])
    op.create_index("run_by_stop_reason", "run", ["stop_reason", "started_at"])
    op.add_column("slack_post", sa.Column("log_of", sa.String(), nullable=True))
    op.create_index("ix_slack_post_log_of", "slack_post", ["log_of"])
    _fill_in(op.get_bind())


def _fill_in(connection: sa.Connection) -> None:
    tables = sa.MetaData()
    runs, daily = (sa.Table(name, tables, autoload_with=connection) for name in ("run", "daily_total"))
    totals: dict[tuple[date, str, str], list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    after = ""
    while rows := connection.execute(
        sa.select(runs).where(runs.c.id > after, ~runs.c.withheld).order_by(runs.c.id).limit(500)
    ).all():
        for row in rows:
            record = row.record
            failed_check = any(step["tool"] == "reply" and step["outcome"] != "ok" for step in record["steps"])
            flags = {
                "words": "" if record["restricted_to"] else fold(record["goal"]),
                "needs_look": row.channel != "eval" and (failed_check or row.status in ("stopped", "failed")),
            }
            connection.execute(runs.update().where(runs.c.id == row.id).values(flags))
            key = date.fromisoformat(record["started_at"][:10]), row.domain, row.status
            amounts = 1, row.steps, row.cost_micros, round(record["seconds"] * 1000)
            totals[key] = [total + amount for total, amount in zip(totals[key], amounts, strict=True)]
        after = rows[-1].id
    for key, sums in totals.items():
        connection.execute(daily.insert().values((*key, *sums)))
