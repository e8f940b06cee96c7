"""A saved scikit-learn classifier as our own arrays."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bunrui.data.limits import MAX_COLUMNS
from bunrui.errors import InputError, quote
from bunrui.interchange.imported import Converted, LibsvmArrays, svm_kernel, unsupported
from bunrui.interchange.scikit_steps import (
    ELIMINATIONS,
    Feature,
    columns_of,
    fitted_part,
    through,
    unwrapped,
)
from bunrui.interchange.skops_file import Saved
from bunrui.model.model import Model
from bunrui.numerics.arrays import Array
from bunrui.predictors.foreign import ExactVote
from bunrui.predictors.linear import LinearScores
from bunrui.predictors.network import Network
from bunrui.schemas.models import TrainingReport


def convert(saved: Any) -> tuple[Model, TrainingReport]:
    *preprocessing, last = _steps(saved)
    if not (isinstance(last, Saved) and last.is_a(*_ESTIMATORS)):
        kind = quote(getattr(last, "kind", type(last).__name__))
        raise unsupported(f"{kind} is not one of {', '.join(_ESTIMATORS)}, and")
    if last.get("n_features_in_") is None:
        raise InputError(f"The {last.kind} has not been fitted.", code="invalid_model")
    first = next(_leaves([*preprocessing, last]))
    names, width = first.get("feature_names_in_"), first["n_features_in_"]
    if width > MAX_COLUMNS:
        raise InputError(f"The model has over {MAX_COLUMNS:,} columns.", code="too_large")
    features = [Feature(at) for at in range(width)]
    for step in preprocessing:
        features = through(step, features)
    if len(features) != last["n_features_in_"]:
        raise ValueError("its steps do not fit together")
    all_names = [f"x{at}" for at in range(width)] if names is None else _listed(names)
    columns, order = columns_of(features, all_names, names is not None)
    return _ESTIMATORS[last.kind](last, order).with_columns(columns, "skops")


def _steps(saved: Any) -> list[Any]:
    """In the order that they predict in, with no wrappers."""
    if not isinstance(saved := unwrapped(saved), Saved):
        return [saved]
    if saved.is_a("Pipeline"):
        *preprocessing, last = (inner for _, inner in saved["steps"])
        return [*preprocessing, *_steps(last)]
    if saved.is_a(*ELIMINATIONS):
        return [saved, *_steps(fitted_part(saved, "estimator_"))]
    return [saved]


def _leaves(steps: list[Any]) -> Iterator[Saved]:
    for step in map(unwrapped, steps):
        if isinstance(step, Saved):
            is_nested = step.is_a("Pipeline")
            yield from _leaves([inner for _, inner in step["steps"]]) if is_nested else [step]


def _listed(values: Any) -> list[Any]:
    return values.tolist() if isinstance(values, np.ndarray) else values


def _floats(values: Array) -> Array:
    return np.ascontiguousarray(values, float)


def _svc(svc: Saved, order: Array) -> Converted:
    kind = "polynomial" if svc["kernel"] == "poly" else str(svc["kernel"])
    kernel = svm_kernel(kind, float(svc["_gamma"]), float(svc["coef0"]), svc["degree"])
    arrays = LibsvmArrays(
        labels=_listed(svc["classes_"]),
        counts=svc["_n_support"],
        vectors=_floats(svc["support_vectors_"][:, order]),
        coefficients=svc["_dual_coef_"].T,
        rho=-svc["_intercept_"],
        support=svc["support_"],
    )
    converted = arrays.converted(kernel, by_confidence=svc["break_ties"])
    converted.params |= {"C": svc["C"]} if svc.kind == "SVC" else {}
    return converted


def _both_classes(weights: Array) -> Array:
    """One column z for two classes becomes ∓z/2, whose softmax is the logistic function of z."""
    return _floats(weights * [-0.5, 0.5] if weights.shape[-1] == 1 else weights)


def _linear(model: Saved, order: Array) -> Converted:
    weights = model["coef_"][:, order].T
    biases = np.broadcast_to(model["intercept_"], weights.shape[1])
    predictor = LinearScores(weights=_both_classes(weights), biases=_both_classes(biases))
    algorithm = {"Perceptron": "perceptron", "LinearSVC": "linear_svm"}.get(model.kind, "fisher")
    return Converted(algorithm, {}, predictor, _listed(model["classes_"]))


def _mlp(mlp: Saved, order: Array) -> Converted:
    weights, biases = ([_floats(part) for part in mlp[name]] for name in ("coefs_", "intercepts_"))
    if mlp["out_activation_"] == "logistic" and len(biases[-1]) > 1:
        raise unsupported("A classifier with several outputs")
    weights[0] = weights[0][order]
    weights[-1], biases[-1] = _both_classes(weights[-1]), _both_classes(biases[-1])
    activation: Any = {"identity": "prelu", "logistic": "sigmoid"}.get(
        given := mlp["activation"], given
    )
    slopes = [np.ones(len(layer)) for layer in biases[:-1]]  # with these, prelu is the identity
    params = {"hidden": [len(layer) for layer in slopes], "activation": activation}
    predictor = Network(weights=weights, biases=biases, slopes=slopes, activation=activation)
    return Converted("mlp", params, predictor, _listed(mlp["classes_"]))


_METRICS = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev"}


def _knn(knn: Saved, order: Array) -> Converted:
    metric: Any = _METRICS.get(given := str(knn["effective_metric_"]), given)
    weighted = knn["effective_metric_params_"].get("w") is not None
    if metric not in ("euclidean", "manhattan", "chebyshev", "cosine") or weighted:
        raise unsupported("A k-NN whose metric is not euclidean, manhattan, chebyshev or cosine")
    weighting = knn["weights"] or "uniform"
    if knn["outputs_2d_"] or not isinstance(weighting, str):
        raise unsupported("A k-NN with several outputs, or with a function for its weights,")
    classes, tree = _listed(knn["classes_"]), None
    if (saved := knn["_tree"]) is not None:
        nodes, bounds = saved[2], saved[3][:, :, order]
        tree = {
            "order": saved[1],
            "spans": np.column_stack([nodes["idx_start"], nodes["idx_end"]]),
            "lows": _floats(bounds[0]),
            "highs": _floats(bounds[-1]),
            "radii": _floats(nodes["radius"] * (len(bounds) == 1)),
        }
    predictor = ExactVote(
        rows=_floats(knn["_fit_X"][:, order]),
        targets=knn["_y"].astype(np.intp),
        class_weights=np.ones(len(classes)),
        k=knn["n_neighbors"],
        weighting=weighting,  # type: ignore[arg-type]
        metric=metric,
        tree=tree,
    )
    return Converted(
        "knn", {"k": predictor.k, "weights": weighting, "metric": metric}, predictor, classes
    )


_ESTIMATORS: dict[str, Callable[[Saved, Array], Converted]] = {
    **dict.fromkeys(["SVC", "NuSVC"], _svc),
    **dict.fromkeys(["LinearDiscriminantAnalysis", "Perceptron", "LinearSVC"], _linear),
    "KNeighborsClassifier": _knn,
    "MLPClassifier": _mlp,
}
