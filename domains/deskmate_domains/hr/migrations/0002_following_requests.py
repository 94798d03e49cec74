"""A leave request is followed until it is decided, and an employee's requests take turns."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("leave_attempt", sa.Column("state", sa.String(), nullable=False, server_default="settled"))
    for name in ("turn", "employee_id", "email", "language"):
        op.add_column("leave_attempt", sa.Column(name, sa.String()))
    op.add_column("leave_attempt", sa.Column("sent_at", sa.DateTime(timezone=True)))
    for name in ("request", "found"):
        op.add_column("leave_attempt", sa.Column(name, sa.JSON()))
    op.create_index("ix_leave_attempt_turn", "leave_attempt", ["turn"], unique=True)
