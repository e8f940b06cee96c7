"""What every fit, trial and score of one training has in common."""

from dataclasses import dataclass

from bunrui.data.folds import Folds
from bunrui.data.selection import LabelledData
from bunrui.fitting.executor import Executor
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
