"""Numba's disk cache, made safe for several writers and for a disk that refuses them."""

import logging
import os
import tempfile
from contextlib import suppress
from typing import Any

from filelock import FileLock
from numba.core.caching import CacheImpl, FunctionCache, InTreeCacheLocator

from bunrui.numerics.compiled.cache_directory import cache_directory
from bunrui.numerics.compiling import stamp_name

DIRECTORY = cache_directory()
_ROOM_FOR_ALL = 8 << 20
_log = logging.getLogger("bunrui")


def is_ours(function: Any) -> bool:
    return str(function.__module__).startswith(f"{__package__}.")


class _Locator(InTreeCacheLocator):  # type: ignore[misc]
    """Numba's own refuse to define a function if they find nowhere to write."""

    def get_cache_path(self) -> str:
        return str(DIRECTORY)

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Any:
        return cls(py_func, py_file) if is_ours(py_func) else None


def use_for_our_loops() -> None:
    CacheImpl._locator_classes.insert(0, _Locator)


class CarefulCache(FunctionCache):  # type: ignore[misc]
    """Numba names a data file in its index before it writes that file, and takes no lock.

    So two writers could take one name, and a failed write could leave a name on outdated code.
    """

    has_failed = False

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            with FileLock(DIRECTORY / "saving.lock", timeout=10):
                named = set(self._cache_file._load_index().values())
                for file in DIRECTORY.glob(f"{self._impl.filename_base}.*.nbc"):
                    if file.name not in named:
                        file.unlink()
                super().save_overload(sig, data)
        except OSError as error:
            if not CarefulCache.has_failed:
                _log.warning(
                    "Compiled loops cannot be kept in %s (%s), so each process compiles its own. "
                    "Make room there, or set NUMBA_CACHE_DIR.",
                    DIRECTORY,
                    error.strerror or "it is locked",
                )
            CarefulCache.has_failed = True


def has_room() -> bool:
    try:
        with tempfile.TemporaryFile(dir=DIRECTORY) as probe:
            probe.write(bytes(_ROOM_FOR_ALL))
    except OSError:
        return False
    return True


def is_complete() -> bool:
    return os.path.exists(DIRECTORY / stamp_name())  # noqa: PTH110  (never raises)


def mark_complete() -> None:
    """Unless this process has compiled something that it could not keep."""
    if not CarefulCache.has_failed:
        with suppress(OSError):
            (DIRECTORY / stamp_name()).touch()
