import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bunrui.errors import InputError
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, RandomState, Task, label_text
from bunrui.numerics.arrays import is_sparse, squared_norms
from bunrui.numerics.prototypes import k_means, refined
from bunrui.predictors.linear import PiecewiseScores
from bunrui.schemas.fields import Count

_MOST_AUTOMATIC = 32
_MAX_CELLS = 10_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class PiecewiseLinear(Classifier):
    """Several prototypes a class, placed by k-means and refined by vector quantisation."""

    prototypes_per_class: Annotated[
        Literal["auto"] | Annotated[Count, Field(le=1000)],
        Field(description="By default the square root of the mean class's rows, up to 32."),
    ] = "auto"
    class_weight: ClassWeight = None
    random_state: RandomState = 0

    def learn(self, task: Task) -> Fitted:
        (size, width), classes = task.rows.shape, len(task.classes)
        affordable, each = _MAX_CELLS // (classes * width), self.prototypes_per_class
        if each == "auto":
            each = max(
                1, min(math.ceil(math.sqrt(size / classes)), _MOST_AUTOMATIC, affordable // 10)
            )
        if each > affordable:
            detail = f"Prototypes × features may be at most {_MAX_CELLS:,}; try linear_svm."
            raise InputError(detail, code="too_large")
        origin = None if is_sparse(task.rows) else task.rows.mean(axis=0)
        rows = task.rows if origin is None else task.rows - origin
        random = np.random.default_rng(self.random_state)
        placed = [k_means(rows[task.targets == c], each, random) for c in range(classes)]
        owners = np.repeat(np.arange(classes), [len(centres) for centres in placed])
        weights = task.row_weights(self.class_weight)
        prototypes, variance = refined(
            rows, task.targets, weights, np.vstack(placed), owners, random, task.progress
        )
        # As if each prototype were a Gaussian, and a class's weight its prior.
        favour = variance * np.log(task.class_weights(self.class_weight))
        predictor = PiecewiseScores(
            weights=prototypes.T.copy(),
            biases=favour[owners] - squared_norms(prototypes) / 2,
            origin=origin,
            starts=np.searchsorted(owners, np.arange(classes)),
        )
        shown = prototypes if origin is None else prototypes + origin
        reported = {
            label_text(c): shown[owners == at].tolist() for at, c in enumerate(task.classes)
        }
        return Fitted(predictor, {"prototypes": reported}, {"prototypes_per_class": each})
