"""A row for each part of a data set, checksums of jobs' inputs, and indexes to prune by."""

import json

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.alter_column("datasets", "manifest", new_column_name="options")
    op.add_column("datasets", sa.Column("tally", sa.Text))
    owner = sa.ForeignKey("datasets.id", ondelete="CASCADE")
    parts = op.create_table(
        "dataset_parts",
        sa.Column("dataset_id", sa.String(32), owner, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("key", sa.String(100), nullable=False),
        sa.Column("sha256", sa.String(64), nullable=False),
        sa.Column("is_file", sa.Boolean, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
    )
    connection = op.get_bind()
    for dataset_id, text in connection.execute(sa.text("SELECT id, options FROM datasets")).all():
        manifest = json.loads(text)
        op.bulk_insert(
            parts,
            [
                {"dataset_id": dataset_id, "position": at, **part}
                for at, part in enumerate(manifest["parts"])
            ],
        )
        connection.execute(
            sa.text("UPDATE datasets SET options = :options WHERE id = :id"),
            {"options": json.dumps(manifest["options"]), "id": dataset_id},
        )
    op.add_column("jobs", sa.Column("order_sha256", sa.String(64)))
    op.add_column("jobs", sa.Column("upload_sha256", sa.String(64)))
    op.create_index("ix_jobs_finished_at", "jobs", ["finished_at"])
    op.create_index("ix_audit_at", "audit", ["at"])
