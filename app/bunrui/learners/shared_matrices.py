"""The distances and the Gram matrix that the trials of one search have in common."""

from collections.abc import Hashable

import numpy as np

from bunrui.kernels import Kernel, Laplacian, Rbf
from bunrui.learners.task import Task
from bunrui.learners.tuning import Params, Proposal
from bunrui.numerics.arrays import CACHE_CELLS, Array, batches
from bunrui.numerics.distances import all_distances
from bunrui.numerics.threads import spread

_KEPT_CELLS = 100_000_000
_FLOAT32_REACH = 1e4


class SharedMatrices:
    """A task is known by the identity of its rows, which the search keeps."""

    def __init__(self) -> None:
        self._distances: dict[Hashable, Array] = {}
        self._gram: tuple[Hashable, Array | None] = None, None

    def distances(self, task: Task, kernel: str) -> Array:
        """What the rbf or the laplacian kernel decays with, for every gamma."""
        if (key := (id(task.rows), kernel)) not in self._distances:
            while len(task.targets) ** 2 * len(self._distances) > _KEPT_CELLS:
                del self._distances[next(iter(self._distances))]
            self._distances[key] = all_distances(
                task.rows, kernel == "laplacian", lambda: task.progress(0)
            )
        return self._distances[key]

    def params_of(self, proposal: Proposal, task: Task) -> Params:
        """With a step, its kernel's gamma is 2^step / the mean distance."""
        if proposal.step is None:
            return proposal.params
        distances = self.distances(task, (kernel := proposal.params["kernel"])["type"])
        typical = float(distances[:: 1 + len(distances) // 200].mean(dtype=float))
        gamma = 2**proposal.step / (typical if 0 < typical < np.inf else 1)
        return proposal.params | {"kernel": kernel | {"gamma": float(f"{gamma:.3g}")}}

    def gram(self, task: Task, kernel: Kernel) -> Array | None:
        """In float32, if that will do. It lasts until another is asked for."""
        if self._gram[0] != (key := (id(task.rows), repr(kernel))):
            spare, self._gram = self._gram[1], (None, None)
            into = np.empty((len(task.targets),) * 2, np.float32) if spare is None else spare
            self._gram = key, self._filled(task, kernel, into)
        return self._gram[1]

    def _filled(self, task: Task, kernel: Kernel, into: Array) -> Array | None:
        kernel, _, rows = task.bind(kernel)
        if not 1 / _FLOAT32_REACH < kernel.diagonal(rows).max() < _FLOAT32_REACH:
            return None
        if isinstance(kernel, Rbf | Laplacian):
            distances, gamma = self.distances(task, kernel.type), min(kernel.gamma or 1, 1e30)

            def fill(part: slice) -> None:
                with np.errstate(over="ignore"):
                    tile = np.multiply(distances[part], np.float32(-gamma), out=into[part])
                np.exp(np.maximum(tile, -70, out=tile), out=tile)

        else:
            everyone = np.arange(len(into))
            tile_of = kernel.gram(rows).columns(everyone)

            def fill(part: slice) -> None:
                into[part] = tile_of(everyone[part])

        spread(fill, batches(len(into), len(into), CACHE_CELLS))
        return into
