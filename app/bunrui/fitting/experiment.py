"""What every fit, trial and score of one training has in common."""

from dataclasses import dataclass

import numpy as np

from bunrui.data.folds import Folds
from bunrui.data.selection import LabelledData
from bunrui.fitting.executor import Executor
from bunrui.numerics.arrays import Array
from bunrui.schemas.training import Metric


@dataclass(frozen=True)
class Experiment:
    data: LabelledData
    folds: Folds
    validated: bool
    metric: Metric
    positive: int | None
    seed: int
    executor: Executor
    costs: Array | None = None

    @property
    def has_holdout(self) -> bool:
        """Whether one fit is validated, on rows like those that it was given."""
        return self.validated and self.folds.count == 1 and not self.folds.forward


def most_scored(classes: int) -> int:
    """Of a fold's rows, where a table is too large for all of them to be worth the time."""
    return int(np.clip(3_000_000 // classes, 3000, 25_000))
