"""The time and memory of an action, in this process, a server and a command together."""

import ctypes
import gc
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.measure import Sample, peak_megabytes

_REPEAT_FOR, _MOST_RUNS = 1.0, 5
_NOTE_PEAK = (
    "import atexit; "
    "atexit.register(lambda: open({!r}, 'w').write(open('/proc/self/status').read()))\n"
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Meter:
    def __init__(self, directory, by_processor):
        """`by_processor` counts processor time, which a busy machine disturbs less."""
        self.by_processor, self.status = by_processor, directory / "status"

    def python(self, code, *arguments):
        """Runs it in a new interpreter, all of whose memory counts."""
        command = [sys.executable, "-c", _NOTE_PEAK.format(str(self.status)) + code]
        ended = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr

    def cost(self, action, repeats=True):
        """The least time, and the first run's memory, which later runs would find free."""
        self.status.unlink(missing_ok=True)
        gc.collect(1)
        ctypes.CDLL(None).malloc_trim(0)
        pids = [os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))]
        before = _each(_forget_peak, pids)
        times = Sample([self._seconds(action, pids)])
        added = sum(peak - before[pid] for pid, peak in _each(_peak, before).items())
        added += peak_megabytes(self.status) if self.status.exists() else 0
        while repeats and sum(times) < _REPEAT_FOR and len(times) < _MOST_RUNS:
            times.append(self._seconds(action, pids))
        return Cost(min(times), max(added, 0.0))

    def _seconds(self, action, pids):
        if not self.by_processor:
            started = time.perf_counter()
            action()
            return time.perf_counter() - started
        before, of_commands = _each(_processor_seconds, pids), _of_ended_commands()
        action()
        used = sum(now - before[pid] for pid, now in _each(_processor_seconds, before).items())
        return used + _of_ended_commands() - of_commands


def _each(read, pids):
    found = {}
    for pid in pids:
        with suppress(OSError, IndexError):  # it has ended
            found[pid] = read(pid)
    return found


def _peak(pid):
    return peak_megabytes(Path(f"/proc/{pid}/status"))


def _forget_peak(pid):
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return _peak(pid)


def _processor_seconds(pid):
    """Linux's clock_getcpuclockid, since psutil counts in steps of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)


def _of_ended_commands():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
