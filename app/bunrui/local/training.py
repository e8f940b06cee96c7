"""A training on a caller's own rows."""

import hashlib
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from bunrui.data.sources import Source
from bunrui.fitting import background_compiler
from bunrui.fitting.from_request import train
from bunrui.frames.plain import has_names, is_frame, plain_rows
from bunrui.local.models import LocalModel, parsed
from bunrui.local.tables import table_of
from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import one_blas_thread
from bunrui.schemas.training import TrainRequest

_WEIGHTS = "(sample weight)"


def train_locally(data: Any, weights: Array | None, fields: dict[str, Any]) -> LocalModel:
    """`fields` are those of /train."""
    background_compiler.start()
    if weights is not None:
        data, column = _with_weights(data, weights)
        fields = fields | {"weights": column}
    request = parsed(TrainRequest, {"name": "model"} | fields)
    digest = hashlib.sha256(joblib.hash([data, request.labels]).encode()).hexdigest()
    with one_blas_thread:
        result, report = train(request, Source(lambda: table_of(data), digest))
    return LocalModel(result.fit.model, report)


def with_likeliest_labels(trained: LocalModel) -> LocalModel:
    """Without any leaning towards rare classes, so that labels and probabilities agree."""
    decision = replace(trained.model.decision, weights=None, by_weights=False)
    report = trained.report.model_copy(update={"decision_weights": None})
    return replace(trained, model=replace(trained.model, decision=decision), report=report)


def _with_weights(data: Any, weights: Array) -> tuple[Any, str | int]:
    """As one more column, which is how a request takes them."""
    if is_frame(data) and has_names(data):
        add = data.assign if hasattr(data, "assign") else data.with_columns
        return add(**{_WEIGHTS: weights}), _WEIGHTS
    if sparse.issparse(data):
        return sparse.hstack([data, sparse.csr_array(weights[:, None])], "csr"), -1
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "iuf":
        return np.column_stack([data, weights]), -1
    pairs = list(zip(plain_rows(data), weights.tolist(), strict=True))
    if all(isinstance(row, dict) for row, _ in pairs):
        return [row | {_WEIGHTS: weight} for row, weight in pairs], _WEIGHTS
    return [
        [*(row if isinstance(row, list | tuple) else [row]), weight] for row, weight in pairs
    ], -1
