"""The registry's tables. Any change here needs a migration. Times are Unix seconds."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
    false,
)

metadata = MetaData()

# One row, counting changes to what is served.
revision = Table(
    "revision",
    metadata,
    Column("number", Integer, nullable=False),
    Column("registry_id", String(32)),
)

# Outlives its model, so that a version number is never used twice.
version_counters = Table(
    "version_counters",
    metadata,
    Column("name", String(400), primary_key=True),
    Column("last", Integer, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String(400), nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    sqlite_autoincrement=True,
)

versions = Table(
    "versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), nullable=False),
    Column("number", Integer, nullable=False),
    Column("artifact", String(100), nullable=False),
    Column("sha256", String(64), nullable=False),
    Column("created_at", Double, nullable=False),
    Column("report", Text, nullable=False),
    Column("standing", String(20), nullable=False, server_default="held"),
    UniqueConstraint("model_id", "number"),
    sqlite_autoincrement=True,
)

aliases = Table(
    "aliases",
    metadata,
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    Column("name", String(400), primary_key=True),
    Column("version_id", ForeignKey("versions.id", ondelete="CASCADE"), nullable=False, index=True),
)

# An alias's canary, or its shadow if the share is 0.
trials = Table(
    "trials",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), nullable=False),
    Column("alias", String(400), nullable=False),
    Column("version_id", ForeignKey("versions.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("share", Double, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("agreed", BigInteger, nullable=False),
    Column("failed", BigInteger, nullable=False),
    UniqueConstraint("model_id", "alias"),
)

# Versions go by number here, because the history outlives them.
alias_moves = Table(
    "alias_moves",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("alias", String(400), nullable=False),
    Column("action", String(20), nullable=False),
    Column("version", Integer),
    Column("previous", Integer),
    Column("undone", Boolean, nullable=False),
    Column("at", Double, nullable=False),
    Column("actor", String(400), nullable=False),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String(32), nullable=False, unique=True),
    Column("name", String(400), nullable=False),
    Column("status", String(20), nullable=False, index=True),
    Column("progress", Double, nullable=False),
    Column("stage", String(100)),
    Column("error", JSON(none_as_null=True)),
    Column("version_id", ForeignKey("versions.id", ondelete="SET NULL"), index=True),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("heartbeat_at", Double),
    Column("finished_at", Double, index=True),
    Column("lease", String(32)),
    Column("retries", Integer, nullable=False, server_default="0"),
    Column("actor", String(400)),
    Column("promote", String(20)),
    Column("promotion", JSON(none_as_null=True)),
    Column("idempotency_key", String(64), index=True, unique=True),
    Column("request_sha256", String(64)),
    Column("keyless", Boolean, nullable=False, server_default=false()),
    Column("overtaken_by", String(100)),
    # Of its stored inputs. Earlier releases kept neither.
    Column("order_sha256", String(64)),
    Column("upload_sha256", String(64)),
    sqlite_autoincrement=True,
)

datasets = Table(
    "datasets",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String(32), nullable=False, unique=True),
    Column("name", String(400)),
    Column("created_at", Double, nullable=False),
    Column("options", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("tally", Text),
    sqlite_autoincrement=True,
)

dataset_parts = Table(
    "dataset_parts",
    metadata,
    Column("dataset_id", ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("key", String(100), nullable=False),
    Column("sha256", String(64), nullable=False),
    Column("is_file", Boolean, nullable=False),
    Column("options", JSON, nullable=False),
)

traffic = Table(
    "traffic",
    metadata,
    Column("version_id", ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    Column("hour", Integer, primary_key=True),
    Column("counts", LargeBinary, nullable=False),
)

_ROW_ID = String(200).with_variant(String(200, collation="C"), "postgresql")

# No foreign keys in these three: a cascade over millions of rows would hold up every writer, so a
# deleted version's rows are cleared in turns. The ids of models and versions are never reused.
answers = Table(
    "answers",
    metadata,
    Column("model_id", Integer, primary_key=True),
    Column("id", _ROW_ID, primary_key=True),
    Column("version_id", Integer, primary_key=True),
    Column("at_us", BigInteger, nullable=False),
    Column("rival", Integer, nullable=False),  # the number of a trial's other version, or 0
    Column("label", Integer, nullable=False),  # its position among the version's classes
    Column("probabilities", Text, nullable=False),  # float32, in base64
    Index("ix_answers_age", "version_id", "at_us"),
    sqlite_with_rowid=False,
)

outcomes = Table(
    "outcomes",
    metadata,
    Column("model_id", Integer, primary_key=True),
    Column("id", _ROW_ID, primary_key=True),
    Column("label", Text, nullable=False),  # as JSON
    sqlite_with_rowid=False,
)

answer_sums = Table(
    "answer_sums",
    metadata,
    Column("version_id", Integer, primary_key=True),
    Column("day", Integer, primary_key=True),
    Column("rival", Integer, primary_key=True),
    Column("model_id", Integer, nullable=False),
    Column("answers", BigInteger, nullable=False),
    Column("counts", LargeBinary, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("sha256", String(64), primary_key=True),
    Column("name", String(400), nullable=False),
    Column("scope", String(20), nullable=False),
    Column("starts_with", String(20), nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

audit = Table(
    "audit",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("actor", String(400), nullable=False),
    Column("action", String(40), nullable=False),
    Column("subject", String(400), nullable=False, index=True),
    Column("details", JSON, nullable=False),
    Column("request_id", String(100)),
    sqlite_autoincrement=True,
)
