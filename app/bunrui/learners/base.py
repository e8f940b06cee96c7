"""The scikit-learn face shared by all methods.

A learner is a keyword-only dataclass. Its fields are its parameters, and their annotations are the
one source of validation, of `/algorithms` and of the OpenAPI page.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError
from pydantic.alias_generators import to_snake
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from bunrui.errors import InputError
from bunrui.kernels import Kernel, parse_kernel
from bunrui.kernels.items import Items, hashes
from bunrui.kernels.precomputed import check_square
from bunrui.learners.linear_form import linear_form
from bunrui.learners.probabilities import Probabilities
from bunrui.learners.sample_weights import checked_weights
from bunrui.learners.task import Fitted, Task
from bunrui.learners.trial_rows import Split, TrialRows
from bunrui.learners.tuning import HeldOut, Outlook, Params, Proposal, Trial, structured_proposals
from bunrui.numerics.arrays import Array, Matrix, is_sparse
from bunrui.numerics.calibration import Calibration
from bunrui.numerics.threads import spread
from bunrui.numerics.weights import whole_repeats
from bunrui.schemas.fields import CLOSED
from bunrui.schemas.findings import invalid
from bunrui.schemas.rows import STRUCTURES, InputKind
from bunrui.schemas.training import Encoding

_AS_ROWS = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}


@cache
def _adapter(learner: type) -> TypeAdapter[Any]:
    return TypeAdapter(learner)


class Learner(BaseEstimator, ABC):  # type: ignore[misc]
    __pydantic_config__: ClassVar = CLOSED
    takes_gaps: ClassVar = False
    in_own_units: ClassVar = False
    """Whether the method's input must be left unscaled."""

    @classmethod
    def algorithm(cls) -> str:
        """Its name in requests."""
        return to_snake(cls.__name__)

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
            kernel = self.own_kernel() or parse_kernel({})
            if unknown := nested.keys() - kernel.get_params().keys():
                raise InputError(f"The {kernel.type} kernel has no parameter {min(unknown)!r}.")
            super().set_params(kernel=replace(kernel, **nested))
        return self

    @abstractmethod
    def learn(self, task: Task) -> Fitted:
        """The method itself. Parameters and rows have been checked; `self` is left unchanged."""

    def least_bytes(self, rows: int, width: int, classes: int) -> int:
        """Memory that a fit is sure to need beside its rows."""
        return 8 * min(rows, getattr(self, "landmarks", None) or 0) ** 2

    def own_kernel(self) -> Kernel | None:
        kernel = getattr(self, "kernel", None)
        return kernel if isinstance(kernel, Kernel | None) else parse_kernel(kernel)

    @property
    def takes(self) -> InputKind:
        kernel = self.own_kernel()
        return "vector" if kernel is None else kernel.takes

    def _rows(self, X: Any, *, training: bool = False) -> Matrix:
        if not training:
            check_is_fitted(self)
        if self.takes in STRUCTURES:
            return Items(list(X))
        finite = "allow-nan" if self.takes_gaps else True
        return _canonical(
            validate_data(self, X, reset=training, ensure_all_finite=finite, **_AS_ROWS)
        )

    def _checked(self) -> Self:
        return self.from_params(self.get_params(deep=False))

    def _keep(self, fitted: Fitted) -> Self:
        self.predictor_, self.projector_ = fitted.predictor, fitted.projector or fitted.paired
        self.facts_ = {"converged": fitted.converged, **fitted.facts}
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.takes_gaps
        tags.input_tags.pairwise = self.takes == "gram"
        return tags


