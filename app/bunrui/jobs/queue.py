"""Jobs as rows: claimed atomically, kept by a heartbeat, visible to every API worker."""

import time
import uuid
from typing import Any, get_args

from sqlalchemy import Connection, Row, func, insert, select, update

from bunrui.errors import ConflictError, NotFoundError, quote
from bunrui.jobs.work import JobInputs, Outcome
from bunrui.registry.models import Registry
from bunrui.registry.paging import page_of
from bunrui.registry.signals import Signal
from bunrui.registry.tables import jobs
from bunrui.schemas.jobs import JobError, JobInfo, JobStatus
from bunrui.schemas.models import Page

SILENCE_SECONDS = 10.0
_INTERRUPTED = JobError(
    code="interrupted",
    detail="The server stopped without warning during this training; send it again.",
    cause="server",
)


class JobQueue:
    def __init__(self, registry: Registry, inputs: JobInputs, changed: Signal) -> None:
        self.registry, self.database = registry, registry.database
        self.inputs, self.changed = inputs, changed

    def submit(self, name: str, request: bytes, upload: bytes | None) -> str:
        job_id = uuid.uuid4().hex
        row = {"id": job_id, "name": name, "status": "queued", "progress": 0.0}
        try:
            self.inputs.save(job_id, request, upload)
            with self.database.write() as connection:
                connection.execute(insert(jobs).values(**row, created_at=time.time()))
        except Exception:
            self.inputs.delete(job_id)
            raise
        self.changed.bump()
        return job_id

    def get(self, job_id: str) -> JobInfo:
        with self.database.read() as connection:
            return self._info(connection, _job(connection, job_id))

    def list(self, status: JobStatus | None, limit: int, cursor: int | None) -> Page[JobInfo]:
        query = select(jobs) if status is None else select(jobs).filter_by(status=status)
        with self.database.read() as connection:
            rows, after = page_of(connection, query, jobs.c.number, limit, cursor)
            return Page(items=[self._info(connection, row) for row in rows], next=after)

    def counts(self) -> dict[str, int]:
        with self.database.read() as connection:
            found = connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status))
            return dict.fromkeys(get_args(JobStatus), 0) | {row[0]: row[1] for row in found}

    def is_idle(self) -> bool:
        with self.database.read() as connection:
            return (
                connection.scalar(
                    select(jobs.c.id).where(jobs.c.status.in_(["queued", "running"])).limit(1)
                )
                is None
            )

    def cancel(self, job_id: str) -> JobInfo:
        """Once this returns, the job can make no version. The dispatcher then stops the work."""
        with self.database.write() as connection:
            status = _job(connection, job_id).status
            if status in ("succeeded", "failed"):
                raise ConflictError(f"The job has already {status}.", code="job_finished")
            _move(connection, job_id, ("queued", "running"), **_ended("cancelled"))
        self.changed.bump()
        self.inputs.delete(job_id)
        return self.get(job_id)

    def claim(self) -> str | None:
        oldest = select(jobs.c.id).filter_by(status="queued").order_by(jobs.c.number).limit(1)
        with self.database.read() as connection:
            if connection.scalar(oldest) is None:
                return None
        with self.database.write() as connection:
            job_id, now = connection.scalar(oldest), time.time()
            if job_id is not None:
                started = {"status": "running", "started_at": now, "heartbeat_at": now}
                _move(connection, job_id, ("queued",), **started)
        return job_id

    def is_running(self, job_id: str) -> bool:
        with self.database.read() as connection:
            return bool(_job(connection, job_id).status == "running")

    def heartbeat(self, job_id: str, progress: float, stage: str | None) -> bool:
        """False if the job is no longer running."""
        return self._update(job_id, heartbeat_at=time.time(), progress=progress, stage=stage)

    def succeed(self, job_id: str, outcome: Outcome) -> None:
        """The version and the job's success commit together, or not at all."""
        with self.registry.change() as connection:
            job = _job(connection, job_id)
            if job.status == "running":
                version_id = self.registry.add_version(
                    connection, job.name, outcome.report, outcome.artifact
                )
                done = _ended("succeeded") | {"progress": 1.0, "version_id": version_id}
                _move(connection, job_id, ("running",), **done)
        self.changed.bump()
        self.clean_up(job_id)

    def fail(self, job_id: str, error: JobError) -> None:
        self.clean_up(job_id)  # first, because that may free the space to record a full disk
        self._update(job_id, **_ended("failed"), error=error.model_dump())
        self.changed.bump()

    def release(self, job_id: str) -> None:
        """Put a job back for the next dispatcher, at an orderly shutdown."""
        self._update(job_id, status="queued", progress=0.0, stage=None, started_at=None)
        self.changed.bump()

    def recover(self, own_job: str | None = None) -> None:
        """Fail the jobs whose dispatcher has gone silent."""
        silent = select(jobs.c.id).where(
            jobs.c.status == "running", jobs.c.heartbeat_at < time.time() - SILENCE_SECONDS
        )
        with self.database.read() as connection:
            job_ids = set(connection.scalars(silent)) - {own_job}
        for job_id in job_ids:
            self.fail(job_id, _INTERRUPTED)

    def clean_up(self, job_id: str) -> None:
        """Remove an ended job's files, but for the artifact of a version."""
        self.inputs.delete(job_id)
        with self.database.read() as connection:
            status = _job(connection, job_id).status
        if status != "succeeded":
            self.registry.artifacts.files.delete(self.registry.artifacts.key_for(job_id))

    def _update(self, job_id: str, **values: Any) -> bool:
        with self.database.write() as connection:
            return _move(connection, job_id, ("running",), **values)

    def _info(self, connection: Connection, row: Row[Any]) -> JobInfo:
        model = row.version_id and self.registry.version_by_id(connection, row.version_id)
        return JobInfo.model_validate({**row._mapping, "model": model})


def _job(connection: Connection, job_id: str) -> Row[Any]:
    row = connection.execute(select(jobs).filter_by(id=job_id)).first()
    if row is None:
        raise NotFoundError(f"There is no job {quote(job_id)}.", code="job_not_found")
    return row


def _move(connection: Connection, job_id: str, only_from: tuple[str, ...], **values: Any) -> bool:
    change = update(jobs).where(jobs.c.id == job_id, jobs.c.status.in_(only_from)).values(values)
    return connection.execute(change).rowcount == 1


def _ended(status: JobStatus) -> dict[str, Any]:
    return {"status": status, "stage": None, "finished_at": time.time()}
