"""The methods, each a scikit-learn-compatible estimator that works without the server."""

from collections.abc import Mapping
from typing import Any

from bunrui.errors import InputError, quote
from bunrui.learners.adaline import Adaline
from bunrui.learners.base import Classifier, Learner, Projection
from bunrui.learners.cca import Cca, KernelCca
from bunrui.learners.fisher import Fisher
from bunrui.learners.kernel_fisher import KernelFisher
from bunrui.learners.knn import Knn
from bunrui.learners.linear_svm import LinearSvm
from bunrui.learners.mlp import Mlp
from bunrui.learners.nearest_prototype import NearestPrototype
from bunrui.learners.pca import KernelPca, Pca
from bunrui.learners.perceptron import Perceptron
from bunrui.learners.piecewise_linear import PiecewiseLinear
from bunrui.learners.smoothing_spline import SmoothingSpline
from bunrui.learners.svm import Svm

__all__ = [
    "CLASSIFIERS",
    "LEARNERS",
    "PROJECTIONS",
    "Adaline",
    "Cca",
    "Classifier",
    "Fisher",
    "KernelCca",
    "KernelFisher",
    "KernelPca",
    "Knn",
    "Learner",
    "LinearSvm",
    "Mlp",
    "NearestPrototype",
    "Pca",
    "Perceptron",
    "PiecewiseLinear",
    "SmoothingSpline",
    "Svm",
    "make_learner",
]

CLASSIFIERS: dict[str, type[Classifier]] = {
    "nearest_prototype": NearestPrototype,
    "perceptron": Perceptron,
    "adaline": Adaline,
    "fisher": Fisher,
    "linear_svm": LinearSvm,
    "piecewise_linear": PiecewiseLinear,
    "knn": Knn,
    "svm": Svm,
    "kernel_fisher": KernelFisher,
    "mlp": Mlp,
}
PROJECTIONS: dict[str, type[Projection]] = {
    "pca": Pca,
    "kernel_pca": KernelPca,
    "cca": Cca,
    "kernel_cca": KernelCca,
    "smoothing_spline": SmoothingSpline,
}
LEARNERS: dict[str, type[Learner]] = {**CLASSIFIERS, **PROJECTIONS}


def make_learner(algorithm: str, params: Mapping[str, Any], seed: int) -> Learner:
    if algorithm not in LEARNERS:
        raise InputError(
            f"There is no algorithm {quote(algorithm)}; choose from auto, {', '.join(LEARNERS)}.",
            code="unknown_algorithm",
        )
    learner = LEARNERS[algorithm]
    if hasattr(learner, "random_state") and params.get("random_state") is None:
        params = {**params, "random_state": seed}
    return learner.from_params(params)
