"""A data directory of each released format gives the answers that were recorded with it."""

import json
import shutil
from pathlib import Path

import pytest

from bunrui.registry.database import FORMAT
from tests.server import Server


def check(answer, recorded):
    """Later releases may add fields."""
    if isinstance(recorded, dict):
        for name, value in recorded.items():
            check(answer[name], value)
    elif isinstance(recorded, list):
        for pair in zip(answer, recorded, strict=True):
            check(*pair)
    else:
        assert answer == (
            pytest.approx(recorded, abs=1e-5) if type(recorded) is float else recorded
        )


@pytest.mark.parametrize("number", range(1, int(FORMAT) + 1))
def test_opens_whole(number, tmp_path):
    directory = shutil.copytree(Path(__file__).with_name(str(number)), tmp_path / "models")
    with Server(directory, shared={}) as server:
        for line in (directory / "calls.jsonl").read_text("utf-8").splitlines():
            method, path, body, recorded = json.loads(line)
            check(server.http.request(method, path, json=body).json(), recorded)
        for bundle in directory.glob("bundle.zip"):  # of the version that the first call asks
            _, path, body, recorded = json.loads(
                (directory / "calls.jsonl").read_text("utf-8").splitlines()[0]
            )
            server.post("/models/import", bundle, name="copy").raise_for_status()
            check(
                server.post(path, **body | {"model": "copy"}).json(), recorded | {"model": "copy"}
            )
        for version in server.get("/models/stored/versions")["items"]:
            bundle = server.http.get(f"/models/stored/versions/{version['version']}/export").content
            assert (
                server.post("/models/import", bundle, name="copy").json()["fit"] == version["fit"]
            )
