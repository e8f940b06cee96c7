import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, StrictBool

from bunrui.errors import InputError, quote
from bunrui.kernels import Kernel
from bunrui.kernels.gram import Gram
from bunrui.learners.base import Classifier
from bunrui.learners.task import RBF, ClassWeight, Cost, Fitted, KernelChoice, Task, thinned
from bunrui.numerics.arrays import Array, Matrix, batches
from bunrui.numerics.enclosing_ball import enclosing_radius
from bunrui.numerics.smo import DualSolution, Round, solve_dual, solve_hard_margin
from bunrui.numerics.threads import one_blas_thread, spread
from bunrui.predictors.duels import Duels
from bunrui.schemas.fields import Number

_DUELS_AT_ONCE = 256
_ROWS_A_CLASS_FOR_THREADS = 150
_LEAST_HARD_MARGIN = 1e-5
_BOUND_MAY_FAIL = 0.05


class _Duel(NamedTuple):
    first: int
    second: int
    members: Array
    signs: Array
    solution: DualSolution


@dataclass(kw_only=True, eq=False, repr=False)
class Svm(Classifier):
    """The support vector machine, one-vs-one for many classes."""

    C: Cost = 1.0
    kernel: KernelChoice = RBF
    tolerance: Annotated[
        Number, Field(ge=1e-10, le=1, description="The violation of optimality to stop at.")
    ] = 0.001
    hard_margin: Annotated[
        StrictBool, Field(description="Allow no row inside the margin, whatever C is.")
    ] = False
    class_weight: ClassWeight = None

    def least_bytes(self, rows: int, width: int, classes: int) -> int:
        return 8 * rows * (classes - 1)

    def learn(self, task: Task) -> Fitted:
        kernel, origin, rows = task.bind(self.kernel)
        size, classes = len(task.targets), len(task.classes)
        alphas, biases = np.zeros((size, classes)), np.zeros((classes, classes))
        report, radius = _Report(size), None
        whole = kernel.gram(rows)
        with one_blas_thread:
            if task.full_report or self.hard_margin:
                radius = enclosing_radius(whole.rough() or whole, kernel.diagonal(rows))
            for duel in self._duels(task, kernel, rows, whole, radius or 0.0):
                first, second, members, _, solution = duel
                alphas[members, first + second - task.targets[members]] = np.abs(solution.beta)
                biases[second, first], biases[first, second] = solution.bias, -solution.bias
                report.add(duel)

        support = np.flatnonzero(alphas.any(axis=1))
        support = support[np.argsort(task.targets[support], kind="stable")]
        predictor = Duels(
            kernel=kernel.describe(),
            origin=origin,
            vectors=rows[support],
            starts=np.searchsorted(task.targets[support], np.arange(classes + 1)),
            alphas=alphas[support],
            biases=biases,
            support=support,
        )
        facts = {"support_vectors": len(support), **report.facts()}
        facts |= {} if radius is None else report.risk(radius)
        return Fitted(predictor, facts, {"kernel": kernel.describe()}, report.converged)

    def _duels(
        self, task: Task, kernel: Kernel, rows: Matrix, whole: Gram, radius: float
    ) -> Iterator[_Duel]:
        costs = self.C * task.row_weights(self.class_weight)
        by_class = [np.flatnonzero(task.targets == c) for c in range(len(task.classes))]
        pairs = list(combinations(range(len(by_class)), 2))

        def fight(done: int) -> _Duel:
            first, second = pairs[done]
            members = np.sort(np.concatenate([by_class[first], by_class[second]]))
            signs = np.where(task.targets[members] == second, 1.0, -1.0)

            def progress(share: float) -> None:
                task.progress((done + share) / len(pairs))

            gram = whole if len(pairs) == 1 else whole.part(members) or kernel.gram(rows[members])
            if not self.hard_margin:
                solution = solve_dual(gram, signs, costs[members], self.tolerance, progress)
                return _Duel(first, second, members, signs, solution)
            least = _LEAST_HARD_MARGIN * radius or math.inf
            if hard := solve_hard_margin(gram, signs, least, self.tolerance, progress):
                return _Duel(first, second, members, signs, hard)
            raise InputError(
                f"The classes {quote(task.classes[first])} and {quote(task.classes[second])} do "
                f"not separate under the {kernel.type} kernel; turn hard_margin off.",
                code="not_separable",
            )

        for some in batches(len(pairs), 1, _DUELS_AT_ONCE):
            tiny = len(task.targets) < _ROWS_A_CLASS_FOR_THREADS * len(by_class)
            yield from (map if tiny else spread)(fight, range(some.start, some.stop))


class _Report:
    """Sums over the duels, with the narrowest margin and the longest duel's history."""

    def __init__(self, size: int) -> None:
        self.objective = self.duality_gap = 0.0
        self.squared_norms: list[float] = []
        self.steps, self.converged = 0, True
        self.lost_a_duel = np.zeros(size, bool)
        self.history: list[Round] = []

    def add(self, duel: _Duel) -> None:
        solution = duel.solution
        self.objective += solution.objective
        self.duality_gap += solution.duality_gap
        self.squared_norms.append(solution.squared_norm)
        self.steps += solution.steps
        self.converged &= solution.converged
        self.lost_a_duel[duel.members] |= duel.signs * solution.decisions <= 0
        self.history = max(self.history, solution.history, key=len)

    def facts(self) -> dict[str, Any]:
        return {
            "objective": self.objective,
            "duality_gap": self.duality_gap,
            "margin": max(self.squared_norms) ** -0.5 if any(self.squared_norms) else None,
            "steps": self.steps,
            "history": [
                {
                    "step": int(step),
                    "dual": dual,
                    "primal": dual + gap if math.isfinite(gap) else None,
                }
                for step, dual, gap in thinned(self.history)
            ],
        }

    def risk(self, radius: float) -> dict[str, float]:
        """Vapnik's bound on the error for new rows."""
        size, error = len(self.lost_a_duel), float(self.lost_a_duel.mean())
        capacity = min(radius**2 * sum(self.squared_norms), size) + 1
        doubt = capacity * (math.log(2 * size / capacity) + 1) - math.log(_BOUND_MAY_FAIL / 4)
        bound = error + math.sqrt(doubt / size)
        return {
            "radius": radius,
            "capacity": capacity,
            "training_error": error,
            "risk_bound": bound,
        }
