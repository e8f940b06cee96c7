"""The scikit-learn face shared by all methods.

A learner is a keyword-only dataclass. Its fields are its parameters, and their annotations are the
one source of validation, of `/algorithms` and of the OpenAPI page.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bunrui.errors import InputError
from bunrui.kernels import Kernel, parse_kernel
from bunrui.learners.task import Fitted, Task
from bunrui.numerics.arrays import Array, Matrix, is_sparse
from bunrui.schemas.fields import CLOSED
from bunrui.schemas.findings import invalid


@cache
def _adapter(learner: type) -> TypeAdapter[Any]:
    return TypeAdapter(learner)


class Learner(BaseEstimator, ABC):  # type: ignore[misc]
    __pydantic_config__: ClassVar = CLOSED

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """A learner whose parameters have been checked."""
        try:
            return _adapter(cls).validate_python(_plain(params))
        except ValidationError as error:
            raise invalid(error.errors(), within="params") from None

    def describe(self) -> dict[str, Any]:
        """The parameters as JSON values, which `from_params` takes back."""
        return _adapter(type(self)).dump_python(self, mode="json")

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, but `kernel__gamma` swaps the kernel for a changed copy."""
        prefix = "kernel__"
        nested = {
            name.removeprefix(prefix): params.pop(name)
            for name in list(params)
            if name.startswith(prefix) and hasattr(self, "kernel")
        }
        super().set_params(**params)
        if nested:
            kernel = self.get_params(deep=False)["kernel"]
            kernel = kernel if isinstance(kernel, Kernel) else parse_kernel(kernel)
            if unknown := nested.keys() - kernel.get_params().keys():
                raise InputError(f"The {kernel.type} kernel has no parameter {min(unknown)!r}.")
            super().set_params(kernel=replace(kernel, **nested))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, Learner):  # type: ignore[misc]
    @abstractmethod
    def learn(self, task: Task) -> Fitted:
        """The method itself. Parameters and rows have been checked; `self` is left unchanged."""

    def fit(self, X: Any, y: Any) -> Self:
        checked = self.from_params(self.get_params(deep=False))
        rows, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        check_classification_targets(labels)
        classes, targets = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError("The labels hold only one class; two or more are needed.")
        fitted = checked.learn(Task(_canonical(rows), targets, classes.tolist()))
        self.classes_, self.predictor_ = classes, fitted.predictor
        self.facts_ = {"converged": fitted.converged, **fitted.facts}
        return self

    def class_scores(self, X: Any) -> Array:
        """One column a class, even for two."""
        check_is_fitted(self)
        rows = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return self.predictor_.scores(_canonical(rows))

    def decision_function(self, X: Any) -> Array:
        scores = self.class_scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Array:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]


def _canonical(rows: Matrix) -> Matrix:
    if not is_sparse(rows):
        return rows
    rows = sparse.csr_array(rows, copy=True)
    rows.sum_duplicates()
    return rows


def _plain(value: Any) -> Any:
    """NumPy values, as parameter grids hold them, turned into Python's."""
    if isinstance(value, Kernel):
        value = value.describe()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
