"""What training a classifier and training a projection share."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bunrui.data.selection import Features
from bunrui.jobs.work import Report
from bunrui.kernels.precomputed import check_square
from bunrui.learners.base import Learner
from bunrui.learners.task import Fitted
from bunrui.schemas.models import Importance, Metrics
from bunrui.schemas.training import Metric, Scale
from bunrui.services.pipeline import Pipeline

AnyLearner = TypeVar("AnyLearner", bound=Learner)
_READING_SHARE = 0.02


@dataclass(frozen=True)
class Result:
    learner: Learner
    data: Features
    scale: Scale
    pipeline: Pipeline
    fitted: Fitted
    seconds: float
    metric: Metric | None = None
    metrics: Metrics | None = None
    importance: list[Importance] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Those that the request left open, and that training it again would need."""
    warnings: list[str] = field(default_factory=list)


class Stages:
    """Turns the progress of each fit into the progress of the job."""

    def __init__(self, report: Report) -> None:
        self.report, self.begun, self.expected = report, 0, 1
        self._last_took, self._last_began = 0.0, time.monotonic()

    def expect(self, more_fits: int) -> None:
        self.expected += more_fits

    def seconds_left(self) -> float:
        """If each fit that is left takes a little longer than the last. Infinite once one has."""
        each, spent = 1.6 * self._last_took, time.monotonic() - self._last_began
        return each * (self.expected - self.begun + 1) - spent if spent < each else math.inf

    def begin(self, stage: str, fits: int = 1) -> Callable[[float], None]:
        now = time.monotonic()
        self._last_took, self._last_began = now - self._last_began, now
        done, self.begun = self.begun, self.begun + fits

        def at(share: float) -> None:
            fitting = (0.99 - _READING_SHARE) * min((done + fits * share) / self.expected, 1)
            self.report(_READING_SHARE + fitting, stage)

        at(0.0)
        return at


def prepared(learner: AnyLearner, data: Features, scale: Scale) -> tuple[AnyLearner, Scale]:
    """The learner, told of the table's columns, and the scaling that suits its input."""
    if learner.takes == "gram":
        check_square(data.table_size, len(data.schema.names))
    if data.schema.named and (kernel := learner.own_kernel()):
        named = kernel.for_columns(data.schema.names).describe()
        learner = learner.from_params(learner.describe() | {"kernel": named})
    return learner, scale if learner.takes == "vector" and not learner.in_own_units else "none"
