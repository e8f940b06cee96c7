from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field

from bunrui.errors import InputError
from bunrui.kernels import AnyKernel
from bunrui.learners.base import Classifier
from bunrui.learners.shared_matrices import SharedMatrices
from bunrui.learners.task import ClassWeight, Fitted, Task
from bunrui.learners.tuning import Outlook, Proposal, Setting, Trial
from bunrui.numerics.arrays import Matrix, is_sparse
from bunrui.predictors.vote import Metric, NeighbourVote, Weighting
from bunrui.schemas.fields import Count


@dataclass(kw_only=True, eq=False, repr=False)
class Knn(Classifier):
    """A vote among the k nearest training rows, found by exact search."""

    path, growth = "k", 1.7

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
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        own = [Proposal(cls, 8, params={"weights": "distance"})] * (outlook.kind == "vector")
        return own + super().proposals(outlook, asked)

    @classmethod
    def settings(
        cls, proposal: Proposal, outlook: Outlook, task: Task, shared: SharedMatrices
    ) -> list[Setting]:
        ks = (1, 3, 7, 15, 31) if outlook.compares else (1,)
        return [Setting(proposal.params | {"k": k}) for k in ks]

    @classmethod
    def _trial(cls, family: Sequence[Self], task: Task, held_out: Matrix) -> list[Trial]:
        """One search serves every k."""
        task.progress(0.0)
        vote, ks = (
            family[0].learn(task).predictor,
            [min(knn.k, len(task.targets)) for knn in family],
        )
        assert isinstance(vote, NeighbourVote)
        return [Trial(scores) for scores in vote.scores_for_each(ks, held_out)]
