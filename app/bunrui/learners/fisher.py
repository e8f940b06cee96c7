from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field

from bunrui.learners.base import ProjectingClassifier
from bunrui.learners.task import ClassWeight, Fitted, Task
from bunrui.numerics.arrays import Array, squared_norms
from bunrui.numerics.discriminant import Discriminant, discriminant
from bunrui.numerics.subspaces import check_order
from bunrui.numerics.threads import factorising
from bunrui.predictors.linear import LinearScores, linear_map
from bunrui.schemas.fields import NonNegative

Priors: TypeAlias = Annotated[
    Literal["empirical", "equal"],
    Field(description="Whether frequent classes are favoured, or the boundary lies midway."),
]


@dataclass(kw_only=True, eq=False, repr=False)
class Fisher(ProjectingClassifier):
    """Fisher's linear discriminant: the directions that part the classes most for their spread."""

    takes_weights = False

    shrinkage: Annotated[
        Literal["auto"] | Annotated[NonNegative, Field(le=1)],
        Field(description="0 is the plain method, 1 the direction between the means."),
    ] = "auto"
    priors: Priors = "empirical"
    class_weight: ClassWeight = None

    def learn(self, task: Task) -> Fitted:
        check_order(task.rows, "fisher", "linear_svm")
        shrinkage = None if self.shrinkage == "auto" else self.shrinkage
        with factorising(min(task.rows.shape)):
            found = discriminant(task.rows, task.targets, len(task.classes), shrinkage)
        weights, biases = class_functions(found, task, self.priors, self.class_weight)
        facts: dict[str, Any] = {"criterion": float(found.ratios.sum())}
        if len(task.classes) == 2:
            axis = found.axes[:, 0]
            facts["direction"] = (axis / (np.linalg.norm(axis) or 1.0)).tolist()
        return Fitted(
            LinearScores(weights=weights, biases=biases, origin=found.centre),
            facts,
            {"shrinkage": found.shrinkage},
            projector=linear_map(found.centre, found.axes),
        )


def class_functions(
    found: Discriminant, task: Task, priors: Priors, class_weight: ClassWeight
) -> tuple[Array, Array]:
    """The weights and biases of each class's log density, less what all share."""
    shares = task.class_weights(class_weight)
    if priors == "empirical":
        shares = shares * np.bincount(task.targets)
    return found.axes @ found.means.T, np.log(shares / shares.sum()) - squared_norms(
        found.means
    ) / 2