class Classifier(ClassifierMixin, Learner):  # type: ignore[misc]
    ignores_frequencies: ClassVar = False
    has_risk_bound: ClassVar = False
    scores_log_odds: ClassVar = False
    """Whether its scores' softmax is already calibrated by the fit itself."""
    takes_weights: ClassVar = True
    """If not, weights must be whole numbers, by which its rows are repeated."""
    path: ClassVar[str | None] = None
    """The parameter whose values `trials` can try together."""
    growth: ClassVar = 1.0, 0.0
    """The powers of the rows that a fit's time and its predictor's cost follow."""
    encoding: ClassVar[Encoding] = "plain"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = y
        # These checks cost more than a small fit, and such an array cannot fail them.
        if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"):
            check_classification_targets(labels := validate_data(self, y=y))
        rows = self._rows(X, training=True)
        if rows.shape[0] != len(labels):
            raise InputError(f"There are {rows.shape[0]:,} rows and {len(labels):,} labels.")
        learner, places, weights = self._checked(), None, None
        if sample_weight is not None:
            weights = checked_weights(sample_weight, len(labels))
            if (places := learner.repeats_for(weights)) is None:
                weights = weights[places := np.flatnonzero(weights)]
            else:
                weights = None
            rows, labels = rows[places], labels[places]
        classes, targets = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError("The labels hold only one class; two or more are needed.")
        task = Task(rows, targets, classes.tolist(), positions=places, weights=weights)
        self._keep(learner.learn(task))
        self.classes_ = classes
        self._probabilities = (
            Probabilities(Calibration())
            if self.scores_log_odds
            else Probabilities.later(learner.learn, learner.favours_some_classes, task)
        )
        return self

    def repeats_for(self, weights: Array) -> Array | None:
        """The rows to fit on in place of these weights, or None to take them as they are."""
        repeats = whole_repeats(weights)
        if repeats is None and not self.takes_weights:
            raise InputError(
                f"{self.algorithm()} can only repeat rows, so its weights must be small whole "
                "numbers; logistic, svm, mlp and the trees take any.",
                code="unsupported",
            )
        return repeats

    def favours_some_classes(self, uneven: bool) -> bool:
        """Whether its rule departs from the classes' frequencies, which are `uneven` or not."""
        equal_priors = self.ignores_frequencies or getattr(self, "priors", None) == "equal"
        return getattr(self, "class_weight", None) is not None or (uneven and equal_priors)

    def class_scores(self, X: Any) -> Array:
        """One column a class, even for two."""
        rows = self._rows(X)
        return self.predictor_.scores(rows)

    def decision_function(self, X: Any) -> Array:
        return self._decisions(self.class_scores(X))

    def _decisions(self, scores: Array) -> Array:
        if scores.shape[1] > 2:
            return scores
        return (scores[:, 1] - scores[:, 0]) / (1 if self.scores_log_odds else 2)

    @property
    def coef_(self) -> Array:
        """Of a linear method: `decision_function` is X @ coef_.T + intercept_."""
        check_is_fitted(self)
        return np.atleast_2d(self._decisions(linear_form(self.predictor_)[0]).T)

    @property
    def intercept_(self) -> Array:
        check_is_fitted(self)
        return self._decisions(linear_form(self.predictor_)[1][None]).ravel()

    def predict_proba(self, X: Any) -> Array:
        """The first call calibrates them on held-out rows, which takes up to five more fits."""
        rows = self._rows(X)
        return self._probabilities.of(self.predictor_, rows)

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.classes_[self.predictor_.best(rows)]

    @classmethod
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        """What `auto` should try. By default nothing, unless the request has asked for it."""
        if outlook.kind != "vector":
            return (
                structured_proposals(cls, outlook.kind) if asked and hasattr(cls, "kernel") else []
            )
        return [Proposal(cls, 50), Proposal(cls, 50, "none")] * asked

    @classmethod
    def settings(cls, proposal: Proposal, outlook: Outlook, rows: TrialRows) -> list[Params]:
        """They differ only in `path`, and the plainest or quickest comes first."""
        return [rows.params_of(proposal)]

    @classmethod
    def trial_seconds(cls, proposal: Proposal, outlook: Outlook) -> float:
        """The least in which one trial can be of use, on one core of today's."""
        return 2e-8 * outlook.rows ** cls.growth[0] * outlook.width

    @classmethod
    def trials(
        cls, family: Sequence[Self], rows: TrialRows, splits: Sequence[Split]
    ) -> list[list[Trial]]:
        """[split][learner]. A split's list ends early if the rest are not worth their time."""
        return spread(lambda split: cls._trial(family, *rows.fold(split)), splits)

    @classmethod
    def _trial(cls, family: Sequence[Self], task: Task, held: HeldOut) -> list[Trial]:
        trials = []
        for learner in family:
            started, predictor = time.perf_counter(), learner.learn(task).predictor
            seconds = time.perf_counter() - started
            trials.append(Trial(predictor.scores(held.rows), seconds, predictor.cost))
            if task.is_late:
                break
        return trials


class ProjectingClassifier(TransformerMixin, Classifier):  # type: ignore[misc]
    def transform(self, X: Any) -> Array:
        rows = self._rows(X)
        assert self.projector_ is not None
        return self.projector_.values(rows)


class Projection(TransformerMixin, Learner):  # type: ignore[misc]
    def fit(self, X: Any, y: Any = None) -> Self:
        rows = self._rows(X, training=True)
        if rows.shape[0] < 2:
            raise InputError("A projection needs two or more rows, and there is 1 sample.")
        if self.takes == "gram":
            check_square(*rows.shape)
        order = np.argsort(hashes(rows), kind="stable")  # so that the given order decides nothing
        task = Task(rows[order], paired=self._paired(y, order), positions=order)
        return self._keep(self._checked().learn(task))

    def _paired(self, y: Any, order: Array) -> Matrix:
        return None

    def transform(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.predictor_.values(rows)


class PairedProjection(Projection):
    """Learns from a second matrix, given as `y`."""

    @property
    def paired_takes(self) -> InputKind:
        return "vector"

    def _second_view(self, y: Any) -> Matrix:
        if y is None:
            raise InputError("This method requires y to be passed, but the target y is None.")
        if self.paired_takes in STRUCTURES:
            return Items(list(y))
        rows = check_array(y, ensure_2d=False, input_name="y", **_AS_ROWS)
        return _canonical(rows[:, None] if rows.ndim == 1 else rows)

    def _paired(self, y: Any, order: Array) -> Matrix:
        rows = self._second_view(y)
        check_consistent_length(np.empty(rows.shape[0]), order)
        return rows[order]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class TwoViewProjection(PairedProjection):
    def transform_paired(self, y: Any) -> Array:
        check_is_fitted(self)
        assert self.projector_ is not None
        return self.projector_.values(self._second_view(y))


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
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
