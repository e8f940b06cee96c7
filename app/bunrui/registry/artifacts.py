"""Fitted models on disk: plain dicts of arrays, saved with joblib and checked before loading."""

import hashlib
import io
import uuid
from typing import Any, NamedTuple

import joblib

from bunrui.errors import StorageError
from bunrui.registry.files import FileStore

FORMAT = 2


class Artifact(NamedTuple):
    key: str
    sha256: str


class ArtifactStore:
    def __init__(self, files: FileStore) -> None:
        self.files = files

    def save(self, state: dict[str, Any], job_id: str = "") -> Artifact:
        """The job's id keeps a sweep off the file until the job ends."""
        key = f"{job_id}{uuid.uuid4().hex}.joblib"
        with self.files.create(key) as file:
            joblib.dump({"format": FORMAT, **state}, file)
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        return Artifact(key, digest)

    def load(self, artifact: Artifact) -> dict[str, Any]:
        content = self.files.read(artifact.key)
        if hashlib.sha256(content).hexdigest() != artifact.sha256:
            raise StorageError(
                f"The stored model {artifact.key} is damaged: its checksum differs; "
                "restore it from a backup, or train again.",
                code="artifact_damaged",
            )
        state = joblib.load(io.BytesIO(content))
        if state["format"] > FORMAT:
            raise StorageError(
                f"The stored model has format {state['format']}, and this release reads up to "
                f"{FORMAT}; upgrade Bunrui.",
                code="newer_format",
            )
        return state
