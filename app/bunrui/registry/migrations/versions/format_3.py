"""Which versions may serve without an alias, and which jobs a later request has overtaken."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

# The newest version served where there was no alias. One that is newer than production may have
# been sent with promote=never, which was stored just as the default was.
_KEEP_SERVING = """
UPDATE versions SET standing = 'eligible' WHERE NOT EXISTS (
    SELECT 1 FROM aliases JOIN versions AS live ON live.id = aliases.version_id
    WHERE aliases.name = 'production' AND aliases.model_id = versions.model_id
        AND live.number < versions.number
)
"""
_MARK_OVERTAKEN = """
UPDATE jobs SET overtaken_by = 'a move of the production alias'
WHERE status IN ('queued', 'running') AND (
    EXISTS (
        SELECT 1 FROM alias_moves JOIN models ON models.id = alias_moves.model_id
        WHERE models.name = jobs.name AND alias_moves.alias = 'production'
            AND alias_moves.action <> 'promote' AND alias_moves.at > jobs.created_at
    ) OR EXISTS (
        SELECT 1 FROM jobs AS later JOIN aliases ON aliases.version_id = later.version_id
        WHERE later.name = jobs.name AND later.number > jobs.number AND aliases.name = 'production'
    )
)
"""


def upgrade() -> None:
    op.add_column(
        "versions", sa.Column("standing", sa.String(20), nullable=False, server_default="held")
    )
    op.add_column(
        "jobs", sa.Column("keyless", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("jobs", sa.Column("overtaken_by", sa.String(100)))
    op.execute(_KEEP_SERVING)
    op.execute(_MARK_OVERTAKEN)
