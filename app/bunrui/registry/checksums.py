"""Stored files that are only handed over if they are still what was written."""

import hashlib
import logging
from pathlib import Path

from bunrui.errors import StorageError
from bunrui.registry.files import FileStore, MissingFileError

_log = logging.getLogger("bunrui")


def verified(
    files: FileStore, key: str, sha256: str | None, *, what: str, remedy: str, code: str
) -> bytes | Path:
    """`what` is logged, so it names nothing that a user wrote."""
    content = files.content(key)
    if sha256 is not None and _sha256(key, content) != sha256:
        detail = f"{what} is damaged: the checksum of its file {key} differs; {remedy}."
        _log.error(detail, extra={"fields": {"code": code}})
        raise StorageError(detail, code=code)
    return content


def _sha256(key: str, content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    try:
        with content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        raise MissingFileError(key) from None
    except OSError as error:
        raise StorageError(f"The stored file {key} cannot be read: {error.strerror}.") from error


def in_memory(content: bytes | Path) -> bytes:
    return content if isinstance(content, bytes) else content.read_bytes()
