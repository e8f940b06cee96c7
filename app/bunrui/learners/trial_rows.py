"""The rows that a search tries a method on, and the large matrices that its trials share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np

from bunrui.kernels import Kernel, Laplacian, Rbf
from bunrui.learners.task import Task
from bunrui.learners.tuning import HeldOut, Params, Proposal
from bunrui.numerics.arrays import CACHE_CELLS, Array, batches
from bunrui.numerics.distances import all_distances
from bunrui.numerics.threads import spread

Split = tuple[Array, Array]
_KEPT_CELLS = 100_000_000
_FLOAT32_REACH = 1e4


@dataclass
class SharedMatrices:
    distances: dict[Hashable, Array] = field(default_factory=dict)
    gram: tuple[Hashable, Array | None] = None, None


@dataclass(frozen=True)
class TrialRows:
    """Under one encoding, which `key` names. They are sorted by class."""

    key: Hashable
    whole: Task
    saw_labels: bool
    """If the encoding did, no trial may be scored on a part of `whole`."""
    fold: Callable[[Split], tuple[Task, HeldOut]]
    shared: SharedMatrices

    def params_of(self, proposal: Proposal) -> Params:
        """With a step, its kernel's gamma is 2^step / the mean distance."""
        if proposal.step is None:
            return proposal.params
        rows, kernel = self.whole.rows, proposal.params["kernel"]
        some = rows[:: 1 + rows.shape[0] // 250]
        typical = all_distances(some, kernel["type"] == "laplacian", lambda: None).mean(dtype=float)
        gamma = 2**proposal.step / (typical if 0 < typical < np.inf else 1)
        return proposal.params | {"kernel": kernel | {"gamma": float(f"{gamma:.3g}")}}

    def _distances(self, kernel: str) -> Array:
        """What the rbf or the laplacian kernel decays with, for every gamma."""
        kept, task = self.shared.distances, self.whole
        if (key := (self.key, kernel)) not in kept:
            while len(task.targets) ** 2 * len(kept) > _KEPT_CELLS:
                del kept[next(iter(kept))]
            kept[key] = all_distances(task.rows, kernel == "laplacian", lambda: task.progress(0))
        return kept[key]

    def gram(self, kernel: Kernel) -> Array | None:
        """In float32, if that will do. It lasts until another is asked for."""
        shared, size = self.shared, len(self.whole.targets)
        if shared.gram[0] != (key := (self.key, repr(kernel))):
            spare, shared.gram = shared.gram[1], (None, None)
            into = np.empty((size, size), np.float32) if spare is None else spare
            shared.gram = key, self._filled(kernel, into)
        return shared.gram[1]

    def _filled(self, kernel: Kernel, into: Array) -> Array | None:
        kernel, _, rows = self.whole.bind(kernel)
        if not 1 / _FLOAT32_REACH < kernel.diagonal(rows).max() < _FLOAT32_REACH:
            return None
        if isinstance(kernel, Rbf | Laplacian):
            distances, gamma = self._distances(kernel.type), min(kernel.gamma or 1, 1e30)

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
