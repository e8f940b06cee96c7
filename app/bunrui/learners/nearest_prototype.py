from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from bunrui.errors import InputError, count, quote
from bunrui.learners.base import Classifier
from bunrui.learners.task import Fitted, Task, label_text
from bunrui.numerics.arrays import class_means, squared_norms
from bunrui.predictors.linear import LinearScores
from bunrui.schemas.fields import Label, Moderate

_FAR = 1e4


@dataclass(kw_only=True, eq=False, repr=False)
class NearestPrototype(Classifier):
    """One prototype a class; a row gets the class of the nearest."""

    takes_weights = False
    ignores_frequencies = True

    prototypes: Annotated[
        dict[Label, list[Moderate]] | None,
        Field(description="Label → vector, in the scaled space. Others use their centroid."),
    ] = None

    def learn(self, task: Task) -> Fitted:
        prototypes = class_means(task.rows, task.targets, len(task.classes))
        for position, vector in task.by_class(self.prototypes or {}, "prototypes").items():
            if len(vector) != prototypes.shape[1]:
                raise InputError(
                    f"The prototype of {quote(task.classes[position])} has "
                    f"{count(len(vector), 'value')}, but the rows have "
                    f"{count(prototypes.shape[1], 'feature')}.",
                    code="wrong_width",
                )
            prototypes[position] = vector

        # Far from zero, pᵀx − ½‖p‖² would round the difference between classes away.
        centre = prototypes.mean(axis=0)
        far = np.abs(centre).max() > _FAR * np.ptp(prototypes, axis=0).max()
        shifted = prototypes - centre if far else prototypes
        predictor = LinearScores(
            weights=shifted.T.copy(),
            biases=-squared_norms(shifted) / 2,
            origin=centre if far else None,
        )
        reported = dict(zip(map(label_text, task.classes), prototypes.tolist(), strict=True))
        return Fitted(predictor, {"prototypes": reported})
