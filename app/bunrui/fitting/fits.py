"""What training a classifier and training a projection share."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bunrui.data.encoder import Encoder
from bunrui.data.folds import stratified_sample
from bunrui.data.selection import Features, LabelledData
from bunrui.fitting.executor import Deadline, Executor, Progress
from bunrui.fitting.memory import require_memory
from bunrui.fitting.plan import Plan
from bunrui.fitting.search.candidates import Candidate
from bunrui.kernels.precomputed import check_square
from bunrui.learners.base import Learner
from bunrui.learners.task import Fitted, Task
from bunrui.model.model import Member, Model
from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import spread
from bunrui.schemas.models import Importance, Metrics, Thresholds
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
    clusters: Array
    """Rows that are right or wrong together share a number."""
    weights: Array


class Fit(NamedTuple):
    model: Model
    fitted: list[Fitted]
    """For each member."""
    seconds: float


@dataclass(frozen=True)
class Result:
    algorithm: str
    params: dict[str, Any]
    scale: Scale
    data: Features
    fit: Fit
    facts: dict[str, Any]
    metric: Metric | None = None
    metrics: Metrics | None = None
    importance: list[Importance] | None = None
    scored: Scored | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Those that the request left open, and that training it again would need."""
    warnings: list[str] = field(default_factory=list)
    thresholds: Thresholds | None = None

    @property
    def labelled(self) -> LabelledData | None:
        return self.data if isinstance(self.data, LabelledData) else None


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

    def require_room(self, learner: Learner | None, data: Features, classes: int) -> None:
        """Before any fit. The cells and the matrix made from them are held together."""
        numbers, levels = data.cells.numbers, sum(min(len(of), 100) for of in data.schema.levels)
        cells = 0 if data.schema.kind in STRUCTURES else numbers.size
        width = cells // data.cells.size + levels
        own = 0 if learner is None else learner.least_bytes(data.cells.size, width, classes)
        require_memory(8 * (2 * cells + 2 * data.cells.codes.size) + own, self.memory_mb)

    def expect(self, more_fits: int) -> None:
        self.expected += more_fits

    def begin(self, stage: str, fits: int = 1) -> Progress:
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


class Order(NamedTuple):
    plans: list[Plan]
    """They have the same `rows`, and a candidate that several name is fitted once."""
    rows: Array | None
    """A fold's, or None for the final fit."""
    seed: int
    deadline: Deadline


def fit_plans(data: LabelledData, order: Order, progress: Progress) -> list[Fit]:
    plans, rows, seed, deadline = order
    part, most = data if rows is None else data.take(rows), plans[0].rows or data.cells.size
    final_size = min(data.cells.size, most)
    if part.cells.size > most:
        part = part.take(stratified_sample(part.targets, most, seed))
    if part.repeats_rows and part.weights is not None:
        copies = np.arange(part.cells.size).repeat(part.weights.astype(np.intp))
        part = replace(part.take(copies), weights=None)
        final_size = round(final_size * float(np.mean(np.asarray(data.weights))))
    candidates = list(dict.fromkeys(candidate for plan in plans for candidate in plan.candidates))
    wanted = list(dict.fromkeys(candidate.encoding for candidate in candidates))
    found = spread(lambda how: Encoder.fit(part.cells, part.schema, *how, part.targets), wanted)
    encoded, shares = dict(zip(wanted, found, strict=True)), dict.fromkeys(candidates, 0.0)

    def learn(candidate: Candidate) -> Fitted:
        def report(share: float) -> None:
            shares[candidate] = share
            progress(sum(shares.values()) / len(shares))

        task = Task(
            encoded[candidate.encoding][1],
            part.targets,
            part.classes,
            report,
            positions=part.positions,
            seed=seed,
            full_report=rows is None,
            final_size=final_size,
            weights=part.weights,
            deadline=deadline.at,
        )
        return candidate.learner.learn(task)

    started = time.perf_counter()
    fitted = dict(zip(candidates, spread(learn, candidates), strict=True))
    seconds, positions = (
        time.perf_counter() - started,
        None if np.array_equal(part.positions, np.arange(data.table_size)) else part.positions,
    )

    def fit_of(plan: Plan) -> Fit:
        members = (
            Member(
                encoded[c.encoding][0],
                fitted[c].predictor,
                weight,
                None if plan.is_blend else fitted[c].projector,
            )
            for c, weight in plan.members
        )
        model = Model(part.schema, tuple(members), part.classes, positions=positions)
        return Fit(model, [fitted[candidate] for candidate in plan.candidates], seconds)

    return [fit_of(plan) for plan in plans]
