"""The methods, each a scikit-learn-compatible estimator that works without the server."""

from collections.abc import Mapping
from inspect import isabstract
from typing import Any

from bunrui.errors import InputError, quote
from bunrui.learners.auto import Auto as Auto
from bunrui.learners.base import Classifier as Classifier, Learner as Learner

# isort: off
# The catalogue, in the order of /algorithms. A line here is all that a new method needs.
from bunrui.learners.nearest_prototype import NearestPrototype as NearestPrototype
from bunrui.learners.perceptron import Perceptron as Perceptron
from bunrui.learners.adaline import Adaline as Adaline
from bunrui.learners.fisher import Fisher as Fisher
from bunrui.learners.linear_svm import LinearSvm as LinearSvm
from bunrui.learners.piecewise_linear import PiecewiseLinear as PiecewiseLinear
from bunrui.learners.knn import Knn as Knn
from bunrui.learners.svm import Svm as Svm
from bunrui.learners.kernel_fisher import KernelFisher as KernelFisher
from bunrui.learners.mlp import Mlp as Mlp
from bunrui.learners.logistic import Logistic as Logistic
from bunrui.learners.learned_kernel import LearnedKernel as LearnedKernel
from bunrui.learners.boosted_trees import BoostedTrees as BoostedTrees
from bunrui.learners.extra_trees import ExtraTrees as ExtraTrees
from bunrui.learners.pca import Pca as Pca, KernelPca as KernelPca
from bunrui.learners.cca import Cca as Cca, KernelCca as KernelCca
from bunrui.learners.smoothing_spline import SmoothingSpline as SmoothingSpline
# isort: on

LEARNERS: dict[str, type[Learner]] = {
    listed.algorithm(): listed
    for listed in list(globals().values())
    if isinstance(listed, type) and issubclass(listed, Learner) and not isabstract(listed)
}
CLASSIFIERS = {name: of for name, of in LEARNERS.items() if issubclass(of, Classifier)}


def make_learner(algorithm: str, params: Mapping[str, Any], seed: int) -> Learner:
    if algorithm not in LEARNERS:
        raise InputError(
            f"There is no algorithm {quote(algorithm)}; "
            f"choose from auto, blend, {', '.join(LEARNERS)}.",
            code="unknown_algorithm",
        )
    learner = LEARNERS[algorithm]
    if hasattr(learner, "random_state") and params.get("random_state") is None:
        params = {**params, "random_state": seed}
    return learner.from_params(params)
