"""What a learner is given and what it gives back."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import numpy as np
from pydantic import Field

from bunrui.errors import InputError, quote, quote_all
from bunrui.kernels import AnyKernel, Kernel, Rbf
from bunrui.numerics.arrays import Array, Matrix
from bunrui.predictors.base import Predictor
from bunrui.predictors.linear import LinearScores
from bunrui.schemas.fields import Count, Label, Number, Seed

ClassWeight: TypeAlias = Annotated[
    Literal["balanced"] | dict[Label, Annotated[Number, Field(ge=1e-9, le=1e9)]] | None,
    Field(description="`balanced`, or a weight for each label; labels left out weigh 1."),
]
RandomState: TypeAlias = Annotated[
    Seed | None, Field(description="Seeds the random choices; by default the request's `seed`.")
]
Cost: TypeAlias = Annotated[
    Number, Field(ge=1e-12, le=1e12, description="The cost of a row inside the margin.")
]
Components: TypeAlias = Annotated[Count, Field(le=1000, description="The length of the output.")]
KernelChoice: TypeAlias = Annotated[AnyKernel, Field(description="The similarity between rows.")]
RBF = Rbf()

_MAX_HISTORY = 200
Value = TypeVar("Value")


@dataclass(frozen=True)
class Task:
    rows: Matrix
    targets: Array = field(default_factory=lambda: np.empty(0, np.intp))
    """Each row's position in `classes`. Every class has a row."""
    classes: Sequence[Label] = ()
    progress: Callable[[float], None] = lambda _: None
    paired: Matrix = None
    """A second view of the rows."""
    positions: Array | None = None
    """The rows' places in their table, if they are not the whole of it in order."""
    seed: int = 0
    full_report: bool = True
    """False if nobody will read the facts, so that costly ones may be left out."""
    final_size: int | None = None
    """In a fold, the rows of the fit that it stands for, whose choices by size it should copy."""
    deadline: float = math.inf
    """On the monotonic clock. A method that works in steps stops there, and says how far it got."""
    weights: Array | None = None
    """Above 0, and only for a method that `takes_weights`."""

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def part(self, rows: Array) -> "Task":
        positions = rows if self.positions is None else self.positions[rows]
        own = replace(self, weights=None if self.weights is None else self.weights[rows])
        return replace(own, rows=self.rows[rows], targets=self.targets[rows], positions=positions)

    def bind(self, kernel: Kernel) -> tuple[Kernel, Array | None, Matrix]:
        """The kernel resolved on these rows, its origin, and the rows as its `gram` takes them."""
        kernel, rows = kernel.fitted(self.rows, self.positions, self.seed)
        origin = kernel.origin(rows)
        return kernel, origin, rows if origin is None else rows - origin

    def signs(self) -> Array:
        """±1 for each class against the rest. Two classes need only the second's column."""
        first = 1 if len(self.classes) == 2 else 0
        return np.where(self.targets[:, None] == np.arange(first, len(self.classes)), 1.0, -1.0)

    def row_weights(self, class_weight: ClassWeight) -> Array:
        by_class = self.class_weights(class_weight)[self.targets]
        return by_class if self.weights is None else by_class * self.weights

    def log_priors(self, row_weights: Array) -> Array:
        shares = np.log(np.bincount(self.targets, row_weights))
        return shares - shares.mean()

    def by_class(self, values: Mapping[Label, Value], parameter: str) -> dict[int, Value]:
        """A map keyed by label, rekeyed by class position. JSON can only send its keys as text."""
        positions = {label_text(label): position for position, label in enumerate(self.classes)}
        for label in values:
            if label_text(label) not in positions:
                raise InputError(
                    f"{parameter} names {quote(label)}, which is not one of the classes "
                    f"({quote_all(self.classes)}).",
                    code="unknown_class",
                )
        return {positions[label_text(label)]: value for label, value in values.items()}

    def class_weights(self, class_weight: ClassWeight) -> Array:
        if class_weight == "balanced":
            totals = np.bincount(self.targets, self.weights)
            return totals.sum() / (len(self.classes) * totals)
        given = self.by_class(class_weight or {}, "class_weight")
        return np.array([given.get(position, 1.0) for position in range(len(self.classes))])


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    facts: dict[str, Any] = field(default_factory=dict)
    """What the fit found, as JSON values."""
    resolved: dict[str, Any] = field(default_factory=dict)
    """The values that parameters left to the data have taken."""
    converged: bool = True
    projector: Predictor | None = None
    """A classifier's projection."""
    paired: Predictor | None = None
    """The projection of the second view."""


def linear_machine(weights: Array) -> tuple[Predictor, dict[str, Any]]:
    """From a row a class, or one row for two, each with its bias first. Also gives the facts."""
    binary = len(weights) == 1
    machine = np.vstack([-weights, weights]) if binary else weights
    predictor = LinearScores(weights=machine[:, 1:].T.copy(), biases=machine[:, 0].copy())
    return predictor, {"weights": (weights[0] if binary else weights).tolist()}


def label_text(label: Label) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def thinned(history: list[Value]) -> list[Value]:
    """Evenly spaced entries, the first and last among them, few enough to store and plot."""
    if len(history) <= _MAX_HISTORY:
        return history
    return [history[round(at)] for at in np.linspace(0, len(history) - 1, _MAX_HISTORY)]
