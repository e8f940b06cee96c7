from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field

from bunrui.errors import InputError
from bunrui.kernels import AnyKernel
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, Task
from bunrui.learners.trial_rows import TrialRows
from bunrui.learners.tuning import HeldOut, Outlook, Params, Proposal, Trial
from bunrui.numerics.arrays import is_sparse
from bunrui.predictors.vote import Metric, NeighbourVote, Weighting
from bunrui.schemas.fields import Count


@dataclass(kw_only=True, eq=False, repr=False)
class Knn(Classifier):
    """A vote among the k nearest training rows, found by exact search."""

    takes_weights = False
    path, growth = "k", (1.7, 1.0)

    k: Annotated[Count, Field(description="How many neighbours vote; at most the rows.")] = 5
    weights: Annotated[
        Weighting, Field(description="Equal votes, or votes in inverse proportion to distance.")
    ] = "uniform"
    metric: Annotated[Metric, Field(description="The distance between rows.")] = "euclidean"
    kernel: Annotated[
        AnyKernel | None,
        Field(description="In place of metric: the distance in its feature space."),
    ] = None
    class_weight: ClassWeight = None

    def learn(self, task: Task) -> Fitted:
        if is_sparse(task.rows) and self.metric == "chebyshev":
            raise InputError(
                f"The {self.metric} metric cannot take sparse rows; use another.",
                code="unsupported",
            )
        rows, kernel = task.rows, None
        if self.kernel is not None:
            if self.metric != "euclidean":
                raise InputError("Give knn a metric or a kernel, not both.")
            resolved, rows = self.kernel.fitted(rows, task.positions, task.seed)
            kernel = resolved.describe()
        k = min(self.k, len(task.targets))
        predictor = NeighbourVote(
            rows=rows.copy(),
            targets=task.targets,
            class_weights=task.class_weights(self.class_weight),
            k=k,
            weighting=self.weights,
            metric=self.metric,
            kernel=kernel,
        )
        return Fitted(predictor, resolved={"k": k, "kernel": kernel})

    @classmethod
    def settings(cls, proposal: Proposal, outlook: Outlook, rows: TrialRows) -> list[Params]:
        ks = (1, 3, 7, 15, 31) if outlook.compares else (1,)
        return [proposal.params | {"k": k, "weights": "distance"} for k in ks]

    @classmethod
    def trial_seconds(cls, proposal: Proposal, outlook: Outlook) -> float:
        return outlook.rows**2 * (20 + outlook.width * (1 + 20 * outlook.sparse)) * 3e-11

    @classmethod
    def _trial(cls, family: Sequence[Self], task: Task, held: HeldOut) -> list[Trial]:
        """One search serves every k."""
        task.progress(0.0)
        vote, ks = (
            family[0].learn(task).predictor,
            [min(knn.k, len(task.targets)) for knn in family],
        )
        assert isinstance(vote, NeighbourVote)
        return [Trial(scores, 0.0, vote.cost) for scores in vote.scores_for_each(ks, held.rows)]
