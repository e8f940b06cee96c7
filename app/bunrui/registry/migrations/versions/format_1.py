"""Models, versions, aliases, jobs and data sets."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _reference(name: str, target: str, on_delete: str, **options: bool) -> sa.Column[int]:
    key = sa.ForeignKey(target, ondelete=on_delete)
    return sa.Column(name, sa.Integer, key, **options)  # type: ignore[arg-type]


def upgrade() -> None:
    counter = op.create_table("revision", sa.Column("number", sa.Integer, nullable=False))
    op.bulk_insert(counter, [{"number": 0}])
    op.create_table(
        "version_counters",
        sa.Column("name", sa.String(400), primary_key=True),
        sa.Column("last", sa.Integer, nullable=False),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.String(400), nullable=False, unique=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "versions",
        sa.Column("id", sa.Integer, primary_key=True),
        _reference("model_id", "models.id", "CASCADE", nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("artifact", sa.String(100), nullable=False),
        sa.Column("sha256", sa.String(64), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("report", sa.Text, nullable=False),
        sa.UniqueConstraint("model_id", "number"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "aliases",
        _reference("model_id", "models.id", "CASCADE", primary_key=True),
        sa.Column("name", sa.String(400), primary_key=True),
        _reference("version_id", "versions.id", "CASCADE", nullable=False, index=True),
    )
    op.create_table(
        "jobs",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(32), nullable=False, unique=True),
        sa.Column("name", sa.String(400), nullable=False),
        sa.Column("status", sa.String(20), nullable=False, index=True),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("stage", sa.String(100)),
        sa.Column("error", sa.JSON),
        _reference("version_id", "versions.id", "SET NULL", index=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("heartbeat_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "datasets",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(32), nullable=False, unique=True),
        sa.Column("name", sa.String(400)),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("manifest", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "traffic",
        _reference("version_id", "versions.id", "CASCADE", primary_key=True),
        sa.Column("hour", sa.Integer, primary_key=True),
        sa.Column("counts", sa.LargeBinary, nullable=False),
    )
