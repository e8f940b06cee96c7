"""A few memory-mapped words through which the processes of one host nudge each other."""

import mmap
import os
import time
from pathlib import Path

_WORD = 8


class Signal:
    """Changes whenever it is raised. Reading it costs no system call."""

    def __init__(self, memory: mmap.mmap, slot: int) -> None:
        self._memory, self._span = memory, slice(slot * _WORD, (slot + 1) * _WORD)

    def read(self) -> bytes:
        return self._memory[self._span]

    def bump(self) -> None:
        # Two writers adding 1 at once could store the same count; random words need no lock.
        self._memory[self._span] = os.urandom(_WORD)


class Pulse(Signal):
    """The time of its last beat."""

    def beat(self) -> None:
        self._memory[self._span] = time.time_ns().to_bytes(_WORD)

    def stop(self) -> None:
        self._memory[self._span] = bytes(_WORD)

    def age(self) -> float:
        return abs(time.time_ns() - int.from_bytes(self.read())) / 1e9


class Signals:
    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            if file.tell() < mmap.PAGESIZE:
                file.write(bytes(mmap.PAGESIZE))  # real blocks: a hole could fault on a full disk
                file.flush()
            memory = mmap.mmap(file.fileno(), mmap.PAGESIZE)
        self.models, self.jobs, self.pool = Signal(memory, 0), Signal(memory, 1), Pulse(memory, 2)
        self.answers = Pulse(memory, 3)
