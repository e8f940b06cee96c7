"""What a learner is given and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import numpy as np
from pydantic import Field

from bunrui.errors import InputError, quote, quote_all
from bunrui.numerics.arrays import Array, Matrix
from bunrui.predictors.base import Predictor
from bunrui.schemas.fields import Label, Number, Seed

ClassWeight: TypeAlias = Annotated[
    Literal["balanced"] | dict[Label, Annotated[Number, Field(ge=1e-9, le=1e9)]] | None,
    Field(description="`balanced`, or a weight for each label; labels left out weigh 1."),
]
RandomState: TypeAlias = Annotated[
    Seed | None, Field(description="Seeds the random choices; by default the request's `seed`.")
]

_MAX_HISTORY = 200
Value = TypeVar("Value")


@dataclass(frozen=True)
class Task:
    rows: Matrix
    targets: Array
    """Each row's position in `classes`. Every class has a row."""
    classes: Sequence[Label]
    progress: Callable[[float], None] = lambda _: None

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
            return len(self.targets) / (len(self.classes) * np.bincount(self.targets))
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


def label_text(label: Label) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def thinned(history: list[Value]) -> list[Value]:
    """Evenly spaced entries, the first and last among them, few enough to store and plot."""
    if len(history) <= _MAX_HISTORY:
        return history
    return [history[round(at)] for at in np.linspace(0, len(history) - 1, _MAX_HISTORY)]
