"""The digits SVM over the Open Inference Protocol, through Triton's client."""

import tempfile
from pathlib import Path

import numpy as np
import tritonclient.http as triton
from sklearn.datasets import load_digits

from benchmarks.measure import Sample, Table, timed
from tests.server import Server


def run():
    rows, labels = load_digits(return_X_y=True)
    batch = (rows[:1000] + np.random.default_rng(0).random((1000, 64))).astype(np.float32)
    table, medians = (
        Table(
            "Open Inference, 1,000 rows (ms)",
            "Tensors",
            "Through Triton's client",
            "A ready-made body, through httpx",
        ),
        [],
    )
    with tempfile.TemporaryDirectory() as directory, Server(Path(directory)) as server:
        server.train("digits", "svm", rows=rows.tolist(), labels=labels.tolist())
        client = triton.InferenceServerClient(f"127.0.0.1:{server.port}")
        for name, binary in [("JSON", False), ("Binary", True)]:
            outputs = [triton.InferRequestedOutput("label", binary)]

            def inputs(binary=binary):
                return [
                    triton.InferInput("x", [1000, 64], "FP32").set_data_from_numpy(batch, binary)
                ]

            body, length = client.generate_request_body(inputs(), outputs)
            headers = {} if length is None else {"Inference-Header-Content-Length": str(length)}
            calls = [
                lambda outputs=outputs, inputs=inputs: client.infer(
                    "digits", inputs(), outputs=outputs
                ).as_numpy("label"),
                lambda body=body, headers=headers: server.http.post(
                    "/v2/models/digits/infer", content=body, headers=headers
                ).raise_for_status(),
            ]
            times = [Sample(1000 * at for at in timed(call, 60)[0][10:]) for call in calls]
            table.row(name, *(sample.median for sample in times))
            medians.append(times[1].median)
        client.close()
    table.expect(medians[1] < medians[0], "binary faster than JSON")
    yield table
