"""The layouts of /proc and /sys/fs/cgroup that the kernel's manual describes."""

import psutil
import pytest

from bunrui.jobs.memory import memory_limit

V1, V2 = "cgroup cgroup rw,cpu,memory", "cgroup2 cgroup2 rw,nsdelegate"
NONE_V1 = 9223372036854771712
LAYOUTS = {
    "v2, in a namespace": ("0::/", "/", V2, {"memory.max": 4096}),
    "v2, the pod's limit": (
        "0::/pods/a:b/c",
        "/",
        V2,
        {"pods/memory.max": 8192, "pods/a:b/memory.max": 4096, "pods/a:b/c/memory.max": "max"},
    ),
    "v2, not a neighbour's": ("0::/a", "/", V2, {"a/memory.max": 4096, "b/memory.max": 1}),
    "v1, nested": (
        "5:pids:/b\n4:cpu,memory:/a/b\n0::/",
        "/",
        V1,
        {"a/memory.limit_in_bytes": 4096, "a/b/memory.limit_in_bytes": NONE_V1},
    ),
    "v1, its own group mounted": (
        "4:cpu,memory:/docker/c",
        "/docker/c",
        V1,
        {"memory.limit_in_bytes": 4096, "docker/c/memory.limit_in_bytes": 1},
    ),
    "v1, a parent out of sight": (
        "4:cpu,memory:/pod/c",
        "/pod/c",
        V1,
        {"memory.limit_in_bytes": NONE_V1, "memory.stat": "rss 1\nhierarchical_memory_limit 4096"},
    ),
}


def limit_under(directory, groups, top, system, files):
    for name, content in files.items():
        (file := directory / "the groups" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{content}\n")
    (directory / "cgroup").write_text(f"{groups}\n")
    (directory / "mountinfo").write_text(
        "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
        f"2 1 0:9 {top} {directory}/the\\040groups rw,nosuid shared:4 - {system}\n"
    )
    return memory_limit(directory)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_least_enclosing_limit_holds(tmp_path, layout):
    assert limit_under(tmp_path, *LAYOUTS[layout]) == 4096


def test_without_a_limit_it_is_the_machines_memory(tmp_path):
    total = psutil.virtual_memory().total
    assert memory_limit(tmp_path) == total
    assert limit_under(tmp_path, "0::/", "/", V2, {"memory.max": "max"}) == total
    assert limit_under(tmp_path, "4:memory:/", "/", V1, {"memory.limit_in_bytes": NONE_V1}) == total
