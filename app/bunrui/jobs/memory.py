"""How much memory this process and its children may hold before the kernel kills one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_LIMITS = {
    "memory.max": r"^(\d+)$",  # cgroup v2, which writes "max" for none
    "memory.limit_in_bytes": r"^(\d+)$",
    "memory.stat": r"^hierarchical_memory_limit (\d+)$",  # v1 also tells of groups out of sight
}


def memory_limit(process: Path = Path("/proc/self")) -> int:
    """In bytes: the least of the machine's memory and the limits of the enclosing cgroups."""
    limits = [psutil.virtual_memory().total]
    for group in _enclosing_groups(process):
        for name, pattern in _LIMITS.items():
            with suppress(OSError):
                limits += map(int, re.findall(pattern, (group / name).read_text(), re.MULTILINE))
    return min(limits)


def _enclosing_groups(process: Path) -> Iterator[Path]:
    try:
        groups, mounts = (
            (process / name).read_text(errors="surrogateescape").splitlines()
            for name in ("cgroup", "mountinfo")
        )
    except OSError:  # not Linux
        return
    # Version 2 has one hierarchy, listed with no controller.
    own = {
        controller: Path(path)
        for _, controllers, path in (line.split(":", 2) for line in groups)
        for controller in controllers.split(",")
    }
    for line in mounts:
        place, _, system = line.partition(" - ")
        kind, *_, options = system.split(" ")
        has_memory = kind == "cgroup" and "memory" in options.split(",")
        group = own.get("") if kind == "cgroup2" else own.get("memory") if has_memory else None
        # A container may have only its own part of the hierarchy mounted.
        top, mounted_at = (Path(_unescaped(field)) for field in place.split(" ")[3:5])
        if group is not None and group.is_relative_to(top):
            inner = group.relative_to(top)
            yield from (mounted_at / level for level in (inner, *inner.parents))


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)
