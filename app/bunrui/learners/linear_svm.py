from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Cost, Fitted, RandomState, Task, linear_machine
from bunrui.numerics.arrays import (
    Matrix,
    flat_rows,
    is_sparse,
    sparse_if_mostly_zero,
    squared_norms,
)
from bunrui.numerics.hinge_newton import Estimate, Hinge, dual, newton
from bunrui.numerics.threads import spread
from bunrui.schemas.fields import Count, Number

_LEAST_ROWS = 5000
_WIDEST_FOR_NEWTON = 500


@dataclass(kw_only=True, eq=False, repr=False)
class LinearSvm(Classifier):
    """The hinge loss with an L2 penalty; one class against the rest."""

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
        rows = sparse_if_mostly_zero(task.rows)
        costs, problems = self.C * task.row_weights(self.class_weight), task.signs().T

        def solve(at: int) -> Estimate:
            return self._solve(
                Hinge(rows, np.ascontiguousarray(problems[at]), costs),
                lambda share: task.progress((at + min(share, 1)) / len(problems)),
            )

        found = spread(solve, range(len(problems)))
        predictor, facts = linear_machine(np.array([each.weights for each in found]))
        gap = max(sum(each.primal - each.dual for each in found), 0.0)
        facts |= {"objective": sum(each.primal for each in found), "duality_gap": gap}
        converged = all(each.is_within(self.tolerance) for each in found)
        return Fitted(predictor, facts, converged=converged)

    def _solve(self, hinge: Hinge, progress: Callable[[float], None]) -> Estimate:
        size, width = hinge.rows.shape
        if _is_tall(hinge.rows):
            most = self.max_epochs
            best = newton(hinge, self.tolerance, most, lambda passes: progress(passes / most))
        else:
            best = Estimate(np.zeros(width + 1), np.zeros(size))
        if not best.is_within(self.tolerance):
            self._descend(hinge, best, progress)
        return best

    def _descend(self, hinge: Hinge, best: Estimate, progress: Callable[[float], None]) -> None:
        """Improves `best` by coordinate descent from its dual point."""
        from bunrui.numerics.compiled.coordinate_descent import descend

        size, random = len(hinge.signs), np.random.default_rng(self.random_state)
        problem = *flat_rows(hinge.rows), hinge.signs, hinge.costs, squared_norms(hinge.rows) + 1
        alphas, weights = best.alphas, hinge.weights_of(best.alphas)
        visits, allowed, precision = (
            best.passes * size,
            self.max_epochs * max(size, _LEAST_ROWS),
            0.1,
        )
        while visits < allowed and not best.is_within(self.tolerance):
            # Rows set aside in one call all return in the next, so a mistake there is brief.
            most, seed = min(allowed - visits, 100 * size), random.integers(2**62)
            made = descend(*problem, alphas, weights, precision, most, seed)
            visits, precision = visits + made, precision / (3 if made < most else 1)
            best.dual = dual(alphas, weights)
            if (primal := hinge.primal(weights, 1 - hinge.margins(weights))) < best.primal:
                best.weights, best.primal = weights.copy(), primal
            progress(visits / allowed)


def _is_tall(rows: Matrix) -> bool:
    """Newton's steps cost width² a row, however sparse, but do not grow in number with the rows."""
    size, width = rows.shape
    rows_a_feature = 100 * size * width / max(rows.nnz, 1) if is_sparse(rows) else 20
    return bool(width <= _WIDEST_FOR_NEWTON and size >= max(_LEAST_ROWS, rows_a_feature * width))
