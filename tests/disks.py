"""A small file system of a test's own, which really fills."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import pytest


class SmallDisk:
    def __init__(self, path):
        self.path, self._filler = path, path / "filler"

    def fill(self, leaving=0):
        with suppress(OSError), self._filler.open("ab", buffering=0) as filler:
            while (room := shutil.disk_usage(self.path).free - leaving) > 0:
                filler.write(bytes(min(room, 2**22)))

    def make_room(self):
        self._filler.unlink(missing_ok=True)


@contextmanager
def small_disk(path, megabytes):
    path.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", os.fspath(path)]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here; that needs root")
    try:
        yield SmallDisk(path)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
