"""What passes between the queue and the function that it runs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias

from bunrui.errors import BunruiError, InputError, StorageError
from bunrui.registry.artifacts import Artifact
from bunrui.registry.checksums import in_memory, verified
from bunrui.registry.files import Draft, FileStore
from bunrui.registry.references import input_keys
from bunrui.schemas.jobs import JobError
from bunrui.schemas.releases import Promotion
from bunrui.schemas.service import Finding

Report: TypeAlias = Callable[[float, str], None]
"""Takes the share done and the stage's name."""


class Lease(NamedTuple):
    """The right to run a job. Only the holder of its newest token can end it."""

    job_id: str
    token: str
    production: tuple[int, Artifact, str] | None = None
    """The version to beat, for `if_better`: its number, artifact and report."""
    digests: tuple[str | None, str | None] = None, None
    """Of the job's request and upload."""


class Outcome(NamedTuple):
    artifact: Artifact
    report: str
    """A TrainingReport as JSON."""
    promotion: Promotion | None = None
    """The verdict, for `if_better`."""


class Work(Protocol):
    """Pickled into the worker process."""

    def warm_up(self) -> None: ...

    def is_able(self) -> bool:
        """Whether what it needs outside this process is there."""

    def run(self, lease: Lease, report: Report) -> Outcome: ...


class JobInputs:
    """A job's request and upload, kept until it ends so that it can outlive a restart."""

    def __init__(self, files: FileStore) -> None:
        self.files = files

    def save(self, job_id: str, request: bytes, upload: Draft | None) -> None:
        request_key, upload_key = input_keys(job_id)
        self.files.write(request_key, request)
        if upload is not None:
            upload.keep(upload_key)

    def load(self, lease: Lease) -> tuple[bytes, bytes | Path | None]:
        request, upload = zip(input_keys(lease.job_id), lease.digests, strict=True)
        what, remedy = f"The input of job {lease.job_id}", "send the training again"
        sound = partial(verified, self.files, what=what, remedy=remedy, code="input_damaged")
        has_upload = upload[1] is not None or self.files.exists(upload[0])
        return in_memory(sound(*request)), sound(*upload) if has_upload else None

    def delete(self, job_id: str) -> None:
        for key in input_keys(job_id):
            self.files.delete(key)


def job_error(error: BunruiError) -> JobError:
    if isinstance(error, InputError):
        findings = [Finding(**finding) for finding in error.findings]
        return JobError(code=error.code, detail=error.detail, errors=findings, cause="input")
    if isinstance(error, StorageError):
        return JobError(code=error.code, detail=error.detail, cause="storage")
    return JobError(code=error.code, detail=error.detail, cause="server")
