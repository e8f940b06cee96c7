"""Fills the disk cache of compiled loops from another process, at the lowest priority.

That process may outlive a short command, or a script that only fits once would never get them all.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bunrui.numerics.compiling import is_known_complete

_log = logging.getLogger("bunrui")
_lock_file: Path | None = None
_child: subprocess.Popen[bytes] | None = None


def start() -> None:
    """Unless the cache is complete, cannot be written, or is being filled. Once a process."""
    global _child, _lock_file
    if _lock_file is not None or is_known_complete():
        return
    from bunrui.numerics.compiled import disk_cache

    _lock_file = disk_cache.DIRECTORY / "filling.lock"
    if disk_cache.is_complete() or is_running() or not disk_cache.has_room():
        return
    variables = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": "1"}
    with suppress(OSError):  # each loop is then compiled where it is first needed
        _child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, _lock_file],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _log.info("Compiling the loops in the background, once after an install or an upgrade")
        threading.Thread(target=_tell_of_end, args=(_child,), daemon=True).start()


def _tell_of_end(child: subprocess.Popen[bytes]) -> None:
    if status := child.wait():
        _log.warning("The background compiler ended with status %d; run `bunrui compile`.", status)
    else:
        _log.info("The background compiler has finished")


def is_running() -> bool:
    """Whether missing loops are on their way. Never before `start`."""
    if _child is not None and _child.poll() is None:
        return True
    try:
        if _lock_file is not None:
            with FileLock(_lock_file, blocking=False):
                pass
    except OSError as error:
        return isinstance(error, Timeout)
    return False


def _fill(lock_file: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # a training process hands on its deafness
        signal.signal(number, signal.SIG_DFL)
    if hasattr(os, "nice"):
        os.nice(19)
    with suppress(Timeout), FileLock(lock_file, timeout=1):
        from bunrui.fitting.warm_up import load_compiled_code

        load_compiled_code()


if __name__ == "__main__":
    _fill(sys.argv[1])
