"""Compiles each loop, or loads it from the disk cache, by using it on a tiny table."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from bunrui.data.sources import Source
from bunrui.fitting.from_request import train
from bunrui.kernels import Laplacian, Rbf
from bunrui.learners import CLASSIFIERS
from bunrui.model.model import Model
from bunrui.model.rehearsal import rehearse
from bunrui.numerics.compiling import NotCompiledError, compiled_only
from bunrui.numerics.distances import manhattan_distances
from bunrui.numerics.neighbours import EuclideanSearch
from bunrui.schemas.training import TrainRequest

_VECTORS = [[float(at), at % 3] for at in range(60)]


def _train(algorithm: str, rows: list[Any] = _VECTORS, **fields: Any) -> Model:
    request = {"name": "warm-up", "algorithm": algorithm, "labels": [0, 1] * (len(rows) // 2)}
    parsed = TrainRequest.model_validate({**request, "rows": rows, **fields})
    return train(parsed, Source.of(parsed, None))[0].fit.model


def if_cached(load: Callable[[], None]) -> None:
    """Loads as far as the disk cache goes, and compiles nothing."""
    with suppress(NotCompiledError), compiled_only():
        load()


def load_the_default_svm() -> None:
    request = TrainRequest(name="warm-up", algorithm="svm")
    train(request, Source.of(request, b"x,label\n0,a\n5,b\n"))
    _train("svm").members[0].predictor.best(np.zeros((1, 2)))


def _load_the_small_loops() -> None:
    """Those that give `auto` the most for a second of compiling."""
    rehearse(_train("extra_trees", params={"trees": 1}, validation="none"), novelty=True)
    _train("mlp", params={"epochs": 1}, validation="none")
    paired = [[at, at * at % 41] for at in range(60)]
    _train("boosted_trees", paired, params={"rounds": 1, "pairs": 1}, validation="none")


def load_the_rest_for_vectors() -> None:
    _train("svm", params={"kernel": {"gamma": 1e4}}, validation="none")  # the float64 path
    _train("svm", search={"kernel": ["laplacian"]})
    for algorithm in ("perceptron", "linear_svm"):
        _train(algorithm, params={"max_epochs": 1}, validation="none")
    _load_the_small_loops()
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
    """All of them, in the order of need."""
    from bunrui.numerics.compiled.disk_cache import mark_complete

    _load_the_small_loops()
    load_for_vectors()
    for algorithm in CLASSIFIERS:
        rehearse(_train(algorithm, validation="none"))
    for kernel in ("marginalized_sequence", "local_alignment", "rna"):
        _train("svm", ["GGGAAACCC", "ACGU"], params={"kernel": kernel})
    _train("svm", ["(S a)", "(S b)"], params={"kernel": "subset_tree"})
    _train(
        "svm", [{"nodes": [0, 1], "edges": [[0, 1]]}] * 2, params={"kernel": "marginalized_graph"}
    )
    mark_complete()
