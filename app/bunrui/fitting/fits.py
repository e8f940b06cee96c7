"""What training a classifier and training a projection share."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from bunrui.data.encoder import Encoder
from bunrui.data.selection import Features, LabelledData
from bunrui.fitting.executor import Executor, Progress
from bunrui.fitting.memory import require_memory
from bunrui.fitting.search.candidates import Candidate
from bunrui.kernels.precomputed import check_square
from bunrui.learners.base import Learner
from bunrui.learners.task import Fitted, Task
from bunrui.model.model import Member, Model
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import Importance, Metrics
from bunrui.schemas.rows import STRUCTURES
from bunrui.schemas.training import Metric, Scale

AnyLearner = TypeVar("AnyLearner", bound=Learner)
_READING_SHARE = 0.02


class Scored(NamedTuple):
    """A training's held-out rows, by their places in its table."""

    positions: Array
    targets: Array
    predicted: Array
    probabilities: Array


class Fit(NamedTuple):
    model: Model
    fitted: Fitted
    seconds: float


@dataclass(frozen=True)
class Result:
    learner: Learner
    data: Features
    scale: Scale
    model: Model
    fitted: Fitted
    seconds: float
    metric: Metric | None = None
    metrics: Metrics | None = None
    importance: list[Importance] | None = None
    scored: Scored | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Those that the request left open, and that training it again would need."""
    warnings: list[str] = field(default_factory=list)


class Stages:
    """Where a job's fits run, and how the progress of each adds to the job's."""

    def __init__(
        self,
        report: Callable[[float, str], None] = lambda *_: None,
        executor: Executor | None = None,
        memory_mb: int | None = None,
    ) -> None:
        self.executor, self.memory_mb = executor or Executor(), memory_mb
        self.report, self.begun, self.expected = report, 0, 1
        self._last_took, self._last_began = 0.0, time.monotonic()

    def require_room(self, learner: Learner | None, data: Features, classes: int) -> None:
        """Before any fit. The cells and the matrix made from them are held together."""
        numbers, levels = data.cells.numbers, sum(min(len(of), 100) for of in data.schema.levels)
        cells = 0 if data.schema.kind in STRUCTURES else numbers.size
        width = cells // data.cells.size + levels
        own = 0 if learner is None else learner.least_bytes(data.cells.size, width, classes)
        require_memory(8 * (2 * cells + 2 * data.cells.codes.size) + own, self.memory_mb)

    def expect(self, more_fits: int) -> None:
        self.expected += more_fits

    def seconds_left(self) -> float:
        """If each fit that is left takes a little longer than the last. Infinite once one has."""
        each, spent = 1.6 * self._last_took, time.monotonic() - self._last_began
        return each * (self.expected - self.begun + 1) - spent if spent < each else math.inf

    def begin(self, stage: str, fits: int = 1) -> Progress:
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


def fit_classifier(
    data: LabelledData, order: tuple[Candidate, Array | None, int], progress: Progress
) -> Fit:
    """`order` has the candidate, a fold's rows or None for the final fit, and the seed."""
    candidate, rows, seed = order
    part = data if rows is None else data.take(rows)
    encoder = Encoder.fit(part.cells, part.schema, candidate.scale)
    task = Task(
        encoder.encode(part.cells),
        part.targets,
        part.classes,
        progress,
        positions=part.positions,
        seed=seed,
        full_report=rows is None,
        final_size=data.cells.size,
    )
    started = time.perf_counter()
    fitted = candidate.learner.learn(task)
    seconds = time.perf_counter() - started
    member = Member(encoder, fitted.predictor, projector=fitted.projector)
    return Fit(Model(part.schema, (member,), part.classes), fitted, seconds)
