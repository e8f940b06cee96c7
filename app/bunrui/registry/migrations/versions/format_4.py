"""Kept answers, their outcomes, and running sums over both."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    row_id = sa.String(200).with_variant(sa.String(200, collation="C"), "postgresql")
    op.create_table(
        "answers",
        sa.Column("model_id", sa.Integer, primary_key=True),
        sa.Column("id", row_id, primary_key=True),
        sa.Column("version_id", sa.Integer, primary_key=True),
        sa.Column("at_us", sa.BigInteger, nullable=False),
        sa.Column("rival", sa.Integer, nullable=False),
        sa.Column("label", sa.Integer, nullable=False),
        sa.Column("probabilities", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_answers_age", "answers", ["version_id", "at_us"])
    op.create_table(
        "outcomes",
        sa.Column("model_id", sa.Integer, primary_key=True),
        sa.Column("id", row_id, primary_key=True),
        sa.Column("label", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "answer_sums",
        sa.Column("version_id", sa.Integer, primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True),
        sa.Column("rival", sa.Integer, primary_key=True),
        sa.Column("model_id", sa.Integer, nullable=False),
        sa.Column("answers", sa.BigInteger, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
