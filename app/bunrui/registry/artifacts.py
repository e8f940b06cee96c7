"""Fitted models on disk: plain dicts of arrays, saved with joblib and checked before loading."""

import hashlib
import io
import uuid
from typing import Any, NamedTuple

import joblib

from bunrui.errors import StorageError
from bunrui.registry.files import FileStore


class Artifact(NamedTuple):
    key: str
    sha256: str


class ArtifactStore:
    def __init__(self, files: FileStore) -> None:
        self.files = files

    def save(self, state: dict[str, Any], job_id: str = "") -> Artifact:
        """The job's id keeps a sweep off the file until the job ends."""
        key = f"{job_id}{uuid.uuid4().hex}.joblib"
        with self.files.draft() as draft:
            joblib.dump(state, draft.file)
            artifact = Artifact(key, draft.sha256().hex())
            draft.keep(key)
        return artifact

    def load(self, artifact: Artifact) -> dict[str, Any]:
        content = self.files.read(artifact.key)
        _require_checksum(artifact, hashlib.sha256(content).hexdigest())
        return joblib.load(io.BytesIO(content))

    def verify(self, artifact: Artifact) -> None:
        """Raises what `load` would for a missing or damaged file, without holding it in memory."""
        _require_checksum(artifact, self.files.sha256(artifact.key))


def _require_checksum(artifact: Artifact, found: str) -> None:
    if found != artifact.sha256:
        raise StorageError(
            f"The stored model {artifact.key} is damaged: its checksum differs; "
            "restore it from a backup, or train again.",
            code="artifact_damaged",
        )
