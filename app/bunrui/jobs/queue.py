"""Jobs as rows, which any API worker can submit, report or cancel."""

import hashlib
import time
import uuid
from collections.abc import Collection
from typing import Any, NamedTuple, get_args

from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from bunrui import calls
from bunrui.errors import (
    BusyError,
    ConflictError,
    InputError,
    NotFoundError,
    UnavailableError,
    count,
    quote,
)
from bunrui.jobs.work import JobInputs
from bunrui.registry import audit
from bunrui.registry.arrivals import Intent
from bunrui.registry.files import Draft
from bunrui.registry.models import version_by_id
from bunrui.registry.paging import page_of
from bunrui.registry.references import UNFINISHED, unfinished_jobs
from bunrui.registry.storage import Storage
from bunrui.registry.tables import jobs
from bunrui.schemas.jobs import JobInfo, JobStatus
from bunrui.schemas.models import Page


class Idempotency(NamedTuple):
    key: str
    request_sha256: str

    @property
    def stored_key(self) -> str:
        """Callers with different API keys cannot collide."""
        return hashlib.sha256(f"{calls.actor.get()}\0{self.key}".encode()).hexdigest()


class JobQueue:
    def __init__(self, storage: Storage, most_queued: int) -> None:
        self.database, self.changed = storage.database, storage.signals.jobs
        self.inputs, self.most_queued = JobInputs(storage.files.inputs), most_queued

    def earlier(self, once: Idempotency) -> JobInfo | None:
        """The job that the same request has already made."""
        with self.database.read() as connection:
            return _earlier(connection, once)

    def require_room(self) -> None:
        with self.database.read() as connection:
            self._require_room(connection)

    def _require_room(self, connection: Connection) -> None:
        waiting = connection.execute(
            select(func.count()).where(jobs.c.status == "queued")
        ).scalar_one()
        if waiting >= self.most_queued:
            raise BusyError(
                f"The queue is full, with {count(waiting, 'training')} waiting "
                "(BUNRUI_MAX_QUEUED_JOBS); send this one again later."
            )

    def submit(
        self,
        name: str,
        request: bytes,
        upload: Draft | None,
        intent: Intent,
        once: Idempotency | None,
    ) -> JobInfo:
        """The job as it is before any worker can take it, or else the one that `once` made."""
        job_id = uuid.uuid4().hex
        row = {"id": job_id, "name": name, "status": "queued", "progress": 0.0}
        row |= {"promote": intent.promote, "keyless": intent.keyless}
        row["order_sha256"] = hashlib.sha256(request).hexdigest()
        if upload is not None:
            row["upload_sha256"] = upload.sha256().hex()
        if once is not None:
            row |= {"idempotency_key": once.stored_key, "request_sha256": once.request_sha256}
        try:
            self.inputs.save(job_id, request, upload)
            with self.database.write() as connection:
                if not (job := _earlier(connection, once) if once else None):
                    self._require_room(connection)
                    now, actor = time.time(), calls.actor.get()
                    connection.execute(insert(jobs).values(**row, actor=actor, created_at=now))
                    job = _info(connection, _job(connection, job_id))
        except UnavailableError:
            raise  # the commit may have gone through, and then the job needs its inputs
        except Exception:
            self.inputs.delete(job_id)
            raise
        if job.id != job_id:
            self.inputs.delete(job_id)
        self.changed.bump()
        return job

    def get(self, job_id: str) -> JobInfo:
        with self.database.read() as connection:
            return _info(connection, _job(connection, job_id))

    def get_all(self, job_ids: Collection[str]) -> dict[str, JobInfo]:
        with self.database.read() as connection:
            rows = connection.execute(select(jobs).where(jobs.c.id.in_(job_ids))).all()
            return {row.id: _info(connection, row) for row in rows}

    def list(self, status: JobStatus | None, limit: int, cursor: int | None) -> Page[JobInfo]:
        query = select(jobs) if status is None else select(jobs).filter_by(status=status)
        with self.database.read() as connection:
            rows, after = page_of(connection, query, jobs.c.number, limit, cursor)
            return Page(items=[_info(connection, row) for row in rows], next=after)

    def counts(self) -> dict[str, int]:
        with self.database.read() as connection:
            found = connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status))
            return dict.fromkeys(get_args(JobStatus), 0) | {row[0]: row[1] for row in found}

    def is_idle(self) -> bool:
        with self.database.read() as connection:
            return not unfinished_jobs(connection)

    def cancel(self, job_id: str) -> JobInfo:
        """Once this returns, the job can make no version. The dispatcher then stops the work."""
        with self.database.write(deletes=True) as connection:
            job = _job(connection, job_id)
            if job.status in ("succeeded", "failed"):
                raise ConflictError(f"The job has already {job.status}.", code="job_finished")
            if job.status in UNFINISHED:
                change_jobs(connection, jobs.c.id == job_id, **ended("cancelled"))
                audit.record(connection, "job.cancel", job.name, job=job_id)
        self.changed.bump()
        self.inputs.delete(job_id)
        return self.get(job_id)


def change_jobs(connection: Connection, which: ColumnElement[bool], **values: Any) -> bool:
    return connection.execute(update(jobs).where(which).values(values)).rowcount > 0


def ended(status: JobStatus) -> dict[str, Any]:
    return {"status": status, "stage": None, "finished_at": time.time()}


def _earlier(connection: Connection, once: Idempotency) -> JobInfo | None:
    job = connection.execute(select(jobs).filter_by(idempotency_key=once.stored_key)).first()
    if job is not None and job.request_sha256 != once.request_sha256:
        raise InputError(
            f"Idempotency-Key {quote(once.key)} was used for a different request.",
            code="idempotency_key_reused",
        )
    return None if job is None else _info(connection, job)


def _job(connection: Connection, job_id: str) -> Row[Any]:
    row = connection.execute(select(jobs).filter_by(id=job_id)).first()
    if row is None:
        raise NotFoundError(f"There is no job {quote(job_id)}.", code="job_not_found")
    return row


def _info(connection: Connection, row: Row[Any]) -> JobInfo:
    model = row.version_id and version_by_id(connection, row.version_id)
    return JobInfo.model_validate({**row._asdict(), "model": model})
