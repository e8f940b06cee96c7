"""HTTP load from wrk, with the server and the load on different cores."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from benchmarks.measure import Sample

_UNIQUE = """
local body = wrk.body
math.randomseed(os.time())
request = function()
    local own = string.format("%08x%08x", math.random(0, 2^31 - 1), math.random(0, 2^31 - 1))
    return wrk.format(nil, nil, nil, (body:gsub("TEXT", own)))
end
"""


def pinned(core, *command):
    cores = sorted(os.sched_getaffinity(0))
    return ["taskset", "--cpu-list", str(cores[core]), *map(str, command)]


def load(url, body, headers, connections, seconds=2, unique=None, runs=3):
    """Requests a second, and the 99th percentile in milliseconds.

    The body is bytes, or goes as JSON. Where it has the text `unique`, each request has a random
    one of its own.
    """
    if shutil.which("wrk") is None:
        pytest.skip("wrk is not on PATH")
    with tempfile.TemporaryDirectory() as directory:
        script, content = Path(directory, "post.lua"), Path(directory, "body")
        content.write_bytes(body if isinstance(body, bytes) else json.dumps(body).encode())
        script.write_text(
            f'wrk.method = "POST"\nwrk.body = io.open([[{content}]], "rb"):read("*a")\n'
            + (_UNIQUE.replace("TEXT", unique) if unique else "")
        )
        sent = {"Content-Type": "application/json", **headers}
        options = [f"--header={name}: {value}" for name, value in sent.items()]

        def once(seconds):
            command = [
                "wrk",
                "-t1",
                "--latency",
                "--timeout=20",
                f"-c{connections}",
                f"-d{seconds}",
                "-s",
                script,
                *options,
                url,
            ]
            report = subprocess.check_output(pinned(-1, *command), text=True)
            assert "Non-2xx" not in report and "Socket errors" not in report, report
            p99, unit = re.search(r"99%\s+([\d.]+)(\w+)", report).groups()
            rate = float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])
            return rate, float(p99) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit]

        if runs > 1:
            once(1)
        return [Sample(of) for of in zip(*(once(seconds) for _ in range(runs)), strict=True)]
