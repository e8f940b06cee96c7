import numpy as np
import pytest

from bunrui.kernels import KERNELS
from tests.kernels.samples import sample
from tests.public_data import public
from tests.server import problem
from tests.training import XOR, Trained


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_is_stored_and_served(server, name, kernel):
    description, rows = sample(kernel)
    fields = {"rows": rows, "labels": [0, 1] * 12, "params": {"kernel": description}}
    reported = server.train(name, "svm", **fields)["params"]
    served = server.predict(name, rows=rows[:3], include=["scores"])["scores"]
    assert np.allclose(served, Trained("svm", **fields | {"params": reported}).scores(rows[:3]))


@pytest.mark.parametrize(
    "algorithm",
    ["pca", "kernel_pca", "cca", "kernel_cca", "smoothing_spline", "fisher", "kernel_fisher"],
)
def test_every_projection_is_stored_and_served(server, name, algorithm):
    rows = [[at**1.5] for at in range(12)]
    fields = {"paired_rows": rows[::-1]} if "cca" in algorithm or "spline" in algorithm else {}
    fields |= {"labels": [0] * 6 + [1] * 6} if "fisher" in algorithm else {}
    server.train(name, algorithm, rows=rows, **fields)
    local = Trained(algorithm, rows=rows, **fields)
    for view in (1, 2) if "cca" in algorithm else (1,):
        served = server.post("/transform", model=name, rows=[[2.5]], view=view).json()["vectors"]
        assert np.allclose(served, local.vectors([[2.5]], view=view))


def test_a_model_sent_to_the_wrong_route_says_where_to_go(server, name):
    server.train(name, "pca", rows=XOR["rows"])
    server.train(name, "knn", **XOR)
    for path, version, advice in [("/predict", 1, "/transform"), ("/transform", 2, "/predict")]:
        response = server.post(path, model=name, version=version, rows=[[0, 1]])
        assert advice in problem(response, 422)["detail"]


def test_the_gram_route(server):
    kernel = {"type": "polynomial", "degree": 2, "gamma": 1}
    answer = server.post("/kernels/gram", kernel=kernel, rows=[[1, 2], [3, 4]]).json()
    assert answer["gram"] == [[25, 121], [121, 625]]
    assert np.allclose(answer["distances"], [[0, 408], [408, 0]])
    assert answer["min_eigenvalue"] == pytest.approx(325 - np.hypot(300, 121))
    problem(server.post("/kernels/gram", rows=[[0]] * 1001), 422)
    problem(server.post("/kernels/gram", kernel="local_alignment", rows=["A" * 2000] * 99), 422)
    nested = {"type": "sum", "kernels": ["rbf", {"type": "rbf", "gamma": -1}]}
    assert (
        "gamma" in problem(server.post("/kernels/gram", kernel=nested, rows=[[0]]), 422)["detail"]
    )


def test_tu_files_are_sent_side_by_side(server, name):
    files = [
        ("file", (path.name, path.read_bytes())) for path in public("structured/MUTAG").iterdir()
    ]
    fields = {
        "name": name,
        "algorithm": "svm",
        "params": '{"kernel": "weisfeiler_lehman", "C": 100}',
    }
    model = server.http.post("/train", data=fields, files=files).json()["model"]
    assert (model["rows"], model["input"]) == (188, "graph")
    assert model["metrics"]["accuracy"] > 0.8
