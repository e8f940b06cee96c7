"""What passes between the queue and the function that it runs."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias

from bunrui.errors import BunruiError, InputError, StorageError
from bunrui.registry.artifacts import Artifact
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

    def load(self, job_id: str) -> tuple[bytes, bytes | Path | None]:
        request, upload = input_keys(job_id)
        content = self.files.content(upload) if self.files.exists(upload) else None
        return self.files.read(request), content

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
