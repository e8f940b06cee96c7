from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from bunrui.errors import InputError
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, Task
from bunrui.numerics.arrays import squared_norms
from bunrui.numerics.discriminant import discriminant
from bunrui.numerics.threads import factorising
from bunrui.predictors.linear import LinearScores
from bunrui.schemas.fields import NonNegative

# The eigenproblem's order is the lesser of rows and features; this one takes about 2 GB.
_MAX_ORDER = 6000


@dataclass(kw_only=True, eq=False, repr=False)
class Fisher(Classifier):
    """Fisher's linear discriminant: the directions that part the classes most for their spread."""

    shrinkage: Annotated[
        Literal["auto"] | Annotated[NonNegative, Field(le=1)],
        Field(description="0 is the plain method, 1 the direction between the means."),
    ] = "auto"
    priors: Annotated[
        Literal["empirical", "equal"],
        Field(description="Whether frequent classes are favoured, or the boundary lies midway."),
    ] = "empirical"
    class_weight: ClassWeight = None

    def learn(self, task: Task) -> Fitted:
        size, width = task.rows.shape
        if min(size, width) > _MAX_ORDER:
            raise InputError(
                f"fisher needs at most {_MAX_ORDER:,} rows or at most {_MAX_ORDER:,} features, "
                f"and this table has {size:,} and {width:,}; try perceptron or svm.",
                code="too_large",
            )
        shrinkage = None if self.shrinkage == "auto" else self.shrinkage
        with factorising(min(size, width)):
            found = discriminant(task.rows, task.targets, len(task.classes), shrinkage)
        priors = task.class_weights(self.class_weight)
        if self.priors == "empirical":
            priors = priors * np.bincount(task.targets)
        predictor = LinearScores(
            weights=found.axes @ found.means.T,
            biases=np.log(priors / priors.sum()) - squared_norms(found.means) / 2,
            origin=found.centre,
        )
        facts: dict[str, Any] = {"criterion": float(found.ratios.sum())}
        if len(task.classes) == 2:
            axis = found.axes[:, 0]
            facts["direction"] = (axis / (np.linalg.norm(axis) or 1.0)).tolist()
        return Fitted(predictor, facts, resolved={"shrinkage": found.shrinkage})
