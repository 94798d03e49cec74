"""Who sent a referral, where a confidential one is answered, and when a scheduled one is due."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    for name in ("sender", "sender_ts"):
        op.add_column("referral", sa.Column(name, sa.String(), nullable=False, server_default=""))
    op.add_column("referral", sa.Column("due_at", sa.DateTime(timezone=True)))
    op.create_index("referral_by_sender", "referral", ["sender"])
