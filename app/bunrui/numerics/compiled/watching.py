"""Sees each compilation of one of our loops. Other users of Numba are left alone."""

import logging
from contextlib import ExitStack
from functools import partial
from typing import Any

from numba.core import event

from bunrui.numerics.compiled.disk_cache import CarefulCache, is_ours, use_for_our_loops
from bunrui.numerics.compiling import compilation

_log = logging.getLogger("bunrui")


class _Watcher(event.Listener):  # type: ignore[misc]
    """Numba calls it after the disk cache has missed, and while it holds its compiler's lock."""

    def __init__(self) -> None:
        self._outermost: Any = None
        self._ending, self._has_explained = ExitStack(), False

    def on_start(self, event: Any) -> None:
        loop = event.data["dispatcher"]
        if not is_ours(loop.py_func):
            return
        if loop.stats.cache_path:
            loop._cache = CarefulCache(loop.py_func)
        if self._outermost is None:
            name = f"{loop.py_func.__module__.rpartition('.')[2]}.{loop.py_func.__name__}"
            self._ending.enter_context(compilation(name, partial(loop.compile, event.data["args"])))
            self._outermost = event.data
            self._explain(name)

    def on_end(self, event: Any) -> None:
        if event.data is self._outermost:
            self._outermost = None
            self._ending.close()

    def _explain(self, name: str) -> None:
        """The first is a warning, which Python shows even where no logging is set up."""
        _log.log(
            logging.INFO if self._has_explained else logging.WARNING,
            "Compiling the loop %s, which is not in the cache yet. That is needed once after an "
            "install or an upgrade.",
            name,
        )
        self._has_explained = True


def watch_compilations() -> None:
    use_for_our_loops()
    event.register("numba:compile", _Watcher())
