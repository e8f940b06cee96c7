"""Finds the compiled loops a place that can be written to."""

import atexit
import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from numba.core import config
from numba.core.caching import UserProvidedCacheLocator
from numba.misc.appdirs import AppDirs

_SUBFOLDER = UserProvidedCacheLocator.get_suitable_cache_subpath(__file__)


def cache_directory() -> Path:
    """Under a read-only root, a copy of what was compiled ahead of time, if one can be made."""
    places = [Path(config.CACHE_DIR, _SUBFOLDER)] if config.CACHE_DIR else []
    places.append(Path(__file__).with_name("__pycache__"))
    compiled: list[Path] = []
    for place in places:  # in Numba's own order
        if _is_writable(place):
            return place
        if compiled := _cache_files(place):
            break
    try:
        return _elsewhere(compiled)
    except OSError:  # every disk is full, and what is cached can still be read
        return place


def _elsewhere(compiled: list[Path]) -> Path:
    home = Path(AppDirs(appname="numba", appauthor=False).user_cache_dir)
    has_home = home.is_absolute() and _is_writable(home)
    if has_home and not compiled and _is_writable(home / _SUBFOLDER):
        return home / _SUBFOLDER
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in compiled)).hexdigest()
    directory = (home if has_home else _private_temporary_directory()) / f"bunrui-{digest[:16]}"
    _copy_once(compiled, directory / _SUBFOLDER)
    os.environ["NUMBA_CACHE_DIR"] = str(directory)
    config.reload_config()
    return directory / _SUBFOLDER


def _is_writable(directory: Path) -> bool:
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        return False
    return True


def _cache_files(directory: Path) -> list[Path]:
    with suppress(OSError):
        files = sorted(directory.glob("*.nb[ics]"))
        if all(os.access(file, os.R_OK) for file in files):
            return files
    return []


def _private_temporary_directory() -> Path:
    """The cache holds code, so a directory that another user could have filled will not do."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    directory = Path(tempfile.gettempdir(), f"bunrui-{user}")
    with suppress(OSError):
        directory.mkdir(mode=0o700, exist_ok=True)
        found = directory.lstat()
        if found.st_uid == user and not found.st_mode & 0o022 and not directory.is_symlink():
            return directory
    fresh = tempfile.mkdtemp(prefix="bunrui-")
    atexit.register(shutil.rmtree, fresh, ignore_errors=True)
    return Path(fresh)


def _copy_once(files: list[Path], target: Path) -> None:
    """All or nothing, since several processes start at once and an index names its data."""
    if target.exists():
        return
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        for file in files:
            shutil.copyfile(file, draft / file.name)
        with suppress(OSError):  # another process was first
            draft.rename(target)
