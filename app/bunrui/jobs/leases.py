"""The dispatcher's side of the queue: a job is claimed, kept by a heartbeat, and ended once."""

import time
import uuid
from contextvars import copy_context
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, select

from bunrui import calls
from bunrui.jobs.queue import change_jobs, ended
from bunrui.jobs.work import JobInputs, Lease, Outcome
from bunrui.registry.arrivals import Intent, admit
from bunrui.registry.artifacts import Artifact
from bunrui.registry.lookups import find_version, routes_of
from bunrui.registry.models import add_version
from bunrui.registry.storage import Storage
from bunrui.registry.tables import jobs, models, versions
from bunrui.schemas.jobs import JobError
from bunrui.schemas.releases import Promotion

SILENCE_SECONDS = 10.0
_RETRIES = 1
_QUEUED = {"status": "queued", "progress": 0.0, "stage": None, "started_at": None, "lease": None}
_INTERRUPTED = JobError(
    code="interrupted",
    detail="The server stopped without warning during this training, and again during its retry.",
    cause="server",
)


def _held(lease: Lease) -> ColumnElement[bool]:
    return and_(jobs.c.id == lease.job_id, jobs.c.lease == lease.token, jobs.c.status == "running")


class Leases:
    def __init__(self, storage: Storage) -> None:
        self.storage, self.database, self.changed = storage, storage.database, storage.signals.jobs
        self.inputs = JobInputs(storage.files.inputs)

    def claim(self) -> Lease | None:
        oldest = select(jobs).filter_by(status="queued").order_by(jobs.c.number).limit(1)
        with self.database.read() as connection:
            if connection.execute(oldest).first() is None:
                return None
        self.inputs.files.check()  # jobs wait for a store that is away, and do not fail
        with self.database.write() as connection:
            if (job := connection.execute(oldest).first()) is None:
                return None
            to_beat = _production(connection, job.name) if job.promote == "if_better" else None
            lease = Lease(job.id, uuid.uuid4().hex, to_beat, (job.order_sha256, job.upload_sha256))
            change_jobs(
                connection,
                jobs.c.id == job.id,
                status="running",
                lease=lease.token,
                started_at=time.time(),
                heartbeat_at=self.database.now(connection),
            )
        return lease

    def holds(self, lease: Lease) -> bool:
        with self.database.read() as connection:
            return connection.scalar(select(jobs.c.id).where(_held(lease))) is not None

    def renew(self, lease: Lease, progress: float, stage: str | None) -> bool:
        """False if the job was cancelled, or has gone to another dispatcher."""
        with self.database.write() as connection:
            now = self.database.now(connection)
            return change_jobs(
                connection, _held(lease), heartbeat_at=now, progress=progress, stage=stage
            )

    def succeed(self, lease: Lease, outcome: Outcome) -> None:
        """The version, its promotion and the job's success commit together. Safe to repeat."""
        with self.storage.change() as connection:
            if job := connection.execute(select(jobs).where(_held(lease))).first():
                copy_context().run(_add_result, connection, job, lease, outcome)
            kept = _has_version(connection, outcome)
        self.changed.bump()
        if kept:
            self.inputs.delete(lease.job_id)
        else:
            self.storage.files.artifacts.delete(outcome.artifact.key)

    def discard(self, outcome: Outcome) -> None:
        """Frees the artifact of a result that the registry refused, unless an earlier try took."""
        with self.database.read() as connection:
            kept = _has_version(connection, outcome)
        if not kept:
            self.storage.files.artifacts.delete(outcome.artifact.key)

    def fail(self, lease: Lease, error: JobError) -> None:
        self._fail(_held(lease), error)

    def retry(self, lease: Lease, error: JobError) -> None:
        """After a failure that is no fault of the job's."""
        self._retry(_held(lease), error)

    def release(self, lease: Lease) -> None:
        """Put a job back for the next dispatcher, at an orderly stop."""
        with self.database.write() as connection:
            change_jobs(connection, _held(lease), **_QUEUED)
        self.changed.bump()

    def recover(self) -> None:
        """Retry the jobs whose dispatcher has gone silent."""
        with self.database.read() as connection:
            since = self.database.now(connection) - SILENCE_SECONDS
            silent = and_(jobs.c.status == "running", jobs.c.heartbeat_at < since)
            if connection.scalar(select(jobs.c.id).where(silent).limit(1)) is None:
                return
        self._retry(silent, _INTERRUPTED)

    def _retry(self, which: ColumnElement[bool], error: JobError) -> None:
        with self.database.write() as connection:
            first_time = and_(which, jobs.c.retries < _RETRIES)
            change_jobs(connection, first_time, **_QUEUED, retries=jobs.c.retries + 1)
        self._fail(which, error)

    def _fail(self, which: ColumnElement[bool], error: JobError) -> None:
        with self.database.write(deletes=True) as connection:  # the job's inputs go
            job_ids = list(connection.scalars(select(jobs.c.id).where(which)))
            change_jobs(connection, which, **ended("failed"), error=error.model_dump())
        self.changed.bump()
        for job_id in job_ids:
            self.inputs.delete(job_id)


def _has_version(connection: Connection, outcome: Outcome) -> bool:
    query = select(versions.c.id).filter_by(artifact=outcome.artifact.key)
    return connection.scalar(query) is not None


def _production(connection: Connection, name: str) -> tuple[int, Artifact, str] | None:
    """The serving version, whether or not it has the alias."""
    routes = routes_of(connection, models.c.name == name).get(name)
    if routes is None or routes.serving is None:
        return None
    row = find_version(connection, routes, routes.serving)
    return row.number, Artifact(row.artifact, row.sha256), row.report


def _add_result(connection: Connection, job: Row[Any], lease: Lease, outcome: Outcome) -> None:
    calls.actor.set(job.actor or calls.actor.get())
    version_id, number = add_version(
        connection, job.name, outcome.report, outcome.artifact, job=job.id
    )
    verdict = outcome.promotion
    if job.promote == "if_better" and _production(connection, job.name) != lease.production:
        verdict = Promotion(
            promoted=False, reason="The serving version changed during the training."
        )
    intent = Intent(job.promote, job.keyless, job.number, job.overtaken_by)
    promotion = admit(connection, job.name, number, intent, verdict)
    change_jobs(
        connection,
        jobs.c.id == job.id,
        **ended("succeeded"),
        progress=1.0,
        version_id=version_id,
        promotion=promotion.model_dump(),
    )
