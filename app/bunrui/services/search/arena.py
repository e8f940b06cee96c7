"""Runs candidates on trials, sharing all that they have in common."""

import threading
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bunrui.data.encoder import Encoder
from bunrui.data.folds import Split
from bunrui.data.selection import LabelledData
from bunrui.errors import InputError
from bunrui.kernels import Kernel, Laplacian, Rbf
from bunrui.learners import Knn, Svm
from bunrui.learners.task import Task
from bunrui.numerics.arrays import CACHE_CELLS, Array, Matrix, batches
from bunrui.numerics.distances import all_distances
from bunrui.numerics.threads import spread
from bunrui.predictors.vote import NeighbourVote
from bunrui.schemas.training import Scale
from bunrui.services.pool import Progress
from bunrui.services.search.candidates import Candidate

_MOST_STORED_ROWS = 8000
_KEPT_CELLS = 100_000_000
_MOST_PATH_CELLS = 30_000_000
_TOLERANCE = 0.02
_FLOAT32_REACH = 1e4


class Bout(NamedTuple):
    scores: list[list[Array]]
    """[split][candidate]."""
    support_shares: list[float | None]
    seconds: float


class Arena:
    """Scaling is fitted once, on all of the rows: it sees no label, and only steers the choice."""

    def __init__(
        self, data: LabelledData, seed: int, check_time: Callable[[], None] = lambda: None
    ) -> None:
        self.data, self.seed, self.check_time = data, seed, check_time
        self._support_shares: dict[Candidate, float] = {}
        self._matrices: dict[Scale, Matrix] = {}
        self._distances: dict[tuple[Scale, str], Array] = {}
        self._gram: tuple[Any, Array | None] = None, None
        self._in_use = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds its own matrices."""
        return Arena, (self.data, self.seed)

    def bout(
        self, order: tuple[list[Candidate], list[Split]], progress: Progress
    ) -> Bout | InputError:
        with self._in_use:
            started, own = time.perf_counter(), self.check_time
            self.check_time = lambda: progress(0.0)
            try:
                scores = self._scores(*order)
            except InputError as error:  # such as a rate that diverges; other families may do
                return error
            finally:
                self.check_time = own
            shares = [self._support_shares.pop(candidate, None) for candidate in order[0]]
            return Bout(scores, shares, time.perf_counter() - started)

    def matrix(self, scale: Scale) -> Matrix:
        if scale not in self._matrices:
            cells = self.data.cells
            self._matrices[scale] = Encoder.fit(cells, self.data.schema, scale).encode(cells)
        return self._matrices[scale]

    def distances(self, scale: Scale, kernel: str) -> Array:
        """What the rbf or the laplacian kernel decays with, for every gamma."""
        if (scale, kernel) not in self._distances:
            while self._distances and self.data.cells.size**2 * len(self._distances) > _KEPT_CELLS:
                del self._distances[next(iter(self._distances))]
            found = all_distances(self.matrix(scale), kernel == "laplacian", self.check_time)
            self._distances[scale, kernel] = found
        return self._distances[scale, kernel]

    def _scores(self, family: Sequence[Candidate], splits: Sequence[Split]) -> list[list[Array]]:
        first, run = family[0], self._one_by_one
        if isinstance(first.learner, Knn):
            run = self._every_k
        elif isinstance(first.learner, Svm) and (gram := self._stored_gram(family)) is not None:
            return spread(lambda split: self._every_cost(family, split, gram), splits)
        self.matrix(first.scale)
        return spread(lambda split: run(family, split), splits)

    def task(self, scale: Scale, rows: Array, full_report: bool = False) -> Task:
        data = self.data
        return Task(
            self.matrix(scale)[rows],
            data.targets[rows],
            data.classes,
            lambda _: self.check_time(),
            positions=data.positions[rows],
            seed=self.seed,
            full_report=full_report,
        )

    def _one_by_one(self, family: Sequence[Candidate], split: Split) -> list[Array]:
        scale = family[0].scale
        task, test = self.task(scale, split.train), self.matrix(scale)[split.test]
        return [candidate.learner.learn(task).predictor.scores(test) for candidate in family]

    def _every_k(self, family: Sequence[Candidate], split: Split) -> list[Array]:
        self.check_time()
        vote = family[0].learner.learn(self.task(family[0].scale, split.train)).predictor
        assert isinstance(vote, NeighbourVote)
        ks = [min(candidate.params["k"], len(split.train)) for candidate in family]
        return vote.scores_for_each(ks, self.matrix(family[0].scale)[split.test])

    def _stored_gram(self, family: Sequence[Candidate]) -> Array | None:
        first, size = family[0], self.data.cells.size
        too_many = size * len(family) * len(self.data.classes) ** 2 > 10 * _MOST_PATH_CELLS
        if first.params["hard_margin"] or size > _MOST_STORED_ROWS or too_many:
            return None
        if self._gram[0] != first.family:
            spare, self._gram = self._gram[1], (None, None)
            into = np.empty((size, size), np.float32) if spare is None else spare
            self._gram = first.family, self._filled(first.learner.kernel, first.scale, into)
        return self._gram[1]

    def _filled(self, kernel: Kernel, scale: Scale, into: Array) -> Array | None:
        kernel, _, rows = self.task(scale, np.arange(len(into))).bind(kernel)
        if not 1 / _FLOAT32_REACH < kernel.diagonal(rows).max() < _FLOAT32_REACH:
            return None
        if isinstance(kernel, Rbf | Laplacian):
            distances, gamma = (
                self.distances(scale, kernel.type),
                np.float32(min(kernel.gamma or 1, 1e30)),
            )

            def fill(part: slice) -> None:
                with np.errstate(over="ignore"):
                    tile = np.multiply(distances[part], -gamma, out=into[part])
                np.exp(np.maximum(tile, -70, out=tile), out=tile)
        else:
            everyone = np.arange(len(into))
            tile_of = kernel.gram(rows).columns(everyone)

            def fill(part: slice) -> None:
                into[part] = tile_of(everyone[part])

        spread(fill, batches(len(into), len(into), CACHE_CELLS))
        return into

    def _every_cost(self, family: Sequence[Candidate], split: Split, gram: Array) -> list[Array]:
        from bunrui.numerics.compiled.stored_smo import duel_paths

        self.check_time()
        targets, classes = self.data.targets, len(self.data.classes)
        costs, step_of = np.unique(
            [candidate.params["C"] for candidate in family], return_inverse=True
        )
        weights = Task(None, targets[split.train], self.data.classes).class_weights(
            family[0].learner.class_weight
        )
        starts = np.searchsorted(targets, np.arange(classes + 1))
        alphas, biases = duel_paths(gram, starts, split.train, np.outer(costs, weights), _TOLERANCE)
        support = np.flatnonzero(alphas.any(axis=(1, 2)))
        pulls = np.empty((classes, len(split.test), len(costs), classes), np.float32)
        for pull, (start, stop) in zip(
            pulls, pairwise(np.searchsorted(support, starts)), strict=True
        ):
            owned = support[start:stop]
            weighted = alphas[owned].reshape(len(owned), pull[0].size).T @ gram[owned]
            pull[:] = weighted.T[split.test].reshape(pull.shape)
        biases[:, np.arange(classes), np.arange(classes)] = np.inf
        for candidate, step in zip(family, step_of, strict=True):
            in_duels = len(split.train) * (classes - 1)
            self._support_shares[candidate] = np.count_nonzero(alphas[:, step]) / in_duels
        by_step = (pulls[:, :, step] for step in step_of)
        return [
            (own.transpose(1, 0, 2) - own.transpose(1, 2, 0) + biases[step].astype(np.float32)).min(
                axis=2
            )
            for own, step in zip(by_step, step_of, strict=True)
        ]
