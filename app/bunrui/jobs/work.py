"""What passes between the queue and the function that it runs."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias

from bunrui.errors import BunruiError, InputError, StorageError
from bunrui.registry.artifacts import Artifact
from bunrui.registry.files import FileStore
from bunrui.schemas.jobs import JobError
from bunrui.schemas.service import Finding

Report: TypeAlias = Callable[[float, str], None]
"""Takes the share done and the stage's name."""


class Outcome(NamedTuple):
    artifact: Artifact
    report: str
    """A TrainingReport as JSON."""


class Work(Protocol):
    """Pickled into the worker process."""

    def warm_up(self) -> None: ...

    def run(self, job_id: str, report: Report) -> Outcome: ...


class JobInputs:
    """A job's request and upload, kept until it ends so that it can outlive a restart."""

    def __init__(self, files: FileStore) -> None:
        self.files = files

    def save(self, job_id: str, request: bytes, upload: bytes | None) -> None:
        for key, content in zip(_keys(job_id), (request, upload), strict=True):
            if content is not None:
                with self.files.create(key) as file:
                    file.write(content)

    def load(self, job_id: str) -> tuple[bytes, Path | None]:
        request, upload = _keys(job_id)
        content = self.files.path(upload) if self.files.exists(upload) else None
        return self.files.read(request), content

    def delete(self, job_id: str) -> None:
        for key in _keys(job_id):
            self.files.delete(key)


def _keys(job_id: str) -> tuple[str, str]:
    return f"{job_id}.json", f"{job_id}.upload"


def job_error(error: BunruiError) -> JobError:
    if isinstance(error, InputError):
        findings = [Finding(**finding) for finding in error.findings]
        return JobError(code=error.code, detail=error.detail, errors=findings, cause="input")
    if isinstance(error, StorageError):
        return JobError(code=error.code, detail=error.detail, cause="storage")
    return JobError(code=error.code, detail=error.detail, cause="server")
