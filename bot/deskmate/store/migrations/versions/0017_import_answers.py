"""What was said of a file's columns and statuses, for the next file with the same headings."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "import_answers",
        sa.Column("header", sa.String(), primary_key=True),
        sa.Column("answers", sa.JSON(), nullable=False),
    )
