"""What a person told the bot of their working calendar."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    for name in ("region", "week", "weekly_hours"):
        op.add_column("person", sa.Column(name, sa.String()))
