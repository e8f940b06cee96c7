"""The stored files that the registry's rows refer to."""

from sqlalchemy import Connection, select

from bunrui.registry.tables import datasets, jobs, versions
from bunrui.schemas.datasets import Manifest

UNFINISHED = ("queued", "running")


def input_keys(job_id: str) -> tuple[str, str]:
    """Of a job's request and its upload."""
    return f"{job_id}.json", f"{job_id}.upload"


def unfinished_jobs(connection: Connection) -> list[str]:
    return list(connection.scalars(select(jobs.c.id).where(jobs.c.status.in_(UNFINISHED))))


def referenced(connection: Connection) -> dict[str, dict[str, str | None]]:
    """Kind → key → SHA-256. Jobs' inputs have no digest, and may not all exist."""
    manifests = map(Manifest.model_validate_json, connection.scalars(select(datasets.c.manifest)))
    stored = connection.execute(select(versions.c.artifact, versions.c.sha256))
    return {
        "artifacts": {row.artifact: row.sha256 for row in stored},
        "datasets": {part.key: part.sha256 for manifest in manifests for part in manifest.parts},
        "inputs": {key: None for job in unfinished_jobs(connection) for key in input_keys(job)},
    }
