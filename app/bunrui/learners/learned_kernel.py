from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictInt
from scipy.linalg import cho_factor, cho_solve

from bunrui.errors import InputError
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, RandomState, Task
from bunrui.learners.trial_rows import TrialRows
from bunrui.learners.tuning import HeldOut, Outlook, Params, Proposal, Trial, staged
from bunrui.numerics.arrays import Array, batches, dense
from bunrui.numerics.threads import factorising, spread
from bunrui.predictors.metric_kernel import MetricKernel, laplacian, lifted
from bunrui.schemas.fields import Count, Number

_MOST_FEATURES = 2000
_METRIC_ROWS, _GRADIENT_ROWS, _MOST_OUTPUTS = 1500, 500, 10


@dataclass(kw_only=True, eq=False, repr=False)
class LearnedKernel(Classifier):
    """Ridge regression with a Laplacian kernel, whose metric is learnt from its own gradients."""

    path, growth = "rounds", (2.0, 1.0)

    rounds: Annotated[
        StrictInt, Field(ge=0, le=20, description="How often the metric is learnt again.")
    ] = 1
    metric: Annotated[
        Literal["full", "diagonal"],
        Field(description="Any directions, or a weight for each feature."),
    ] = "full"
    bandwidth: Annotated[
        Number,
        Field(ge=1e-3, le=100, description="The kernel's, over the mean distance between rows."),
    ] = 2.0
    regularization: Annotated[
        Number, Field(ge=1e-3, le=1e6, description="Added to the kernel's diagonal.")
    ] = 0.1
    landmarks: Annotated[
        Count, Field(le=10_000, description="The most rows to fit on, drawn at random.")
    ] = 5000
    class_weight: ClassWeight = None
    random_state: RandomState = 0

    def least_bytes(self, rows: int, width: int, classes: int) -> int:
        return 4 * min(rows, self.landmarks) ** 2

    def learn(self, task: Task) -> Fitted:
        machine = _Machine(self, task)
        for _ in range(self.rounds):
            machine.learn_metric()
        predictor = machine.predictor()
        return Fitted(predictor, {"landmarks": len(predictor.vectors)})

    @classmethod
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        if outlook.kind != "vector" or outlook.sparse or outlook.width > _MOST_FEATURES / 2:
            return []
        return [
            Proposal(cls, 6, "rank", {"regularization": 0.5}),
            Proposal(
                cls, 11, "robust", {"regularization": 0.03, "bandwidth": 1.0}, follows_up=True
            ),
            Proposal(
                cls, 13, "robust", {"regularization": 0.5, "metric": "diagonal"}, follows_up=True
            ),
        ] * (asked or outlook.final_rows < 8000)

    @classmethod
    def settings(cls, proposal: Proposal, outlook: Outlook, rows: TrialRows) -> list[Params]:
        return [proposal.params | {"rounds": rounds} for rounds in range(3)]

    @classmethod
    def trial_seconds(cls, proposal: Proposal, outlook: Outlook) -> float:
        size = min(outlook.rows, cls.landmarks)
        return size**2 * (2e-8 + 2e-11 * size + 1e-10 * outlook.width) + 1e-9 * outlook.width**3

    @classmethod
    def _trial(cls, family: Sequence[Self], task: Task, held: HeldOut) -> list[Trial]:
        def stages() -> Iterator[tuple[Array, float]]:
            machine, done = _Machine(family[0], task), 0
            for learner in family:
                for _ in range(done, learner.rounds):
                    machine.learn_metric()
                done, predictor = learner.rounds, machine.predictor()
                yield predictor.values(held.rows), predictor.cost
                if task.is_late:
                    return

        return staged(stages(), held)


class _Machine:
    """The recursive feature machine of Radhakrishnan and others (2024)."""

    def __init__(self, learner: LearnedKernel, task: Task) -> None:
        if (width := task.rows.shape[1]) > _MOST_FEATURES:
            detail = f"learned_kernel takes up to {_MOST_FEATURES:,} features, not {width:,}."
            raise InputError(detail, code="too_large")
        self.learner, self.task = learner, task
        self.random = np.random.default_rng(learner.random_state)
        order = self.random.permutation(len(task.targets))[: learner.landmarks]
        self.rows, self.origin = dense(task.rows[order]), task.rows.mean(axis=0)
        self.rows -= self.origin
        weights = task.row_weights(learner.class_weight)
        self.shares = np.bincount(task.targets, weights) / weights.sum()
        self.weights = (weights[order] / weights.mean()).astype(np.float32)
        self.wanted = (task.targets[order, None] == np.arange(len(self.shares))) - self.shares
        self._use(np.eye(width))

    def _use(self, metric: Array) -> None:
        """Stretched so that the mean squared distance is 1 / bandwidth²."""
        reach = np.sqrt(2 * (self.rows[:_METRIC_ROWS] @ metric).var(axis=0).sum())
        self.metric: Array = metric / ((reach or 1.0) * self.learner.bandwidth)
        self._solutions: dict[int, tuple[Array, Array]] = {}

    def _solved(self, kept: int) -> tuple[Array, Array]:
        """The first `kept` rows as the metric places them, and their weights in a fit on them."""
        if kept in self._solutions:
            return self._solutions[kept]
        placed = self.rows[:kept] @ self.metric
        left, right = (
            lifted(placed.astype(np.float32), True),
            lifted(placed.astype(np.float32), False),
        )
        gram, ridge = np.zeros((kept, kept), np.float32), self.learner.regularization

        def fill(part: slice) -> None:
            self.task.progress(0.0)
            gram[part, : part.stop] = laplacian(left[part], right[: part.stop])[0]

        spread(fill, batches(kept, kept, 1 << 17))
        weights, wanted = self.weights[:kept], self.wanted[:kept].astype(np.float32)
        np.fill_diagonal(gram, 1 + ridge / weights)
        with factorising(kept):
            factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
            found = cho_solve(factor, wanted, check_finite=False)
        self._solutions[kept] = placed, found.astype(float)
        return self._solutions[kept]

    def learn_metric(self) -> None:
        """It becomes the mean outer product of the fitted function's gradients."""
        size = min(len(self.rows), _METRIC_ROWS)
        placed, weights = self._solved(size)
        if weights.shape[1] == 2:
            weights = weights[:, :1]
        elif weights.shape[1] > _MOST_OUTPUTS:
            weights = weights @ self.random.normal(size=(weights.shape[1], _MOST_OUTPUTS))
        some = placed[:_GRADIENT_ROWS]
        values, apart = laplacian(lifted(some, True), lifted(placed, False))
        pulls = np.where(apart < -2e-3, values / apart, 0)  # a row has no slope at its own cusp
        gradients = (
            np.vstack([(pulls @ w)[:, None] * some - (pulls * w) @ placed for w in weights.T])
            @ self.metric.T
        )
        if self.learner.metric == "diagonal":
            sizes, axes = np.square(gradients).sum(axis=0), np.eye(len(self.metric))
        else:
            sizes, axes = np.linalg.eigh(gradients.T @ gradients)
        if sizes.max() > 0:
            kept = sizes > 1e-6 * sizes.max()
            self._use(axes[:, kept] * (sizes[kept] / sizes.max()) ** 0.5)

    def predictor(self) -> MetricKernel:
        vectors, weights = self._solved(len(self.rows))
        return MetricKernel(
            origin=self.origin,
            metric=self.metric,
            vectors=vectors,
            weights=weights,
            shares=self.shares,
        )
