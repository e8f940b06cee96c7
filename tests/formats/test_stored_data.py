"""A data directory of each released format gives the answers that were recorded with it."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from bunrui.model.stored import FORMAT
from bunrui.predictors import KINDS
from tests.server import Server

PIECEWISE_VERSION = 6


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


def still_meant(recorded):
    """Without the figures of explanations that had another meaning before they had a baseline."""
    for found in recorded.get("explanations", ()) if isinstance(recorded, dict) else ():
        if "baseline" in found or "contributions" not in found:
            continue
        if recorded.get("threshold") is not None:  # it was measured from a tie of the scores
            del found["margin"]
        if found.get("exact") is False or recorded["version"] == PIECEWISE_VERSION:
            del found["contributions"], found["rest"]  # they did not add up from the usual row
        if recorded["version"] == PIECEWISE_VERSION:
            del found["exact"]
    return recorded


def sign_in(server, directory):
    """Checks the recorded keys, which the first format did not have, and takes the admin's."""
    if directory.joinpath("keys.json").exists():
        keys = json.loads((directory / "keys.json").read_text())
        statuses = {
            name: server.client(key).get("/audit").status_code for name, key in keys.items()
        }
        assert statuses == {"owner": 200, "caller": 403, "gone": 401}
        server.http.headers["Authorization"] = f"Bearer {keys['owner']}"


def test_the_newest_bundles_have_every_predictor():
    bundles = Path(__file__).with_name(str(FORMAT)).glob("bundles/*")
    models = (json.loads(zipfile.ZipFile(path).read("bundle.json"))["model"] for path in bundles)
    assert {m["predictor"]["kind"] for model in models for m in model["members"]} == KINDS.keys()


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_opens_whole(number, tmp_path):
    directory = shutil.copytree(Path(__file__).with_name(str(number)), tmp_path / "models")
    calls = [*map(json.loads, (directory / "calls.jsonl").read_text("utf-8").splitlines())]
    calls = [(*call, still_meant(recorded)) for *call, recorded in calls]
    with Server(directory, shared={}) as server:
        sign_in(server, directory)
        for method, path, body, recorded in calls:
            check(server.http.request(method, path, json=body).json(), recorded)
        for _, path, body, recorded in calls if number > 1 else ():
            if path in ("/predict", "/transform"):
                bundle = directory / "bundles" / f"{body['version']}.zip"
                copy = {"model": "copy", "version": body["version"]}
                server.post("/models/import", bundle, name="copy").raise_for_status()
                check(server.post(path, **body | copy).json(), recorded | copy)
        for version in server.get("/models/stored/versions")["items"]:
            bundle = server.http.get(f"/models/stored/versions/{version['version']}/export").content
            assert (
                server.post("/models/import", bundle, name="copy").json()["fit"] == version["fit"]
            )
