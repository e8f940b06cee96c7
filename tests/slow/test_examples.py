"""The manual's examples run."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.integration.test_manual import PAGES
from tests.server import Server, environment

EXAMPLE = re.compile(r"```(bash|python)\n(.*?)```\n(?:```json\n(.*?)```)?", re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("manual"), demo=True) as server:
        yield server


def part_of(whole, like):
    return (
        {key: part_of(whole[key], like[key]) for key in like} if isinstance(like, dict) else whole
    )


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(PAGES[p])], ids=lambda p: p.name
)
def test_examples_run(demo, page, tmp_path):
    strict_curl = 'curl() { command curl -sS --fail-with-body --noproxy "*" "$@"; echo; }\n'
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = environment() | {"PATH": path, "NO_PROXY": "127.0.0.1"}
    for language, code, expected in EXAMPLE.findall(PAGES[page]):
        code = code.replace("localhost:8000", f"127.0.0.1:{demo.port}")
        shell = ["bash", "-ec", strict_curl + code]
        command = shell if language == "bash" else [sys.executable, "-c", code]
        result = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert result.returncode == 0, code + result.stdout + result.stderr
        if expected:
            answer, shown = json.loads(result.stdout.splitlines()[-1]), json.loads(expected)
            assert part_of(answer, shown) == shown
