"""Batched SMO for the soft-margin dual, after ThunderSVM (Wen et al. 2018).

With β = yα the problem is: maximise yᵀβ − ½βᵀKβ, where Σβ = 0 and lower ≤ β ≤ upper. Its gradient
is y − Kβ. Each round solves a small working set, then updates the other gradients in tiles, so
memory is linear in the rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from bunrui.numerics.arrays import Array

WORKING_SET = 512
_ROUNDS_BETWEEN_SHRINKS = 4
_AUDITED_ROWS = 64
_COMPILED_ROUNDS = 200

Round: TypeAlias = list[float]
"""The steps so far, the dual objective and the duality gap."""

RowCache: TypeAlias = tuple[Array, Array, Array, Array, int]
"""As `compiled.stored_smo` describes it."""


class KernelMatrix(Protocol):
    """All that the solver sees of a kernel."""

    def block(self, rows: Array) -> Array:
        """K[rows, rows]."""

    def product(self, rows: Array, columns: Array, weights: Array) -> Array:
        """K[rows, columns] @ weights, in float64."""

    def rough(self) -> "KernelMatrix | None":
        """A faster float32 stand-in, where the data's range allows one."""

    def row_cache(self) -> "RowCache | None":
        """Room for the float32 rows, where they are few enough to keep and that is faster."""

    rough_error: float
    """How far a float32 value may be off."""


@dataclass(frozen=True)
class DualSolution:
    beta: Array
    bias: float
    objective: float
    """In LIBSVM's sign: ½αᵀQα − Σα."""
    duality_gap: float
    squared_norm: float
    """‖w‖²."""
    decisions: Array
    """f(x) on the training rows."""
    steps: int
    converged: bool
    history: list[Round]


def solve_dual(
    matrix: KernelMatrix,
    signs: Array,
    costs: Array,
    tolerance: float,
    progress: Callable[[float], None] = lambda _: None,
) -> DualSolution:
    """Train one two-class machine. `signs` are ±1 and `costs` bound each row's α."""
    solver = _Solver(signs, costs, tolerance, progress)
    cache = matrix.row_cache()
    rough = matrix.rough() if cache is None else None
    if cache is not None:
        solver.run_compiled(cache)
    elif rough is not None:
        solver.run(rough)
    if cache is not None or rough is not None:
        harmless = matrix.rough_error * np.linalg.norm(solver.beta) < tolerance / 4
        error = 0.0 if harmless else solver.gradient_error(matrix)
        if error < tolerance / 4:
            return solver.solution()
        solver.correct_gradient(matrix, error)
    solver.run(matrix)
    return solver.solution()


def solve_hard_margin(
    matrix: KernelMatrix,
    signs: Array,
    least_margin: float,
    tolerance: float,
    progress: Callable[[float], None],
) -> DualSolution | None:
    """None if the classes do not separate by `least_margin`."""
    solver = _HardMarginSolver(signs, np.full(len(signs), np.inf), tolerance, progress)
    solver.least_margin = least_margin
    solver.run(matrix)
    solution = solver.solution()
    return solution if solution.converged and math.isfinite(solution.duality_gap) else None


