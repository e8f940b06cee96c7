"""KServe's client and a real MLflow scoring server, each in an environment of its own."""

import json
import os
import subprocess
from contextlib import suppress

import httpx
import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.peer_environment import peer_python
from benchmarks.peer_servers import QUIET, SCIKIT_LEARN, mlflow
from benchmarks.serving import running
from tests.server import Server, eventually, free_port

FRAME, TARGETS = load_wine(return_X_y=True, as_frame=True)
FRAME, NAMES = FRAME.iloc[:, :3], np.array(["red", "white", "rosé"])[TARGETS]
KSERVE = """
import asyncio, json, sys
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

async def main(url, rows):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    found = [
        await client.is_server_live(url),
        await client.is_server_ready(url),
        await client.is_model_ready(url, "wine"),
    ]
    for binary in (False, True):
        tensor = InferInput("input-0", list(rows.shape), "FP64")
        tensor.set_data_from_numpy(rows, binary_data=binary)
        request = InferRequest("wine", [tensor], parameters={"binary_data_output": binary})
        outputs = (await client.infer(url, request, model_name="wine")).outputs
        labels, scores, probabilities = (output.as_numpy() for output in outputs)
        assert scores.shape == probabilities.shape == (len(rows), 3)
        assert np.allclose(probabilities.sum(axis=1), 1)
        found.append([label.decode() if isinstance(label, bytes) else label for label in labels])
    print(json.dumps(found))

asyncio.run(main(sys.argv[1], np.array(json.load(sys.stdin))))
"""
MLFLOW = """
import json, sys
import pandas as pd
from mlflow.pyfunc.scoring_server.client import ScoringServerClient

frame = pd.DataFrame(json.load(sys.stdin))
for port in sys.argv[1:]:
    client = ScoringServerClient("127.0.0.1", port)
    client.ping()
    major, _, _ = map(int, client.get_version().split("."))
    print(json.dumps([major >= 2, client.invoke(frame)["predictions"]]))
"""


@pytest.fixture(scope="module")
def original():
    return make_pipeline(StandardScaler(), SVC()).fit(FRAME, NAMES)


@pytest.fixture(scope="module")
def server(tmp_path_factory, original):
    with Server(tmp_path_factory.mktemp("peers"), default_model="wine") as it:
        it.post("/models/import", skops.io.dumps(original), name="wine").raise_for_status()
        yield it


def test_kserves_client(server, original):
    result = subprocess.run(
        [peer_python("kserve", "kserve==0.21.0"), "-c", KSERVE, server.url],
        input=json.dumps(FRAME.to_numpy().tolist()),
        env=os.environ | QUIET | {"NO_PROXY": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    expected = original.predict(FRAME).tolist()
    assert json.loads(result.stdout.splitlines()[-1]) == [True, True, True, expected, expected]


def test_mlflow_answers_the_same_payloads_alike(server, original, tmp_path):
    joblib.dump(original, model_file := tmp_path / "wine.joblib")
    matrix, port = FRAME.to_numpy().tolist(), free_port()
    bodies = [
        {"dataframe_split": FRAME.to_dict("split")},
        {"dataframe_split": pd.DataFrame(matrix).to_dict("split")},
        {"dataframe_split": {"data": matrix}},
        {"dataframe_records": FRAME.to_dict("records")},
        {"instances": matrix},
        {"inputs": matrix, "params": {}},
    ]
    calls = [{"json": body} for body in bodies]
    calls += [{"content": FRAME.to_csv(index=False), "headers": {"Content-Type": "text/csv"}}]
    with (
        running(mlflow(tmp_path, model_file, port)),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as peer,
    ):

        def is_up():
            with suppress(httpx.TransportError):
                return peer.get("/ping").is_success

        eventually(is_up, 180)
        for path in ("/ping", "/health"):
            assert server.http.get(path).status_code == peer.get(path).status_code == 200
        result = subprocess.run(
            [
                peer_python("mlflow", "mlflow", SCIKIT_LEARN),
                "-c",
                MLFLOW,
                str(server.port),
                str(port),
            ],
            input=json.dumps(FRAME.to_dict("list")),
            env=os.environ | QUIET | {"NO_PROXY": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        ours, theirs = map(json.loads, result.stdout.splitlines()[-2:])
        assert ours == theirs == [True, original.predict(FRAME).tolist()]
        for call in calls:
            ours, theirs = (
                http.post("/invocations", **call).json() for http in (server.http, peer)
            )
            assert ours == theirs == {"predictions": original.predict(FRAME).tolist()}
