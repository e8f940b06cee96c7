from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Cost, Fitted, Task, thinned
from bunrui.learners.trial_rows import TrialRows
from bunrui.learners.tuning import HeldOut, Outlook, Params, Proposal, Trial, staged
from bunrui.numerics.arrays import Array
from bunrui.numerics.softmax_regression import SoftmaxRegression
from bunrui.predictors.linear import LinearScores
from bunrui.schemas.fields import Count, Number


@dataclass(kw_only=True, eq=False, repr=False)
class Logistic(Classifier):
    """Logistic regression with an L2 penalty, by a softmax over all classes."""

    path, encoding, scores_log_odds = "C", "linear", True

    C: Annotated[
        Cost, Field(description="The weight of the rows' log loss, against the penalty.")
    ] = 1.0
    tolerance: Annotated[
        Number,
        Field(ge=1e-12, le=1, description="Stop when three steps gain less than this share."),
    ] = 1e-6
    max_steps: Annotated[Count, Field(description="The most steps, each over all rows.")] = 500
    class_weight: ClassWeight = None

    def learn(self, task: Task) -> Fitted:
        regression = self._regression(task)
        values, converged = self._solve(regression, task)
        history = thinned([{"epoch": at, "loss": value} for at, value in enumerate(values)])
        predictor, facts = _machine(regression), {"objective": values[-1], "history": history}
        cut_short = (
            {} if converged or len(values) > self.max_steps else {"max_steps": len(values) - 1}
        )
        return Fitted(predictor, facts, cut_short, converged)

    def _regression(self, task: Task) -> SoftmaxRegression:
        weights = task.row_weights(self.class_weight)
        priors = task.log_priors(weights)
        return SoftmaxRegression(
            task.rows, task.targets, weights, np.diff(priors) if len(priors) == 2 else priors
        )

    def _solve(self, regression: SoftmaxRegression, task: Task) -> tuple[list[float], bool]:
        def go_on(steps: int) -> bool:
            task.progress(1 - 0.97**steps)
            return steps < self.max_steps and not (steps and task.is_late)

        return regression.solve(self.C, self.tolerance, go_on)

    @classmethod
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        if outlook.kind != "vector":
            return []
        if outlook.sparse:  # each step is dear, and the last few change no ranking
            rough = {"tolerance": 0.01}
            return [
                Proposal(cls, 0, "minmax", params=rough | {"C": 10.0}),
                Proposal(cls, 4, "minmax", params=rough | {"C": 1.0}),
            ]
        if outlook.is_vast:
            return [Proposal(cls, 0, "robust", {"C": 0.1, "tolerance": 0.003})]
        return [Proposal(cls, 0, "piecewise"), Proposal(cls, 8, "robust", follows_up=True)]

    @classmethod
    def settings(cls, proposal: Proposal, outlook: Outlook, rows: TrialRows) -> list[Params]:
        if "C" in proposal.params:
            return [proposal.params | {"C": proposal.params["C"] * more} for more in (1, 3)]
        costs = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0) if outlook.compares else (10.0,)
        return [{"C": cost, "tolerance": 0.001} for cost in costs]

    @classmethod
    def trial_seconds(cls, proposal: Proposal, outlook: Outlook) -> float:
        return outlook.rows * (outlook.width + 20) * (outlook.outputs + 10) * 2e-9

    @classmethod
    def _trial(cls, family: Sequence[Self], task: Task, held: HeldOut) -> list[Trial]:
        """Each C starts from the solution before it."""

        def stages() -> Iterator[tuple[Array, float]]:
            regression = family[0]._regression(task)
            for learner in family:
                if (
                    not learner._solve(regression, task)[1]
                    and task.is_late
                    and learner is not family[0]
                ):
                    return
                predictor = _machine(regression)
                yield (
                    predictor.values(held.rows),
                    held.rows.size / held.rows.shape[0] * len(task.classes),
                )

        trials = staged(stages(), held)
        # From nothing, a fit takes about as long as the last three steps of the path.
        ends = [0.0, 0.0, 0.0, *(trial.seconds for trial in trials)]
        return [trial._replace(seconds=trial.seconds - ends[at]) for at, trial in enumerate(trials)]


def _machine(regression: SoftmaxRegression) -> LinearScores:
    weights = regression.weights.astype(float)
    weights = weights * [-0.5, 0.5] if weights.shape[1] == 1 else weights
    origin = regression.centre if regression.centre.any() else None
    return LinearScores(weights=weights[:-1], biases=weights[-1], origin=origin)
