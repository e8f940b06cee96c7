from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from bunrui.kernels import AnyKernel, Kernel, Rbf
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, Task, thinned
from bunrui.numerics.arrays import Array, Matrix, batches
from bunrui.numerics.smo import DualSolution, solve_dual
from bunrui.numerics.threads import one_blas_thread, spread
from bunrui.predictors.duels import Duels
from bunrui.schemas.fields import Number

_RBF = Rbf()
_DUELS_AT_ONCE = 256


class _Duel(NamedTuple):
    first: int
    second: int
    members: Array
    solution: DualSolution


@dataclass(kw_only=True, eq=False, repr=False)
class Svm(Classifier):
    """The soft-margin support vector machine, one-vs-one for many classes."""

    C: Annotated[
        Number, Field(ge=1e-12, le=1e12, description="The cost of a row inside the margin.")
    ] = 1.0
    kernel: Annotated[AnyKernel, Field(description="The similarity between rows.")] = _RBF
    tolerance: Annotated[
        Number, Field(ge=1e-10, le=1, description="The violation of optimality to stop at.")
    ] = 0.001
    class_weight: ClassWeight = None

    def learn(self, task: Task) -> Fitted:
        kernel = self.kernel.resolved(task.rows)
        origin = kernel.origin(task.rows)
        rows = task.rows if origin is None else task.rows - origin
        classes = len(task.classes)
        alphas, biases = np.zeros((len(task.targets), classes)), np.zeros((classes, classes))
        report = _Report()
        with one_blas_thread:
            for first, second, members, solution in self._duels(task, kernel, rows):
                rival = first + second - task.targets[members]
                alphas[members, rival] = np.abs(solution.beta)
                biases[second, first], biases[first, second] = solution.bias, -solution.bias
                report.add(solution)

        support = np.flatnonzero(alphas.any(axis=1))
        support = support[np.argsort(task.targets[support], kind="stable")]
        predictor = Duels(
            kernel=kernel.describe(),
            origin=origin,
            vectors=rows[support],
            starts=np.searchsorted(task.targets[support], np.arange(classes + 1)),
            alphas=alphas[support],
            biases=biases,
        )
        facts = {"support_vectors": len(support), **report.facts()}
        return Fitted(predictor, facts, {"kernel": kernel.describe()}, report.converged)

    def _duels(self, task: Task, kernel: Kernel, rows: Matrix) -> Iterator[_Duel]:
        costs = self.C * task.class_weights(self.class_weight)[task.targets]
        by_class = [np.flatnonzero(task.targets == c) for c in range(len(task.classes))]
        pairs = list(combinations(range(len(by_class)), 2))

        def fight(done: int) -> _Duel:
            first, second = pairs[done]
            members = np.concatenate([by_class[first], by_class[second]])
            signs = np.where(task.targets[members] == second, 1.0, -1.0)

            def progress(share: float) -> None:
                task.progress((done + share) / len(pairs))

            gram = kernel.gram(rows[members])
            solution = solve_dual(gram, signs, costs[members], self.tolerance, progress)
            return _Duel(first, second, members, solution)

        for some in batches(len(pairs), 1, _DUELS_AT_ONCE):
            yield from spread(fight, range(some.start, some.stop))


class _Report:
    """Sums over the duels, with the narrowest margin and the longest duel's history."""

    def __init__(self) -> None:
        self.objective = self.duality_gap = self.squared_norm = 0.0
        self.steps, self.converged = 0, True
        self.history: list[dict[str, float]] = []

    def add(self, solution: DualSolution) -> None:
        self.objective += solution.objective
        self.duality_gap += solution.duality_gap
        self.squared_norm = max(self.squared_norm, solution.squared_norm)
        self.steps += solution.steps
        self.converged &= solution.converged
        self.history = max(self.history, solution.history, key=len)

    def facts(self) -> dict[str, Any]:
        return {
            "objective": self.objective,
            "duality_gap": self.duality_gap,
            "margin": self.squared_norm**-0.5 if self.squared_norm else None,
            "steps": self.steps,
            "history": thinned(self.history),
        }
