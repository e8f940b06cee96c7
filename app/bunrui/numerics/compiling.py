"""What the rest of Bunrui sees of the compiler, without loading it."""

import hashlib
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.metadata import version
from pathlib import Path

_LOOPS = Path(__file__).with_name("compiled")
_refuses = ContextVar("refuses", default=False)
_tell: ContextVar[Callable[[bool], None]] = ContextVar("tell", default=lambda _: None)
_clock: tuple[float, float | None] = 0.0, None
"""The seconds of the compilations that have ended, and when the present one began."""


class NotCompiledError(Exception):
    """`compile` makes good what was missing."""

    def __init__(self, loop: str, compile: Callable[[], object]) -> None:
        super().__init__(loop)
        self.compile = compile


@contextmanager
def compiled_only() -> Iterator[None]:
    """A loop that is neither in memory nor in the disk cache raises NotCompiledError."""
    token = _refuses.set(True)
    try:
        yield
    finally:
        _refuses.reset(token)


@contextmanager
def telling(tell: Callable[[bool], None]) -> Iterator[None]:
    """`tell` gets True as each compilation begins, and False as it ends."""
    token = _tell.set(tell)
    try:
        yield
    finally:
        _tell.reset(token)


@contextmanager
def compilation(loop: str, compile: Callable[[], object]) -> Iterator[None]:
    """Around each one. Numba runs one at a time."""
    global _clock
    if _refuses.get():
        raise NotCompiledError(loop, compile)
    _tell.get()(True)
    _clock = _clock[0], time.monotonic()
    try:
        yield
    finally:
        _clock = seconds_compiling(), None
        _tell.get()(False)


def seconds_compiling() -> float:
    """All that this process has spent on it."""
    ended, began = _clock
    return ended if began is None else ended + time.monotonic() - began


@cache
def stamp_name() -> str:
    """Of the empty file that marks a cache as complete. It changes with all that voids one."""
    processor = platform.machine()
    with suppress(OSError):
        about = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        processor += str(re.findall(r"^(?:model|flags|Features|CPU part)\s*:.*", about, re.M))
    digest = hashlib.sha256(f"{_LOOPS} {sys.version} {version('numba')} {processor}".encode())
    for source in sorted(_LOOPS.glob("*.py")):
        digest.update(source.read_bytes())
    return f"complete.{digest.hexdigest()[:16]}.nbs"


def is_known_complete() -> bool:
    """A glance at the usual place. `compiled.is_complete` is sure, but imports Numba."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return any(map(os.path.exists, Path(chosen).glob(f"*/{stamp_name()}")))
    return os.path.exists(_LOOPS / "__pycache__" / stamp_name())  # noqa: PTH110  (never raises)
