"""A directory of files under keys that the server made up, each written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bunrui.errors import StorageError

_PARTIAL = ".partial"


class FileStore:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        directory.mkdir(exist_ok=True, mode=0o700)

    @contextmanager
    def create(self, key: str) -> Iterator[BinaryIO]:
        partial = self.directory / (key + _PARTIAL)
        try:
            with partial.open("w+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.directory / key)
            self._sync_directory()
        except OSError as error:
            raise StorageError(
                f"The data directory cannot be written: {error.strerror}.", code="write_failed"
            ) from error
        finally:
            with suppress(OSError):
                partial.unlink()

    def read(self, key: str) -> bytes:
        try:
            return (self.directory / key).read_bytes()
        except OSError as error:
            raise StorageError(f"A stored file cannot be read: {error.strerror}.") from error

    def path(self, key: str) -> Path:
        return self.directory / key

    def exists(self, key: str) -> bool:
        return (self.directory / key).exists()

    def delete(self, key: str) -> None:
        for name in (key, key + _PARTIAL):
            with suppress(OSError):  # nothing refers to it any more
                (self.directory / name).unlink()

    def is_writable(self) -> bool:
        return os.access(self.directory, os.W_OK)

    def _sync_directory(self) -> None:
        if os.name == "posix":
            descriptor = os.open(self.directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
