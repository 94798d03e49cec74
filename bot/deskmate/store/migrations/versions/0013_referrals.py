"""Hand-offs and requests for a decision become one record, with its recipients, outcome and messages."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_DECISION = "(SELECT text FROM referral_message WHERE id = referral.id || '\\:decision')"
_STATEMENTS = (
    # A reply's id may start with its referral's. Otherwise it belongs to the last one that its run sent.
    "INSERT INTO referral_message SELECT id, coalesce("
    "(SELECT max(id) FROM referral WHERE run_id = note.run_id AND note.id LIKE id || '\\:%'), "
    "(SELECT max(id) FROM referral WHERE run_id = note.run_id)), author, author_name, text, created_at "
    "FROM note WHERE kind = 'reply' AND run_id IN (SELECT run_id FROM referral)",
    "DELETE FROM note WHERE id IN (SELECT id FROM referral_message)",
    "UPDATE referral SET team = channel WHERE channel NOT LIKE 'D%'",
    "UPDATE referral SET waiting_since = created_at WHERE answered_at IS NULL AND state <> 'closed'",
    f"UPDATE referral SET outcome = CASE WHEN {_DECISION} LIKE 'Approved%' THEN 'approved' "  # noqa: S608
    f"WHEN {_DECISION} IS NULL THEN 'withdrawn' ELSE 'declined' END WHERE expects = 'decision' AND state = 'closed'",
    "UPDATE referral SET reminded = true WHERE 'notice\\:' || id || '\\:reminder\\:1' IN (SELECT key FROM slack_post)",
)


def upgrade() -> None:
    for name in ("about", "draft", "team", "recipient_email", "recipient", "outcome"):
        op.add_column("referral", sa.Column(name, sa.String(), nullable=False, server_default=""))
    op.add_column("referral", sa.Column("reassigned", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("referral", sa.Column("promised", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.add_column("referral", sa.Column("waiting_since", sa.DateTime(timezone=True)))
    owner = sa.ForeignKey("referral.id", ondelete="CASCADE")
    op.create_table(
        "referral_message",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("referral_id", sa.String(), owner, nullable=False, index=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("author", "author_name", "text")),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    for statement in _STATEMENTS:
        op.execute(statement)
