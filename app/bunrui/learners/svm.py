import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations, pairwise
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, StrictBool

from bunrui.errors import InputError, quote
from bunrui.kernels.gram import Gram
from bunrui.learners.base import Classifier
from bunrui.learners.task import RBF, ClassWeight, Cost, Fitted, KernelChoice, Task, thinned
from bunrui.learners.trial_rows import Split, TrialRows
from bunrui.learners.tuning import Outlook, Params, Proposal, Trial, structured_proposals
from bunrui.numerics.arrays import Array, batches
from bunrui.numerics.enclosing_ball import enclosing_radius
from bunrui.numerics.kernel_matrix import RowCache
from bunrui.numerics.threads import one_blas_thread, spread
from bunrui.predictors.base import cost_of, is_one_product
from bunrui.predictors.duels import Duels, duel_decisions, worst_duels
from bunrui.schemas.fields import Number

if TYPE_CHECKING:
    from bunrui.numerics.smo import DualSolution, Round

_DUELS_AT_ONCE = 256
_ROWS_A_CLASS_FOR_THREADS = 150
_LEAST_HARD_MARGIN = 1e-5
_BOUND_MAY_FAIL = 0.05
_SEARCHED_COSTS, _SEARCH_TOLERANCE = (0.3, 1.0, 3.0, 10.0, 40.0), 0.02
_MOST_STORED_ROWS, _MOST_PATH_CELLS = 8000, 300_000_000
_MOST_TUNED_ROWS = 4000
# Seconds: for a kernel value with its share of the solving, for each feature, and for a duel.
_A_VALUE, _A_FEATURE, _A_DUEL = 3e-9, {"rbf": 2e-11, "laplacian": 1e-10}, 2e-4


class _Duel(NamedTuple):
    first: int
    second: int
    members: Array
    signs: Array
    """+1 for the second class."""


def _one_against_one(
    targets: Array, classes: int, machines: int, solve: Callable[[list[_Duel]], tuple[Array, Array]]
) -> tuple[Array, Array]:
    """alphas[row, machine, rival] and biases[machine, class, rival].

    `solve` takes some duels, and gives β[machine, member] end to end and bias[machine, duel].
    """
    alphas, biases = (
        np.zeros((len(targets), machines, classes)),
        np.zeros((machines, classes, classes)),
    )
    by_class = [np.flatnonzero(targets == c) for c in range(classes)]
    pairs = list(combinations(range(classes), 2))
    for some in batches(len(pairs), 1, _DUELS_AT_ONCE):
        lots = [np.sort(np.concatenate([by_class[a], by_class[b]])) for a, b in pairs[some]]
        (firsts, seconds), members = np.transpose(pairs[some]), np.concatenate(lots)
        sizes = [len(lot) for lot in lots]
        rivals = (firsts + seconds).repeat(sizes) - targets[members]
        signs, spans = (
            np.sign(targets[members] - rivals, dtype=float),
            pairwise(accumulate(sizes, initial=0)),
        )
        duels = zip(pairs[some], lots, spans, strict=True)
        betas, own = solve([_Duel(*pair, lot, signs[a:b]) for pair, lot, (a, b) in duels])
        alphas[members, :, rivals] = np.abs(betas.T)
        biases[:, seconds, firsts], biases[:, firsts, seconds] = own, -own
    return alphas, biases


