"""The results of the test set and of files of questions go in one table, oldest first."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_STATEMENTS = (
    "INSERT INTO result (digest, run_id, grade, scored_by, cost_micros) SELECT digest, '', "
    "CASE WHEN was_right THEN 'right' WHEN was_quoted THEN 'quoted' ELSE 'wrong' END, '', 0 FROM eval_result",
    "INSERT INTO result (evaluation_id, case_id, digest, run_id, grade, scored_by, cost_micros) "
    "SELECT evaluation_id, case_id, digest, run_id, grade, scored_by, cost_micros "
    "FROM case_result JOIN evaluation ON evaluation.id = evaluation_id ORDER BY started_at",
)


def upgrade() -> None:
    op.create_table(
        "result",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("evaluation_id", sa.String(), sa.ForeignKey("evaluation.id", ondelete="CASCADE")),
        sa.Column("case_id", sa.String(), sa.ForeignKey("saved_case.run_id", ondelete="CASCADE")),
        sa.Column("digest", sa.String(), nullable=False, index=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("run_id", "grade", "scored_by")),
        sa.Column("cost_micros", sa.BigInteger(), nullable=False),
        sa.UniqueConstraint("evaluation_id", "case_id"),
    )
    for statement in _STATEMENTS:
        op.execute(statement)
    op.drop_table("case_result")
    op.drop_table("eval_result")
