"""Compiles each loop, or loads it from the disk cache, by using it on a tiny table."""

from typing import Any

import numpy as np

from bunrui.data.schema import Cells
from bunrui.data.sources import Source
from bunrui.fitting.from_request import train
from bunrui.kernels import Laplacian, Rbf
from bunrui.model.answers import answer_for
from bunrui.model.model import Model
from bunrui.numerics.distances import manhattan_distances
from bunrui.numerics.neighbours import EuclideanSearch
from bunrui.schemas.prediction import PredictRequest
from bunrui.schemas.training import TrainRequest

_VECTORS = [[float(at), at % 3] for at in range(60)]


def _train(algorithm: str, rows: list[Any] = _VECTORS, **fields: Any) -> Model:
    request = {"name": "warm-up", "algorithm": algorithm, "labels": [0, 1] * (len(rows) // 2)}
    parsed = TrainRequest.model_validate({**request, "rows": rows, **fields})
    return train(parsed, Source.of(parsed, None))[0].fit.model


def load_the_default_svm() -> None:
    request = TrainRequest(name="warm-up", algorithm="svm")
    train(request, Source.of(request, b"x,label\n0,a\n5,b\n"))
    _train("svm").members[0].predictor.best(np.zeros((1, 2)))


def load_the_rest_for_vectors() -> None:
    _train("svm", params={"kernel": {"gamma": 1e4}}, validation="none")  # the float64 path
    _train("svm", search={"kernel": ["laplacian"]})
    for algorithm in ("perceptron", "linear_svm"):
        _train(algorithm, params={"max_epochs": 1}, validation="none")
    _train("mlp", params={"epochs": 1}, validation="none")
    paired = [[at, at * at % 41] for at in range(60)]
    trees = _train("boosted_trees", paired, params={"rounds": 1, "pairs": 1}, validation="none")
    answer_for(
        trees,
        PredictRequest(model="warm-up", include=("explanations",)),
        Cells(np.zeros((1, 2)), np.empty((1, 0), np.intp)),
        [],
    )
    _train("extra_trees", params={"trees": 1}, validation="none")
    rows, everyone = np.array(_VECTORS), np.arange(len(_VECTORS))
    next(EuclideanSearch(rows).search(rows, 1))
    for dtype in (np.float32, np.float64):
        manhattan_distances(rows, rows.astype(dtype))
    for gram in (kernel.gram(rows) for kernel in (Rbf(gamma=0.1), Laplacian(gamma=0.1))):
        for each in filter(None, (gram, gram.rough())):
            each.product(everyone, everyone, np.ones(len(rows)))


def load_for_vectors() -> None:
    load_the_default_svm()
    load_the_rest_for_vectors()


def load_compiled_code() -> None:
    load_for_vectors()
    for kernel in ("marginalized_sequence", "local_alignment", "rna"):
        _train("svm", ["GGGAAACCC", "ACGU"], params={"kernel": kernel})
    _train("svm", ["(S a)", "(S b)"], params={"kernel": "subset_tree"})
    _train(
        "svm", [{"nodes": [0, 1], "edges": [[0, 1]]}] * 2, params={"kernel": "marginalized_graph"}
    )
