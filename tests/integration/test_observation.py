import json
import re

import psutil

from tests.server import Server, eventually
from tests.training import XOR


def test_metrics_add_up_over_workers_and_logs_hold_no_secret(tmp_path):
    with Server(tmp_path, workers=2, api_key="open-sesame", access_log=True) as server:
        server.train("gate", "svm", **XOR)
        for _ in range(12):
            with server.client() as http:  # a new connection may reach the other worker
                http.post("/predict", json={"model": "gate", "rows": [[0, 1], [1, 1]]})
        body = {"model": "gate", "rows": [["zanzibar", 1]]}
        refused = server.http.post("/predict", json=body, headers={"X-Request-Id": "call-7"})
        eventually(lambda: 'rows_total{model="gate"} 24.0' in server.http.get("/metrics").text)
        text = server.http.get("/metrics").text
    counts = dict(re.findall(r'seconds_count{.*"/predict",status="(\d+)"} (\d+)', text))
    assert counts == {"200": "12", "422": "1"}
    assert 'bunrui_jobs{status="succeeded"} 1.0' in text

    lines = [json.loads(line) for line in server.log().splitlines()]
    (line,) = (line for line in lines if line.get("request_id") == "call-7")
    assert (line["route"], line["status"], refused.headers["x-request-id"]) == (
        "/predict",
        422,
        "call-7",
    )
    assert not re.search("zanzibar|sesame", server.log())


def test_serving_vectors_loads_neither_scikit_learn_nor_arrow(tmp_path):
    with Server(tmp_path) as server:
        for algorithm in ("svm", "knn"):
            server.train("gate", algorithm, **XOR)
            server.predict("gate", rows=XOR["rows"] * 5, include=["probabilities", "novelty"])
        loaded = " ".join(
            mapped.path for mapped in psutil.Process(server.process.pid).memory_maps()
        )
    assert set(re.findall("numpy|xgboost|sklearn|pyarrow", loaded)) == {"numpy"}
