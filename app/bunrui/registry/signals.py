"""A few words in a file, through which the processes of one host nudge each other.

The file is not mapped: on a full disk, or once it was cut short, touching it would be a SIGBUS.
"""

import ctypes
import fcntl
import os
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path

_WORD = 8
_NEVER = bytes(_WORD)
_SECONDS_BETWEEN_BEATS = 0.02
# Unlike os.pread, this keeps the interpreter's lock, which a request could wait long to get back.
_pread = ctypes.PyDLL(None).pread


class Signal:
    """Changes whenever it is raised. If the disk refuses that, it changes in this process alone."""

    def __init__(self, descriptor: int, slot: int) -> None:
        self._descriptor, self._offset = os.dup(descriptor), slot * _WORD
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        self._word, self._unwritten = ctypes.create_string_buffer(_WORD), b""
        self._place = ctypes.c_size_t(_WORD), ctypes.c_int64(self._offset)

    def read(self) -> bytes:
        is_there = _pread(self._descriptor, self._word, *self._place) == _WORD
        return (self._word.raw if is_there else _NEVER) + self._unwritten

    def bump(self) -> None:
        # Two writers adding 1 at once could store the same count; random words need no lock.
        self._write(os.urandom(_WORD))

    def _write(self, word: bytes) -> None:
        try:
            os.pwrite(self._descriptor, word, self._offset)
            self._unwritten = b""
        except OSError:
            self._unwritten = word


class News(Signal):
    """A signal that a process can raise without making its own readers wait."""

    def __init__(self, descriptor: int, slot: int) -> None:
        super().__init__(descriptor, slot)
        self.announce: Callable[[], object] = self.bump
        """What a writer calls once it has committed."""
        self._raising = threading.Lock()

    def bump(self) -> None:
        self.swap()

    def swap(self) -> tuple[bytes, bytes]:
        """Raises it. Gives what it was just before, and what it became."""
        with self._raising:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            try:
                before = self.read()
                super().bump()
                return before, self.read()
            finally:
                fcntl.flock(self._descriptor, fcntl.LOCK_UN)


class Pulse(Signal):
    """The time of its last beat."""

    def beat(self) -> None:
        if self.age() > _SECONDS_BETWEEN_BEATS:
            self._write(time.time_ns().to_bytes(_WORD))

    def stop(self) -> None:
        self._write(_NEVER)

    def age(self) -> float:
        words = self.read()
        last = max(int.from_bytes(words[:_WORD]), int.from_bytes(words[_WORD:]))
        return abs(time.time_ns() - last) / 1e9


class Signals:
    def __init__(self, path: Path) -> None:
        file = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            self.models, self.jobs, self.pool = News(file, 0), Signal(file, 1), Pulse(file, 2)
            self.answers, self.trainer_died = Pulse(file, 3), Pulse(file, 4)
        finally:
            os.close(file)
