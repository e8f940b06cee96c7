"""Files under keys that the server made up, each written whole or not at all."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bunrui.errors import StorageError


class MissingFileError(StorageError):
    code = "file_missing"

    def __init__(self, key: str) -> None:
        super().__init__(f"The stored file {key} is missing; restore it from a backup.")


class FileStore(ABC):
    @abstractmethod
    def create(self, key: str) -> AbstractContextManager[BinaryIO]: ...

    @abstractmethod
    def content(self, key: str) -> bytes | Path:
        """A path where there is one, so that a large file need not be held in memory."""

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def delete(self, key: str) -> None:
        """Never fails: nothing refers to the file any more, and a later sweep will find it."""

    @abstractmethod
    def written_at(self) -> dict[str, float]:
        """Every key, with its Unix time."""

    @abstractmethod
    def check(self) -> None:
        """Raises if the store plainly cannot be used."""

    def write(self, key: str, content: bytes) -> None:
        with self.create(key) as file:
            file.write(content)

    def read(self, key: str) -> bytes:
        content = self.content(key)
        try:
            return content if isinstance(content, bytes) else content.read_bytes()
        except FileNotFoundError:
            raise MissingFileError(key) from None
        except OSError as error:
            raise StorageError(f"A stored file cannot be read: {error.strerror}.") from error


class Directory(FileStore):
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def create(self, key: str) -> Iterator[BinaryIO]:
        partial = self.path / f"{key}.{os.urandom(4).hex()}.partial"
        try:
            with partial.open("w+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path / key)
            sync_directory(self.path)
        except OSError as error:
            raise StorageError(
                f"The data directory cannot be written: {error.strerror}.", code="write_failed"
            ) from error
        finally:
            with suppress(OSError):
                partial.unlink()

    def content(self, key: str) -> Path:
        if not self.exists(key):
            raise MissingFileError(key)
        return self.path / key

    def exists(self, key: str) -> bool:
        return (self.path / key).exists()

    def delete(self, key: str) -> None:
        with suppress(OSError):
            (self.path / key).unlink()

    def written_at(self) -> dict[str, float]:
        times = {}
        for path in self.path.glob("*"):
            with suppress(FileNotFoundError):
                times[path.name] = path.stat().st_mtime
        return times

    def check(self) -> None:
        if not os.access(self.path, os.W_OK):
            raise StorageError("The data directory cannot be written.", code="write_failed")


def sync_directory(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
