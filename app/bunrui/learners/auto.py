"""The whole of a training as one estimator: it reads a mixed table, searches and validates."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bunrui.errors import InputError
from bunrui.frames.plain import is_frame, plain
from bunrui.learners.sample_weights import checked_weights
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label
from bunrui.schemas.models import TrainingReport
from bunrui.schemas.rows import ColumnRef, DateOrder
from bunrui.schemas.training import Metric, Validation

_OF_THE_SEARCH = ("algorithms", "max_members")


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`/train` with `auto`. The parameters are that request's fields, and None is its default.

    The label is the likeliest class, unless `threshold` or `costs` asks for another rule.
    """

    budget: float = 30
    algorithms: list[str] | None = None
    max_members: int | None = None
    metric: Metric | None = None
    positive: Label | None = None
    threshold: float | str | dict[str, float] | None = None
    costs: dict[Label, dict[Label, float]] | None = None
    validation: Validation | None = None
    split: str | None = None
    groups: ColumnRef | None = None
    order_by: ColumnRef | None = None
    ignore: list[ColumnRef] | None = None
    types: dict[str, str] | None = None
    date_order: DateOrder | None = None
    random_state: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        from bunrui.local.training import train_locally, with_likeliest_labels  # builds on learners

        rows, labels = self._rows(X, training=True), _labels(y)
        weights = None if sample_weight is None else checked_weights(sample_weight, len(labels))
        size = rows.shape[0] if hasattr(rows, "shape") else len(rows)
        if size != len(labels):
            raise InputError(f"There are {size:,} rows and {len(labels):,} labels.")
        fields = self.get_params() | {"labels": (given := plain(labels))}
        fields["seed"] = fields.pop("random_state")
        fields["params"] = {n: of for n in _OF_THE_SEARCH if (of := fields.pop(n)) is not None}
        if self._names_the_likeliest:
            fields["threshold"] = 0.5 if _count_classes(given, weights) == 2 else "auto"
        trained = train_locally(rows, weights, fields)
        self.model_ = with_likeliest_labels(trained) if self._names_the_likeliest else trained
        self.classes_ = np.array(trained.report.classes, labels.dtype)
        return self

    @property
    def _names_the_likeliest(self) -> bool:
        return self.threshold is None and self.costs is None and self.metric not in ("f1", "cost")

    @property
    def report_(self) -> TrainingReport:
        """What a server says of a version: its columns, metrics, warnings and so on."""
        return self.model_.report

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        position = {label: at for at, label in enumerate(self.report_.classes)}
        labels = self.model_.predict(rows, date_order=self.date_order).labels
        return self.classes_[[position[label] for label in labels if label is not None]]

    def predict_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        answer = self.model_.predict(rows, include=["probabilities"], date_order=self.date_order)
        return np.array(answer.probabilities).reshape(-1, len(self.classes_))

    def save(self, path: str | os.PathLike[str], *, training_rows: bool = False) -> None:
        """As a bundle, for `bunrui.load` or a server."""
        check_is_fitted(self)
        self.model_.save(path, training_rows=training_rows)

    def _rows(self, X: Any, *, training: bool = False) -> Any:
        """Frames, records and items go as they are. Anything else is checked as a matrix."""
        if not training:
            check_is_fitted(self)
        if is_frame(X):
            return validate_data(self, X, reset=training, skip_check_array=True)
        if sparse.issparse(X):
            return validate_data(self, X, reset=training, accept_sparse="csr")
        if isinstance(X, list | tuple) or getattr(X, "ndim", 2) == 1:
            first = next(iter(X), None)
            if isinstance(first, str | dict):
                return X
            if isinstance(first, list | tuple) and np.asarray(X, object).ndim == 2:
                X = np.array(X, object)  # NumPy would turn a mixed row's numbers into text
        rows = validate_data(self, X, reset=training, dtype=None, ensure_all_finite=False)
        if rows.dtype == object:  # a matrix has no nested cells
            return np.frompyfunc(lambda c: str(c) if isinstance(c, dict) else c, 1, 1)(rows)
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        takes = tags.input_tags
        takes.allow_nan = takes.string = takes.sparse = True
        tags.non_deterministic = True  # the clock decides how far the search gets
        return tags


def _labels(y: Any) -> Array:
    if y is None:
        raise InputError("Auto requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    check_classification_targets(labels)
    return labels


def _count_classes(labels: list[Label], weights: Array | None) -> int:
    if weights is None:
        return len(set(labels))
    return len({label for label, weight in zip(labels, weights, strict=True) if weight})
