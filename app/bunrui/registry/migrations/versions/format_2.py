"""Leases, releases, keys and the audit trail."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def _owner(name: str, target: str, **options: bool) -> sa.Column[int]:
    key = sa.ForeignKey(target, ondelete="CASCADE")
    return sa.Column(name, sa.Integer, key, **options)  # type: ignore[arg-type]


def upgrade() -> None:
    op.add_column("revision", sa.Column("registry_id", sa.String(32)))
    op.execute(sa.text("UPDATE revision SET registry_id = :id").bindparams(id=uuid.uuid4().hex))
    for column in (
        sa.Column("lease", sa.String(32)),
        sa.Column("retries", sa.Integer, nullable=False, server_default="0"),
        sa.Column("actor", sa.String(400)),
        sa.Column("promote", sa.String(20)),
        sa.Column("promotion", sa.JSON),
        sa.Column("idempotency_key", sa.String(64)),
        sa.Column("request_sha256", sa.String(64)),
    ):
        op.add_column("jobs", column)
    op.create_index("ix_jobs_idempotency_key", "jobs", ["idempotency_key"], unique=True)
    op.create_table(
        "trials",
        sa.Column("id", sa.String(32), primary_key=True),
        _owner("model_id", "models.id", nullable=False),
        sa.Column("alias", sa.String(400), nullable=False),
        _owner("version_id", "versions.id", nullable=False, index=True),
        sa.Column("share", sa.Double, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("rows", "agreed", "failed")),
        sa.UniqueConstraint("model_id", "alias"),
    )
    op.create_table(
        "alias_moves",
        sa.Column("number", sa.Integer, primary_key=True),
        _owner("model_id", "models.id", nullable=False, index=True),
        sa.Column("alias", sa.String(400), nullable=False),
        sa.Column("action", sa.String(20), nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("previous", sa.Integer),
        sa.Column("undone", sa.Boolean, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("actor", sa.String(400), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "api_keys",
        sa.Column("sha256", sa.String(64), primary_key=True),
        sa.Column("name", sa.String(400), nullable=False),
        sa.Column("scope", sa.String(20), nullable=False),
        sa.Column("starts_with", sa.String(20), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
    )
    op.create_table(
        "audit",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("actor", sa.String(400), nullable=False),
        sa.Column("action", sa.String(40), nullable=False),
        sa.Column("subject", sa.String(400), nullable=False, index=True),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("request_id", sa.String(100)),
        sqlite_autoincrement=True,
    )
