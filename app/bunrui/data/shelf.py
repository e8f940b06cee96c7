"""Columns that wait in a temporary file, so that a large table is never all in memory."""

import io
import os
import tempfile
import threading
import weakref
from bisect import bisect_right
from copy import copy
from typing import IO, Any

import numpy as np

from bunrui.errors import writing_in
from bunrui.numerics.arrays import Array, batches

_RUN_ROWS = 1 << 15


class Nameless:
    """A file that has no path, so that a killed process leaves nothing. It outlives its handle."""

    def __init__(self, file: IO[bytes]) -> None:
        file.flush()
        self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor)

    def open(self, _mode: str = "rb") -> io.BufferedReader:
        """Each reader has a position of its own."""
        return io.BufferedReader(_Reader(self))


class _Reader(io.RawIOBase):
    def __init__(self, file: Nameless) -> None:
        self.file, self.position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.position += (size := os.preadv(self.file.descriptor, [buffer], self.position))
        return size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self.position, os.fstat(self.file.descriptor).st_size)[whence]
        if position < 0:
            raise OSError("The position is before the file's start.")
        self.position = position
        return position


class Shelf:
    def __init__(self) -> None:
        with writing_in("temporary directory"), tempfile.TemporaryFile() as file:
            self._file, self._size = Nameless(file), 0
        self._putting = threading.Lock()

    def put(self, content: Any) -> tuple[int, int]:
        """Gives the bytes' start and size."""
        size = len(rest := memoryview(content).cast("B"))
        with self._putting:
            self._size = end = self._size + size
        with writing_in("temporary directory"):
            while rest:
                rest = rest[os.pwrite(self._file.descriptor, rest, end - len(rest)) :]
        return end - size, size

    def get(self, start: int, size: int) -> bytes:
        return os.pread(self._file.descriptor, size, start)

    def holding(self, values: Any) -> "Shelved":
        column = Shelved(self)
        for run in batches(len(values), 1, _RUN_ROWS):
            column.append(values[run])
        return column


class Shelved:
    """A NumPy vector or an Arrow column, of which only the rows asked for are loaded."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf, self.size = shelf, 0
        self._dtype: np.dtype[Any] | None = None
        self._firsts: list[int] = []
        self._places: list[tuple[int, int]] = []

    def append(self, values: Any) -> None:
        if not len(values):
            return
        if isinstance(values, np.ndarray):
            self._dtype, content = values.dtype, np.ascontiguousarray(values)
        else:
            content = _packed(values)
        self._places.append(self.shelf.put(content))
        self._firsts.append(self.size)
        self.size += len(values)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: slice) -> Any:
        start, stop, _ = rows.indices(self.size)
        first = bisect_right(self._firsts, start) - 1
        runs = range(first, max(bisect_right(self._firsts, stop - 1), first + 1))
        parts = [self._part(run, max(start - self._firsts[run], 0), stop) for run in runs]
        if self._dtype is not None:
            return np.concatenate(parts)
        import pyarrow as pa

        return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)

    def _part(self, run: int, skipped: int, stop: int) -> Any:
        (start, size), kept = self._places[run], stop - self._firsts[run]
        if self._dtype is None:
            return _unpacked(self.shelf.get(start, size))[skipped:kept]
        head, end = skipped * self._dtype.itemsize, min(kept * self._dtype.itemsize, size)
        return np.frombuffer(self.shelf.get(start + head, end - head), self._dtype)

    def take(self, rows: Array) -> Any:
        """`rows` are in order."""
        return self[rows[0] : rows[-1] + 1].take(rows - rows[0])


def whole(values: Any) -> Any:
    return values[:] if isinstance(values, Shelved) else values


def only(values: Any, rows: slice | Array) -> Any:
    """The first rows or any chosen ones, which stay on the shelf if they were there."""
    if not isinstance(values, Shelved):
        return values[rows] if isinstance(rows, slice) else values.take(rows)
    if not isinstance(rows, slice):
        return values.shelf.holding(values[:].take(rows))
    (first := copy(values)).size = rows.stop
    return first


def _packed(values: Any) -> Any:
    import pyarrow as pa

    table, file = pa.table([values], ["values"]), pa.BufferOutputStream()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def _unpacked(content: bytes) -> Any:
    import pyarrow as pa

    return pa.ipc.open_stream(content).read_all().column(0)
