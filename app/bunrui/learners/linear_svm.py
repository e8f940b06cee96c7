from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Cost, Fitted, RandomState, Task, linear_machine
from bunrui.numerics.arrays import Array, flat_rows, sparse_if_mostly_zero, squared_norms
from bunrui.numerics.threads import spread
from bunrui.schemas.fields import Count, Number

_LEAST_VISITS = 5_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class LinearSvm(Classifier):
    """The hinge loss with an L2 penalty, by dual coordinate descent; one class against the rest."""

    encoding = "linear"

    C: Cost = 1.0
    tolerance: Annotated[
        Number, Field(ge=1e-12, le=1, description="The duality gap to stop at, as a share.")
    ] = 0.001
    max_epochs: Annotated[Count, Field(description="The most work, in passes over all rows.")] = (
        1000
    )
    class_weight: ClassWeight = None
    random_state: RandomState = 0

    def learn(self, task: Task) -> Fitted:
        from bunrui.numerics.compiled.coordinate_descent import descend

        rows = sparse_if_mostly_zero(task.rows)
        flat = flat_rows(rows)
        costs, curvatures = self.C * task.row_weights(self.class_weight), squared_norms(rows) + 1
        problems = np.ascontiguousarray(task.signs().T)
        allowed = self.max_epochs * max(len(costs), _LEAST_VISITS // 1000)

        def solve(at: int) -> tuple[Array, float, float]:
            signs, random = problems[at], np.random.default_rng(self.random_state)
            alphas, weights = np.zeros(len(signs)), np.zeros(rows.shape[1] + 1)
            visits, precision = 0, 0.1
            while True:
                # Rows set aside in one call all return in the next, so a mistake there is brief.
                most, seed = min(allowed - visits, 100 * len(signs)), random.integers(2**62)
                made = descend(
                    *flat, signs, costs, curvatures, alphas, weights, precision, most, seed
                )
                visits, precision = visits + made, precision / (3 if made < most else 1)
                hinge = costs @ np.maximum(1 - signs * (rows @ weights[1:] + weights[0]), 0)
                primal, dual = hinge + weights @ weights / 2, alphas.sum() - weights @ weights / 2
                task.progress((at + min(visits / allowed, 1)) / len(problems))
                if primal - dual <= self.tolerance * primal or visits >= allowed:
                    return weights, float(primal), float(primal - dual)

        weights, primals, gaps = map(
            np.array, zip(*spread(solve, range(len(problems))), strict=True)
        )
        predictor, facts = linear_machine(weights)
        facts |= {"objective": float(primals.sum()), "duality_gap": max(float(gaps.sum()), 0.0)}
        return Fitted(predictor, facts, converged=bool((gaps <= self.tolerance * primals).all()))