class _Solver:
    steps_at_once = 1_000_000

    def __init__(
        self, signs: Array, costs: Array, tolerance: float, progress: Callable[[float], None]
    ) -> None:
        self.signs, self.tolerance, self.progress = signs, tolerance, progress
        self.lower, self.upper = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
        self.beta = np.zeros(len(signs))
        self.gradient = signs.astype(float)
        self.everyone = self.active = np.arange(len(signs))
        # Rows set aside by shrinking, each lot with the β at which its gradients were last right.
        self.dormant: list[tuple[Array, Array]] = []
        self.steps, self.max_steps = 0, max(10_000_000, 100 * len(signs))
        self.dual = 0.0
        self.history: list[Round] = []

    def run(self, matrix: KernelMatrix) -> None:
        working, block = self.everyone[:0], np.empty((0, 0))
        stalled = False
        while True:
            rising, falling = self._pulls()
            violation = rising.max() - falling.min()
            if not violation >= self.tolerance or stalled or self._must_stop():
                if not self.dormant:
                    return
                self._wake(matrix)
                stalled = False
                continue
            self._record(rising.max(), falling.min())
            chosen = self._choose(rising, falling, working)
            if len(self.history) % _ROUNDS_BETWEEN_SHRINKS == 0:
                self._shrink(rising, falling, chosen)
            if not np.array_equal(chosen, working):
                working, block = chosen, matrix.block(chosen)
            stalled = not self._improve(
                matrix, working, block, violation, falling.min() + violation / 2
            )

    def run_compiled(self, cache: RowCache) -> None:
        from bunrui.numerics.compiled.stored_smo import solve_rounds

        pulls, costs = np.zeros(len(self.signs)), self.upper - self.lower
        problem = cache, self.everyone, np.array([[0, len(pulls)]]), self.signs, costs
        history, rounds = np.zeros((_COMPILED_ROUNDS, 3)), _COMPILED_ROUNDS
        while rounds == _COMPILED_ROUNDS:
            allowed = self.max_steps - self.steps
            _, rounds, steps = solve_rounds(
                *problem, self.beta, pulls, self.tolerance, history, allowed
            )
            history[:, 0] += self.steps
            self.history += history[:rounds].tolist()
            self.steps += steps
            self.progress(1 - 0.8 ** (len(self.history) / _COMPILED_ROUNDS))
        self.gradient = self.signs - pulls
        self.dual = float(self.beta @ (self.signs + self.gradient)) / 2

    def _must_stop(self) -> bool:
        return self.steps >= self.max_steps

    def _pulls(self) -> tuple[Array, Array]:
        """Active rows' gradients where β can rise (else −∞), and where it can fall (else +∞)."""
        beta, gradient = self.beta[self.active], self.gradient[self.active]
        return (
            np.where(beta < self.upper[self.active], gradient, -np.inf),
            np.where(beta > self.lower[self.active], gradient, np.inf),
        )

    def _choose(self, rising: Array, falling: Array, last: Array) -> Array:
        """The worst violators of each side, then the last working set, newest first."""
        if len(self.active) <= WORKING_SET:
            return self.active
        each = WORKING_SET // 4 if len(last) else WORKING_SET // 2
        worst = [np.argpartition(side, each)[:each] for side in (-rising, falling)]
        fresh = self.active[np.union1d(*worst)]
        kept = last[~np.isin(last, fresh) & np.isin(last, self.active)]
        # Rows strictly inside their bounds are the likeliest to move again.
        at_bound = (self.beta[kept] == self.lower[kept]) | (self.beta[kept] == self.upper[kept])
        return np.concatenate([fresh, kept[np.argsort(at_bound, kind="stable")]])[:WORKING_SET]

    def _improve(
        self, matrix: KernelMatrix, working: Array, block: Array, violation: float, middle: float
    ) -> bool:
        from bunrui.numerics.compiled.smo_steps import optimise_pairs

        beta, gradient = self.beta[working], self.gradient[working]
        whole = len(working) == len(self.active)
        allowed = self.max_steps - self.steps
        self.steps += optimise_pairs(
            block,
            beta,
            gradient - middle,
            self.lower[working],
            self.upper[working],
            max(self.tolerance, 0.1 * violation) * 0.99,
            min(allowed, self.steps_at_once if whole else 20 * WORKING_SET),
        )
        change = beta - self.beta[working]
        moved = np.flatnonzero(change)
        gradient -= change[moved] @ block[moved]
        self.dual += float(change @ (gradient + self.gradient[working])) / 2
        self.beta[working] = beta
        if not whole and len(moved):
            self.gradient[self.active] -= matrix.product(self.active, working[moved], change[moved])
        self.gradient[working] = gradient
        return len(moved) > 0

    def _shrink(self, rising: Array, falling: Array, working: Array) -> None:
        """Set aside rows that sit on a bound and that no violating pair can include."""
        idle = (rising < falling.min()) & (falling > rising.max()) & ~np.isin(self.active, working)
        if idle.sum() > len(self.active) / 8:
            self.dormant.append((self.active[idle], self.beta.copy()))
            self.active = self.active[~idle]

    def _wake(self, matrix: KernelMatrix) -> None:
        for rows, then in self.dormant:
            moved = np.flatnonzero(self.beta != then)
            self.gradient[rows] -= matrix.product(rows, moved, (self.beta - then)[moved])
        self.dormant, self.active = [], self.everyone

    def gradient_error(self, exact: KernelMatrix) -> float:
        """How far float32 took the gradients, on rows spread over those that decide the bias."""
        free = self._free()
        sample = np.union1d(
            *(rows[:: 1 + len(rows) // _AUDITED_ROWS] for rows in (free, self.everyone))
        )
        return float(np.abs(self._exact_gradient(exact, sample) - self.gradient[sample]).max())

    def correct_gradient(self, exact: KernelMatrix, error: float) -> None:
        """Rows that are many times the error away from the margin cannot be brought onto it."""
        rising, falling = self._pulls()
        near = ~(
            np.abs(self.gradient - (rising.max() + falling.min()) / 2)
            > 50 * (error + self.tolerance)
        )
        rows = self.everyone[near | (error > 0.01)]
        self.gradient[rows] = self._exact_gradient(exact, rows)

    def _exact_gradient(self, exact: KernelMatrix, rows: Array) -> Array:
        support = np.flatnonzero(self.beta)
        return self.signs[rows] - exact.product(rows, support, self.beta[support])

    def _free(self) -> Array:
        return np.flatnonzero((self.beta > self.lower) & (self.beta < self.upper))

    def _duality_gap(self, bias: float) -> float:
        rows = self.active
        slack = self.gradient[rows] - bias
        bound = np.where(slack > 0, self.upper[rows], self.lower[rows])
        return float((bound - self.beta[rows]) @ slack)

    def _record(self, highest: float, lowest: float) -> None:
        gap = self._duality_gap((highest + lowest) / 2)
        self.history.append([self.steps, self.dual, gap])
        # The violation starts at 2 and falls about geometrically.
        left = math.log(max(highest - lowest, self.tolerance) / self.tolerance)
        self.progress(max(0.0, 1 - left / math.log(2 / self.tolerance)))

    def solution(self) -> DualSolution:
        rising, falling = self._pulls()
        free = self._free()
        bias = self.gradient[free].mean() if len(free) else (rising.max() + falling.min()) / 2
        dual = float(self.beta @ (self.signs + self.gradient)) / 2
        gap = self._duality_gap(bias)
        return DualSolution(
            beta=self.beta,
            bias=float(bias),
            objective=-dual,
            duality_gap=gap,
            squared_norm=max(float(self.beta @ (self.signs - self.gradient)), 0.0),
            decisions=self.signs - self.gradient + bias,
            steps=self.steps,
            converged=bool(rising.max() - falling.min() < self.tolerance),
            history=[*self.history, [self.steps, dual, gap]],
        )


class _HardMarginSolver(_Solver):
    steps_at_once = 20_000
    least_margin: float

    def _squared_norm(self) -> float:
        return max(2 * (float(np.abs(self.beta).sum()) - self.dual), 0.0)

    def _must_stop(self) -> bool:
        """w joins points in the two classes' hulls, so no margin is wider than ‖w‖ / Σα."""
        narrow = (
            self.steps and self._squared_norm() ** 0.5 < self.least_margin * np.abs(self.beta).sum()
        )
        return bool(narrow) or super()._must_stop()

    def _duality_gap(self, bias: float) -> float:
        """The primal is at w stretched until every row is outside the margin."""
        rows = self.active
        closest = 1 - float((self.signs[rows] * (self.gradient[rows] - bias)).max())
        return self._squared_norm() / 2 / closest**2 - self.dual if closest > 0 else math.inf
