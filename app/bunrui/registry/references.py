"""The stored files that the registry's rows refer to."""

from sqlalchemy import Connection, select

from bunrui.registry.tables import dataset_parts, jobs, versions

UNFINISHED = ("queued", "running")


def input_keys(job_id: str) -> tuple[str, str]:
    """Of a job's request and its upload."""
    return f"{job_id}.json", f"{job_id}.upload"


def unfinished_jobs(connection: Connection) -> list[str]:
    return list(connection.scalars(select(jobs.c.id).where(jobs.c.status.in_(UNFINISHED))))


def referenced(connection: Connection) -> dict[str, dict[str, str | None]]:
    """Kind → key → SHA-256. A job of an earlier release has none, and may have no upload."""
    stored = connection.execute(select(versions.c.artifact, versions.c.sha256)).all()
    parts = connection.execute(select(dataset_parts.c.key, dataset_parts.c.sha256)).all()
    waiting = connection.execute(select(jobs).where(jobs.c.status.in_(UNFINISHED))).all()
    return {
        "artifacts": {row.artifact: row.sha256 for row in stored},
        "datasets": {row.key: row.sha256 for row in parts},
        "inputs": {
            key: sha256
            for job in waiting
            for key, sha256 in zip(
                input_keys(job.id), (job.order_sha256, job.upload_sha256), strict=True
            )
            if sha256 or job.order_sha256 is None
        },
    }
