"""Triton's own client, unmodified."""

import json

import numpy as np
import pytest
import tritonclient.http as triton
from sklearn.datasets import load_iris
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.interchange.samples import mixed, records

ROWS, TARGETS = load_iris(return_X_y=True)
SPECIES = np.array(["setosa", "versicolor", "バージニカ"])


@pytest.fixture(scope="module")
def client(server):
    server.train(
        "花", "svm", rows=ROWS.tolist(), labels=SPECIES[TARGETS].tolist(), promote="always"
    )
    server.train("花", "knn", rows=ROWS.tolist(), labels=TARGETS.tolist())
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as it:
        yield it


def tensor(name, array, binary=True):
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary)


def texts(array):
    return [cell.decode() if isinstance(cell, bytes) else cell for cell in array.ravel()]


def test_health_metadata_and_the_index(client, server):
    assert client.is_server_live() and client.is_server_ready()
    assert (server.get("/v2/health/live"), server.get("/v2/health/ready")) == (
        {"live": True},
        {"ready": True},
    )
    assert [client.is_model_ready("花", version) for version in ("", "2", "production", "3")] == [
        True
    ] * 3 + [False]
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data", "classification"]
    metadata = client.get_model_metadata("花")
    assert (metadata["versions"], metadata["inputs"][0]["shape"]) == (["1", "2"], [-1, 4])
    assert metadata["outputs"][0] == {"name": "label", "datatype": "BYTES", "shape": [-1]}
    assert [
        entry["version"] for entry in client.get_model_repository_index() if entry["name"] == "花"
    ] == ["1", "2"]


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize("binary", [True, False])
def test_a_matrix_gets_the_answers_of_predict(client, server, binary, dtype, compression):
    rows = ROWS.astype(dtype)
    expected = server.predict("花", rows=rows.tolist(), include=["probabilities"])
    result = client.infer(
        "花",
        [tensor("anything", rows, binary)],
        outputs=[triton.InferRequestedOutput(name, binary) for name in ("probabilities", "label")],
        request_id="call-7",
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    assert texts(result.as_numpy("label")) == expected["labels"]
    np.testing.assert_allclose(result.as_numpy("probabilities"), expected["probabilities"])
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("call-7", "1")


def test_with_no_outputs_named_all_come_as_bytes(client, server):
    result = client.infer("花", [tensor("x", ROWS)], model_version="2")
    output, *_ = outputs = result.get_response()["outputs"]
    listed = client.get_model_metadata("花", "2")["outputs"]
    assert [(one["name"], one["datatype"], [-1, *one["shape"][1:]]) for one in outputs] == [
        (one["name"], one["datatype"], one["shape"]) for one in listed
    ]
    expected = server.predict("花", version=2, rows=ROWS.tolist(), include=["probabilities"])
    np.testing.assert_allclose(result.as_numpy("probabilities"), expected["probabilities"])
    assert (output["datatype"], output["parameters"]) == ("INT64", {"binary_data_size": 1200})
    assert (
        result.as_numpy("label").tolist()
        == server.predict("花", version=2, rows=ROWS.tolist())["labels"]
    )


def test_too_many_scores_come_only_when_named(client, server, name):
    classes = np.arange(1500) % 500
    server.train(
        name,
        "nearest_prototype",
        rows=classes[:, None].tolist(),
        labels=classes.tolist(),
        validation="none",
    )
    rows = [tensor("x", np.arange(2001.0) % 500)]
    result = client.infer(name, rows)
    assert [output["name"] for output in result.get_response()["outputs"]] == ["label"]
    assert "name the other outputs" in result.get_response()["parameters"]["warnings"]
    assert result.as_numpy("label").tolist() == (np.arange(2001) % 500).tolist()
    named = client.infer(name, rows, outputs=[triton.InferRequestedOutput("scores")])
    assert named.as_numpy("scores").shape == (2001, 500)


def test_a_raw_binary_request(client, server, name):
    def send(model, content):
        headers = {"Inference-Header-Content-Length": "0"}
        return server.http.post(f"/v2/models/{model}/infer", content=content, headers=headers)

    def labels(response):
        length = int(response.headers["Inference-Header-Content-Length"])
        result = client.parse_response_body(response.content, header_length=length)
        return texts(result.as_numpy("label"))

    assert labels(send("花", ROWS[[0, -1]].tobytes())) == ["setosa", "バージニカ"]
    assert "a row of FP64 has 32" in send("花", bytes(16)).json()["error"]
    assert "is empty" in send("花", b"").json()["error"]
    params = {"kernel": "spectrum", "k": 1}
    server.train(name, "knn", rows=["ACGTAC", "GGGGGG"], labels=[0, 1], params=params)
    assert [labels(send(name, item)) for item in (b"ACGTAC", b"GGGGGG")] == [[0], [1]]


def test_the_classification_extension(client, server):
    wanted = [triton.InferRequestedOutput("probabilities", class_count=2)]
    best = client.infer("花", [tensor("x", ROWS[-1:])], "production", wanted).as_numpy(
        "probabilities"
    )
    (shares,) = server.predict("花", rows=ROWS[-1:].tolist(), include=["probabilities"])[
        "probabilities"
    ]
    assert texts(best) == [f"{shares[2]:f}:2:バージニカ", f"{shares[1]:f}:1:versicolor"]


@pytest.mark.parametrize("binary", [True, False])
def test_a_data_frame_comes_as_a_tensor_a_column(client, server, name, binary):
    frame, targets = mixed()
    server.train(name, "svm", rows=records(frame), labels=targets.tolist())
    expected = server.predict(name, rows=records(frame))["labels"]
    filled = frame.assign(town=frame["town"].fillna("").astype(object))
    inputs = [
        tensor(column, filled[[column]].to_numpy(), binary) for column in reversed(frame.columns)
    ]
    assert client.infer(name, inputs).as_numpy("label").tolist() == expected
    as_text = tensor("all", filled.map(str).to_numpy(object), binary)
    assert client.infer(name, [as_text]).as_numpy("label").tolist() == expected
    with pytest.raises(InferenceServerException, match="lack 1 column of the model: 'd'"):
        client.infer(name, inputs[1:])


def test_graphs_come_as_json_and_projections_give_vectors(client, server, name):
    graphs = [{"nodes": ["C", atom], "edges": [[0, 1]]} for atom in "CO"]
    server.train(name, "svm", rows=graphs, labels=[0, 1], params={"kernel": "weisfeiler_lehman"})
    items = np.array([json.dumps(graph) for graph in graphs], object)
    assert client.infer(name, [tensor("x", items)]).as_numpy("label").tolist() == [0, 1]
    server.train(name, "pca", rows=ROWS.tolist())
    expected = server.post("/transform", model=name, rows=ROWS.tolist()).json()["vectors"]
    np.testing.assert_allclose(
        client.infer(name, [tensor("x", ROWS)]).as_numpy("vectors"), expected
    )


def request(**fields):
    return {
        "inputs": [
            {"name": "x", "shape": [1, 4], "datatype": "FP64", "data": [5, 3, 1, 0]} | fields
        ]
    }


@pytest.mark.parametrize(
    "fields", [{}, {"data": [[5, 3, 1, 0]]}, {"shape": [4]}, {"data": [5, 3, 1, None]}]
)
def test_data_comes_flat_or_nested(client, server, fields):
    response = server.http.post("/v2/models/花/infer", json=request(**fields))
    assert response.json()["outputs"][0]["data"] == ["setosa"]


@pytest.mark.parametrize(
    ("body", "tail", "said"),
    [
        (request(shape=[2, 4]), b"", "has 4 elements, but the shape [2, 4]"),
        (request(shape=[2, 2], data=[[5], [3, 1, 0]]), b"", "not nested as its shape"),
        (request(shape=[2, 2]), b"", "the model has 4 columns"),
        (request(data=[5, 3, "1", 0]), b"", "is FP64, but holds '1'"),
        (request(data=[5, 3, 1e300, 0]), b"", "Row 1, column 'x2'"),
        (request(datatype="BYTES", data=[5, 3, "one", 0]), b"", "'one' is not a number"),
        (request(datatype="FP128"), b"", "datatype"),
        (request() | {"outputs": [{"name": "colour"}]}, b"", "only 'label', 'scores'"),
        (request(), b"1", "1 byte that no input claims"),
        (request(data=None, parameters={"binary_data_size": 32}), bytes(8), "8 are left"),
        (request(data=None, parameters={"binary_data_size": 7}), bytes(7), "not whole"),
        (
            request(data=None, datatype="BYTES", parameters={"binary_data_size": 5}),
            b"\xff" * 5,
            "in the middle",
        ),
    ],
)
def test_a_mistake_is_named_in_the_protocols_own_form(client, server, body, tail, said):
    head = json.dumps(body).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    response = server.http.post("/v2/models/花/infer", content=head + tail, headers=headers)
    assert (response.status_code, response.headers["content-type"]) == (400, "application/json")
    assert list(response.json()) == ["error"]
    assert said in response.json()["error"]
