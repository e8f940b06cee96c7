"""The room on the data directory's disk, and a reserve of it that only deletions may use.

SQLite journals a deletion before it makes it, so without a reserve a full disk would stay full.
"""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bunrui.errors import writing_in

RESERVE_BYTES = 16 * 2**20
_LEAST_ROOM = _PIECE = 2**20


class Disk:
    def __init__(self, directory: Path, needs_reserve: bool) -> None:
        self.directory, self.needs_reserve = directory, needs_reserve
        self._reserve = directory / "reserve"

    def free_bytes(self) -> int:
        with writing_in("data directory"):
            return shutil.disk_usage(self.directory).free

    def is_full(self) -> bool:
        return self.free_bytes() < _LEAST_ROOM or self._refuses_a_byte()

    def _refuses_a_byte(self) -> bool:
        """A quota, or a lack of inodes, does not show in the free bytes."""
        try:
            with tempfile.TemporaryFile(buffering=0, dir=self.directory) as probe:
                probe.write(b"?")
        except OSError as error:
            return error.errno in (errno.ENOSPC, errno.EDQUOT)
        return False

    def keep_reserve(self) -> None:
        """A server makes the reserve. A backup, which has none, needs none."""
        if self.needs_reserve and not self._reserve.exists():
            with writing_in("data directory"):
                self._reserve.touch()
        self.repay_reserve()

    def repay_reserve(self) -> None:
        """Comes before any other write, and raises if the disk has no room for it."""
        with writing_in("data directory"), suppress(FileNotFoundError):
            if self._reserve.stat().st_size < RESERVE_BYTES:
                with self._locked() as reserve:
                    _fill(reserve)

    @contextmanager
    def lending_reserve(self) -> Iterator[bool]:
        """Frees the reserve if room is short, says if it did, and then takes back all it can."""
        is_short = self.free_bytes() < RESERVE_BYTES or self._refuses_a_byte()
        if not (is_short and self._reserve.exists()):
            yield False
            return
        with writing_in("data directory"), self._locked() as reserve:
            os.ftruncate(reserve, 0)
            try:
                yield True
            finally:
                with suppress(OSError):
                    _fill(reserve)

    @contextmanager
    def _locked(self) -> Iterator[int]:
        reserve = os.open(self._reserve, os.O_WRONLY | os.O_APPEND)
        try:
            fcntl.flock(reserve, fcntl.LOCK_EX)
            yield reserve
        finally:
            os.close(reserve)


def _fill(reserve: int) -> None:
    """With random bytes, as a file system that compresses would keep no room for zeros."""
    piece = os.urandom(_PIECE)
    while (lacking := RESERVE_BYTES - os.fstat(reserve).st_size) > 0:
        os.write(reserve, piece[:lacking])