@dataclass(kw_only=True, eq=False, repr=False)
class Svm(Classifier):
    """The support vector machine, one-vs-one for many classes."""

    path, growth, has_risk_bound = "C", (1.8, 0.8), True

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
        classes, report, radius = len(task.classes), _Report(len(task.targets)), None
        whole, costs = kernel.gram(rows), self.C * task.row_weights(self.class_weight)

        def fight(numbered: tuple[int, _Duel]) -> "DualSolution":
            done, duel = numbered
            gram = (
                whole
                if classes == 2
                else whole.part(duel.members) or kernel.gram(rows[duel.members])
            )

            def progress(share: float) -> None:
                task.progress((done + share) / math.comb(classes, 2))

            if solution := self._solved(gram, duel, costs, radius or 0.0, progress):
                return solution
            raise InputError(
                f"The classes {' and '.join(quote(task.classes[c]) for c in duel[:2])} do not "
                f"separate under the {kernel.type} kernel; turn hard_margin off.",
                code="not_separable",
            )

        def solve(duels: list[_Duel]) -> tuple[Array, Array]:
            tiny = len(task.targets) < _ROWS_A_CLASS_FOR_THREADS * classes
            solutions = list(
                (map if tiny else spread)(fight, enumerate(duels, len(report.squared_norms)))
            )
            for pair in zip(duels, solutions, strict=True):
                report.add(*pair)
            return np.concatenate([s.beta for s in solutions])[None], np.array(
                [[s.bias for s in solutions]]
            )

        with one_blas_thread:
            if task.full_report or self.hard_margin:
                radius = enclosing_radius(whole.rough() or whole, kernel.diagonal(rows))
            alphas, (biases,) = _one_against_one(task.targets, classes, 1, solve)
        support = np.flatnonzero(alphas.any(axis=(1, 2)))
        support = support[np.argsort(task.targets[support], kind="stable")]
        predictor = Duels(
            kernel=kernel.describe(),
            origin=origin,
            vectors=rows[support],
            starts=np.searchsorted(task.targets[support], np.arange(classes + 1)),
            alphas=alphas[support, 0],
            biases=biases,
            support=support,
        )
        facts = {"support_vectors": len(support), **report.facts()}
        facts |= {} if radius is None else report.risk(radius)
        return Fitted(predictor, facts, {"kernel": kernel.describe()}, report.converged)

    def _solved(
        self,
        gram: Gram,
        duel: _Duel,
        costs: Array,
        radius: float,
        progress: Callable[[float], None],
    ) -> "DualSolution | None":
        from bunrui.numerics.smo import solve_dual, solve_hard_margin

        if not self.hard_margin:
            return solve_dual(gram, duel.signs, costs[duel.members], self.tolerance, progress)
        least = _LEAST_HARD_MARGIN * radius or math.inf
        return solve_hard_margin(gram, duel.signs, least, self.tolerance, progress)

    @classmethod
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        if outlook.kind != "vector":
            return structured_proposals(cls, outlook.kind)
        rbf, laplacian = ({"kernel": {"type": name}} for name in ("rbf", "laplacian"))
        small = outlook.rows <= _MOST_TUNED_ROWS
        if small and not outlook.compares:  # the first proposal wins, and must suit any shape
            return [Proposal(cls, -1, "standard", rbf, step=0)]
        proposals = [
            Proposal(cls, 1.5 if small else 7.5, "standard", rbf, step=0),
            Proposal(cls, 4.5 if small else 8, "none", rbf, step=1),
            Proposal(cls, 5.5, "rank", laplacian, step=0),
            Proposal(cls, 9, "minmax", laplacian, step=0),
            Proposal(cls, 10, "minmax", rbf, step=0),
        ]
        return proposals if small else [proposals[0], replace(proposals[1], follows_up=True)]

    @classmethod
    def settings(cls, proposal: Proposal, outlook: Outlook, rows: TrialRows) -> list[Params]:
        params, costs = rows.params_of(proposal), _SEARCHED_COSTS if outlook.compares else [10.0]
        return [
            params | {"C": cost} for cost in (costs if cls._can_store(rows, len(costs)) else [3.0])
        ]

    @classmethod
    def trial_seconds(cls, proposal: Proposal, outlook: Outlook) -> float:
        feature = 1e-9 if outlook.sparse else _A_FEATURE.get(proposal.params["kernel"]["type"], 0.0)
        values = outlook.rows**2 * (_A_VALUE + outlook.width * feature)
        return values + _A_DUEL * math.comb(outlook.classes, 2)

    @staticmethod
    def _can_store(rows: TrialRows, costs: int) -> bool:
        size, classes = len(rows.whole.targets), len(rows.whole.classes)
        fits = size <= _MOST_STORED_ROWS and size * costs * classes**2 <= _MOST_PATH_CELLS
        return fits and not rows.saw_labels

    @classmethod
    def trials(
        cls, family: Sequence[Self], rows: TrialRows, splits: Sequence[Split]
    ) -> list[list[Trial]]:
        first, started = family[0], time.perf_counter()
        stored = cls._can_store(rows, len(family)) and not first.hard_margin
        if (gram := rows.gram(first.kernel) if stored else None) is None:
            return super().trials(family, rows, splits)
        task, costs, filling = rows.whole, [svm.C for svm in family], time.perf_counter() - started
        a_vector = (
            cost_of(task.rows) / len(gram) * (1 if is_one_product(first.kernel.describe()) else 4)
        )

        def trial(split: Split) -> list[Trial]:
            begun, size = time.perf_counter(), len(split[0])
            scores, kept = first._every_cost(costs, task, gram, *split)
            # A fit alone shares nothing, and solves to a finer tolerance.
            seconds = time.perf_counter() - begun + filling * (size / len(gram)) ** 2
            seconds += _A_DUEL * math.comb(len(task.classes), 2)
            return [
                Trial(own, seconds, n * (a_vector + len(task.classes)))
                for own, n in zip(scores, kept, strict=True)
            ]

        return spread(trial, splits)

    def _every_cost(
        self, wanted: list[float], task: Task, gram: Array, train: Array, test: Array
    ) -> tuple[Array, Array]:
        """The scores and the support vectors' count for each C, which starts from the one below."""
        from bunrui.numerics.compiled.smo_rounds import solve_stored

        targets, classes = task.targets[train], len(task.classes)
        steps, step_of = np.unique(wanted, return_inverse=True)
        weights = replace(task, rows=task.targets).part(train).row_weights(self.class_weight)

        def solve(duels: list[_Duel]) -> tuple[Array, Array]:
            task.progress(0.0)
            members, signs = (np.concatenate(of) for of in list(zip(*duels, strict=True))[2:])
            ends, costs = (
                np.cumsum([0, *(len(d.signs) for d in duels)]),
                np.outer(steps, weights[members]),
            )
            whole = RowCache(gram, np.arange(len(gram)))
            return solve_stored(whole, train[members], ends, signs, costs, _SEARCH_TOLERANCE)

        alphas, biases = (
            of.astype(np.float32) for of in _one_against_one(targets, classes, len(steps), solve)
        )
        support = np.flatnonzero(alphas.any(axis=(1, 2)))
        owned = [
            slice(*span) for span in pairwise(np.searchsorted(targets[support], range(classes + 1)))
        ]
        tile = gram[train[support]].take(test, axis=1).T
        decisions, _ = duel_decisions(
            tile, owned, alphas[support].reshape(len(support), -1), biases[:, None]
        )
        return worst_duels(decisions)[step_of], alphas.any(axis=2).sum(axis=0)[step_of]


class _Report:
    """Sums over the duels, with the narrowest margin and the longest duel's history."""

    def __init__(self, size: int) -> None:
        self.objective = self.duality_gap = 0.0
        self.squared_norms: list[float] = []
        self.steps, self.converged = 0, True
        self.lost_a_duel = np.zeros(size, bool)
        self.history: list[Round] = []

    def add(self, duel: _Duel, solution: "DualSolution") -> None:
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
