"""Files under keys that the server made up, each written whole or not at all."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bunrui.errors import StorageError, writing_in


class MissingFileError(StorageError):
    code = "file_missing"

    def __init__(self, key: str) -> None:
        super().__init__(f"The stored file {key} is missing; restore it from a backup.")


class Draft(NamedTuple):
    """A file on its way into a store. It is gone at the end of its context, unless it was kept."""

    file: BinaryIO
    keep: Callable[[str], None]
    """Stores it under a key."""

    @property
    def size(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def sha256(self) -> bytes:
        self.file.seek(0)
        return hashlib.file_digest(self.file, "sha256").digest()  # type: ignore[call-overload]


class FileStore(ABC):
    @abstractmethod
    def draft(self) -> AbstractContextManager[Draft]: ...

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
        with self.draft() as draft:
            draft.file.write(content)
            draft.keep(key)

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
    def draft(self) -> Iterator[Draft]:
        partial = self.path / f"{os.urandom(16).hex()}.partial"

        def keep(key: str) -> None:
            with file:
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path / key)
            sync_directory(self.path)

        try:
            with writing_in("data directory"), partial.open("w+b") as file:
                yield Draft(file, keep)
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
