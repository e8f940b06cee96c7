"""Files under keys that the server made up, each written whole or not at all."""

import hashlib
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bunrui.errors import StorageError, WriteError, writing_in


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
    seconds_between_looks = 15.0
    """For whoever watches its `stamps`."""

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

    @contextmanager
    def awaiting_row(self, key: str) -> Iterator[None]:
        """Around the commit that will refer to a file. If a full disk refuses it, the file goes."""
        try:
            yield
        except WriteError:
            self.delete(key)
            raise

    def read(self, key: str) -> bytes:
        with _reading(key):
            content = self.content(key)
            return content if isinstance(content, bytes) else content.read_bytes()

    def sha256(self, key: str) -> str:
        with _reading(key):
            content = self.content(key)
            with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()

    def stamps(self, keys: Collection[str]) -> Mapping[str, Hashable]:
        """For each of the keys that has a file, something that changes whenever the file does."""
        return self.written_at()


@contextmanager
def _reading(key: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise MissingFileError(key) from None
    except OSError as error:
        raise StorageError(f"A stored file cannot be read: {error.strerror}.") from error


class Directory(FileStore):
    seconds_between_looks = 1.0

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

    def stamps(self, keys: Collection[str]) -> Mapping[str, Hashable]:
        stamps = {}
        for key in keys:
            with suppress(OSError):
                found = (self.path / key).stat()
                stamps[key] = found.st_ino, found.st_size, found.st_ctime_ns
        return stamps

    def check(self) -> None:
        if not os.access(self.path, os.W_OK):
            raise WriteError("The data directory cannot be written.")


def sync_directory(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
