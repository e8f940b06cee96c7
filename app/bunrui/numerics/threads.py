"""Spreads independent pieces of work over the cores.

BLAS's own threads meet at a spinning barrier after every product. On small tiles that gains
nothing, and on a busy machine it is fifty times slower than one thread. So the tiles themselves
are shared out, and BLAS gets threads only for long factorisations.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_LONG_FACTORISATION = 800
_share = ContextVar("share", default=0)
"""Inside a `spread`, the cores for each of its items."""
_threads: int | None = None


def use_threads(number: int | None) -> None:
    """Set this process's share of the cores. None restores the default: all that it may use."""
    global _threads
    _threads = number


@cache
def _cores() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")  # as joblib sets it for its own workers
    return int(asked) if asked.isdecimal() and int(asked) else joblib.cpu_count()


def thread_count() -> int:
    return 1 if _share.get() else _threads or _cores()


def library_threads() -> int:
    """For a library with threads of its own, which may have the cores that a `spread` leaves."""
    return _share.get() or thread_count()


@cache
def _pool(process: int, helpers: int) -> ThreadPoolExecutor:
    """Keyed by process, because a fork inherits a pool without its threads."""
    return ThreadPoolExecutor(helpers, "spread")


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (the controller only finds libraries that are loaded)

    return ThreadpoolController().select(user_api="blas")


class _OneBlasThread:
    """Counts its users, because the limit belongs to the whole process."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._limit = _blas().limit(limits=1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


def factorising(order: int) -> AbstractContextManager[Any]:
    """Lets BLAS use the cores for a matrix large enough to repay it."""
    threads = thread_count()
    worthwhile = threads > 1 and order > _LONG_FACTORISATION
    return _blas().limit(limits=threads) if worthwhile else nullcontext()


def spread(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, in order. Inside `work`, a further `spread` stays on its thread."""
    pending, threads = list(items), thread_count()
    if threads == 1 or len(pending) < 2:
        return [work(item) for item in pending]
    queue = enumerate(pending)  # taking its next item is atomic
    results: list[Any] = [None] * len(pending)

    def drain() -> None:
        _share.set(max(threads // len(pending), 1))
        try:
            for at, item in queue:
                results[at] = work(item)
        finally:
            for _ in queue:  # after a failure, leave the others nothing to start
                pass

    pool = _pool(os.getpid(), threads - 1)
    with one_blas_thread:
        # The copied context carries NumPy's error state to the helpers.
        helpers = [pool.submit(copy_context().run, drain) for _ in pending[1:threads]]
        try:
            copy_context().run(drain)
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return results
