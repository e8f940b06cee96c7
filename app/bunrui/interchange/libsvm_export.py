"""An SVM as LIBSVM's model file, with a range file for svm-scale."""

from collections.abc import Iterable
from itertools import combinations, pairwise

import numpy as np
import orjson
from scipy import sparse

from bunrui.errors import InputError, quote_all
from bunrui.interchange.archives import zipped
from bunrui.model.model import Model
from bunrui.numerics.arrays import Array
from bunrui.predictors.duels import Duels
from bunrui.predictors.foreign import DuelVotes


def _refusal(why: str) -> InputError:
    return InputError(f"LIBSVM's format cannot express {why}; export a bundle.", code="unsupported")


def _expressible(model: Model) -> Duels:
    svm, schema = model.sole, model.schema
    if not isinstance(svm, Duels):
        raise _refusal("any algorithm but svm")
    if svm.kernel["type"] not in ("linear", "polynomial", "rbf", "sigmoid"):
        raise _refusal(f"the {svm.kernel['type']} kernel")
    if others := [n for n, of in zip(schema.names, schema.types, strict=True) if of != "number"]:
        raise _refusal(f"columns that are not numbers, such as {quote_all(others)}")
    if model.encoders[0].quantiles is not None or model.encoders[0].softens:
        raise _refusal("rank, robust or piecewise scaling")
    if model.decision.overrides_scores:
        raise _refusal("a threshold on the probability")
    if isinstance(svm, DuelVotes) and svm.ties != "first":
        raise _refusal("scikit-learn's break_ties")
    return svm


def _numbers(values: Iterable[object]) -> str:
    return " ".join(map(repr, values))


def write_libsvm(model: Model) -> bytes:
    svm, encoder, classes = _expressible(model), model.encoders[0], model.classes
    whole = all(type(label) is int and -(2**31) <= label < 2**31 for label in classes)
    order = np.argsort(svm.ranks) if isinstance(svm, DuelVotes) else np.arange(len(classes))
    biases = _biases_without_origin(svm)
    settings = [f"{n} {svm.kernel[n]!r}" for n in ("degree", "gamma", "coef0") if n in svm.kernel]
    lines = [
        "svm_type c_svc",
        f"kernel_type {svm.kernel['type']}",
        *settings,
        f"nr_class {len(classes)}",
        f"total_sv {len(svm.alphas)}",
        "rho " + _numbers(-float(biases[pair]) for pair in combinations(order, 2)),
        "label " + _numbers(classes[at] if whole else at for at in order.tolist()),
        "nr_sv " + _numbers(np.diff(svm.starts)[order].tolist()),
        "SV",
    ]
    vectors = sparse.csr_array(svm.vectors).sorted_indices()
    for place, own in enumerate(order):
        signs = np.where(np.arange(len(order) - 1) < place, -1.0, 1.0)
        for at in range(svm.starts[own], svm.starts[own + 1]):
            cells = slice(*vectors.indptr[at : at + 2])
            pairs = zip(vectors.indices[cells].tolist(), vectors.data[cells].tolist(), strict=True)
            coefficients = _numbers((signs * svm.alphas[at, np.delete(order, place)]).tolist())
            lines.append(" ".join([coefficients, *(f"{i + 1}:{value!r}" for i, value in pairs)]))
    ends = np.column_stack([encoder.centres - encoder.spreads, encoder.centres + encoder.spreads])
    ranges = ["x", "-1 1", *(f"{at} {_numbers(pair)}" for at, pair in enumerate(ends.tolist(), 1))]
    return zipped(
        {
            "model": "\n".join([*lines, ""]).encode(),
            "range": "\n".join([*ranges, ""]).encode(),
            "classes.json": orjson.dumps(classes),
        }
    )


def _biases_without_origin(svm: Duels) -> Array:
    """A linear machine's rows are shifted by its origin, which is a constant in each duel."""
    if svm.origin is None:
        return svm.biases
    terms = (svm.vectors @ svm.origin)[:, None] * svm.alphas
    pulls = np.array([terms[start:stop].sum(axis=0) for start, stop in pairwise(svm.starts)])
    return svm.biases - (pulls - pulls.T)
