"""Batched SMO for the soft-margin dual, after ThunderSVM (Wen et al. 2018).

With β = yα the problem is: maximise yᵀβ − ½βᵀKβ, where Σβ = 0 and lower ≤ β ≤ upper. Its gradient
is y − Kβ. Each round solves a small working set, then updates the other gradients. The rounds are
in `compiled.smo_rounds`; this feeds them kernel values, in tiles if the rows are many.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled import smo_rounds
from bunrui.numerics.compiled.kernel_rows import add_rows
from bunrui.numerics.compiled.smo_rounds import (
    BIAS,
    DUAL,
    ROUNDS,
    SET_SIZE,
    STALLED,
    STEPS,
    VIOLATION,
)
from bunrui.numerics.kernel_matrix import NO_TILE, KernelMatrix, RowCache

_ROUNDS_BETWEEN_SHRINKS = 4
_AUDITED_ROWS = 64
_ROUNDS_BETWEEN_REPORTS = 200
_NO_CACHE = RowCache()

Round: TypeAlias = list[float]
"""The steps so far, the dual objective and the duality gap."""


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
    if cache is not None or rough is not None:
        solver.run(rough or matrix, cache)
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
    def __init__(
        self, signs: Array, costs: Array, tolerance: float, progress: Callable[[float], None]
    ) -> None:
        self.signs, self.costs, self.tolerance, self.progress = signs, costs, tolerance, progress
        self.lower, self.upper = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
        self.beta, self.pulls = np.zeros(len(signs)), np.zeros(len(signs))
        self.everyone = self.active = np.arange(len(signs))
        # Rows set aside by shrinking, each lot with the β at which its pulls were last right.
        self.dormant: list[tuple[Array, Array]] = []
        self.tally = smo_rounds.new_tally(max(10_000_000, 100 * len(signs)))
        self.history: list[Round] = []

    @property
    def gradient(self) -> Array:
        return self.signs - self.pulls

    def run(self, matrix: KernelMatrix, cache: RowCache | None = None) -> None:
        tally, tolerance, history = (
            self.tally,
            self.tolerance,
            np.empty((_ROUNDS_BETWEEN_REPORTS, 3)),
        )
        spans, rows, block = np.array([[0, len(self.beta)]]), self.everyone[:0], NO_TILE
        tally[STALLED] = False
        if cache is None:
            tally[SET_SIZE] = smo_rounds.TILED_SET
        active = None
        while True:
            if active is not self.active:
                active = self.active
                duel = active, spans, self.signs[active], self.costs[active]
                beta, working = self.beta[active], np.searchsorted(active, rows)
            working, rounds = smo_rounds.run_rounds(
                cache or _NO_CACHE, duel, beta, self.pulls, working, tolerance, tally, history
            )
            self._record(history[:rounds].tolist())
            if rounds and cache is None:
                if not np.array_equal(active[working], rows):
                    block = matrix.block(active[working])
                steps = smo_rounds.improve(block, duel, beta, self.pulls, working, tolerance, tally)
                self._add_pulls(matrix, active[working], block, *steps)
            rows, moved = active[working], working if cache is None else slice(None)
            self.beta[active[moved]] = beta[moved]
            if rounds and cache is None:
                self._shrink(working)
            elif self.dormant:
                self._wake(matrix)
            elif rounds < len(history):
                return

    def _record(self, rounds: list[Round]) -> None:
        self.history += rounds
        # The violation starts at 2 and falls about geometrically.
        left = math.log(max(self.tally[VIOLATION], self.tolerance) / self.tolerance)
        self.progress(max(0.0, 1 - left / math.log(2 / self.tolerance)))

    def _add_pulls(
        self, matrix: KernelMatrix, rows: Array, block: Array, changed: Array, changes: Array
    ) -> None:
        own = self.pulls[rows]
        add_rows(block, changed, changes, 0, own)
        if len(rows) < len(self.active) and len(changed):
            places = slice(None) if self.active is self.everyone else self.active
            self.pulls[places] += matrix.product(self.active, rows[changed], changes)
        self.pulls[rows] = own

    def _slopes(self) -> tuple[Array, Array]:
        """Active rows' gradients where β can rise (else −∞), and where it can fall (else +∞)."""
        rows = slice(None) if self.active is self.everyone else self.active
        beta, gradient = self.beta[rows], self.gradient[rows]
        return (
            np.where(beta < self.upper[rows], gradient, -np.inf),
            np.where(beta > self.lower[rows], gradient, np.inf),
        )

    def _shrink(self, working: Array) -> None:
        """Set aside rows that sit on a bound and that no violating pair can include."""
        if self.tally[ROUNDS] % _ROUNDS_BETWEEN_SHRINKS:
            return
        rising, falling = self._slopes()
        idle = (rising < falling.min()) & (falling > rising.max())
        idle[working] = False
        if idle.sum() > len(self.active) / 8:
            self.dormant.append((self.active[idle], self.beta.copy()))
            self.active = self.active[~idle]

    def _wake(self, matrix: KernelMatrix) -> None:
        for rows, then in self.dormant:
            moved = np.flatnonzero(self.beta != then)
            self.pulls[rows] += matrix.product(rows, moved, (self.beta - then)[moved])
        self.dormant, self.active, self.tally[STALLED] = [], self.everyone, False

    def gradient_error(self, exact: KernelMatrix) -> float:
        """How far float32 took the gradients, on rows spread over those that decide the bias."""
        free = self._free()
        sample = np.union1d(
            *(rows[:: 1 + len(rows) // _AUDITED_ROWS] for rows in (free, self.everyone))
        )
        return float(np.abs(self._exact_pulls(exact, sample) - self.pulls[sample]).max())

    def correct_gradient(self, exact: KernelMatrix, error: float) -> None:
        """Rows that are many times the error away from the margin cannot be brought onto it."""
        rising, falling = self._slopes()
        near = ~(
            np.abs(self.gradient - (rising.max() + falling.min()) / 2)
            > 50 * (error + self.tolerance)
        )
        rows = self.everyone[near | (error > 0.01)]
        self.pulls[rows] = self._exact_pulls(exact, rows)

    def _exact_pulls(self, exact: KernelMatrix, rows: Array) -> Array:
        support = np.flatnonzero(self.beta)
        return exact.product(rows, support, self.beta[support])

    def _free(self) -> Array:
        return np.flatnonzero((self.beta > self.lower) & (self.beta < self.upper))

    def _duality_gap(self, bias: float) -> float:
        return smo_rounds.duality_gap(self.signs, self.costs, self.beta, self.gradient, bias)

    def solution(self) -> DualSolution:
        rising, falling = self._slopes()
        free = self._free()
        bias = self.gradient[free].mean() if len(free) else (rising.max() + falling.min()) / 2
        dual = float(self.beta @ (self.signs + self.gradient)) / 2
        gap, steps = self._duality_gap(bias), int(self.tally[STEPS])
        return DualSolution(
            beta=self.beta,
            bias=float(bias),
            objective=-dual,
            duality_gap=gap,
            squared_norm=max(float(self.beta @ self.pulls), 0.0),
            decisions=self.pulls + bias,
            steps=steps,
            converged=bool(rising.max() - falling.min() < self.tolerance),
            history=[*self.history, [steps, dual, gap]],
        )


class _HardMarginSolver(_Solver):
    least_margin: float

    def _squared_norm(self) -> float:
        return max(2 * float(np.abs(self.beta).sum() - self.tally[DUAL]), 0.0)

    def _record(self, rounds: list[Round]) -> None:
        """w joins points in the two classes' hulls, so no margin is wider than ‖w‖ / Σα."""
        super()._record([[*begun[:2], self._duality_gap(self.tally[BIAS])] for begun in rounds])
        if self._squared_norm() ** 0.5 < self.least_margin * float(np.abs(self.beta).sum()):
            self.tally[smo_rounds.MOST_STEPS] = 0

    def _duality_gap(self, bias: float) -> float:
        """The primal is at w stretched until every row is outside the margin."""
        closest = 1 - float((self.signs * (self.gradient - bias))[self.active].max())
        dual = float(self.tally[DUAL])
        return self._squared_norm() / 2 / closest**2 - dual if closest > 0 else math.inf
