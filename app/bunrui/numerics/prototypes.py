"""Places prototypes by k-means, and refines them by learning vector quantisation."""

from collections.abc import Callable

import numpy as np

from bunrui.numerics.arrays import Array, Matrix, batches, class_means, dense, squared_norms
from bunrui.numerics.distances import squared_distances
from bunrui.numerics.network import Adam

_LLOYD_ROUNDS = 20
_ROWS_A_CENTRE = 200
_BATCH = 256
_STEPS, _CHECKS = 600, 10
_SHARPNESS = 10.0


def _distances(rows: Matrix, centres: Array) -> Array:
    squared = squared_norms(rows)[:, None] - 2 * (rows @ centres.T) + squared_norms(centres)
    return np.maximum(squared, 0)


def k_means(rows: Matrix, most: int, random: np.random.Generator) -> Array:
    """Up to `most` centres, started as in k-means++; fewer if the rows are not so many distinct."""
    rows = rows[random.permutation(rows.shape[0])[: _ROWS_A_CENTRE * max(most, 25)]]
    chosen, nearest = [0], squared_distances(rows, rows[[0]])[:, 0]
    while len(chosen) < most and nearest.sum() > 0:
        chosen.append(int(random.choice(len(nearest), p=nearest / nearest.sum())))
        nearest = np.minimum(nearest, squared_distances(rows, rows[chosen[-1:]])[:, 0])
    centres, last = dense(rows[chosen]), np.array([], np.intp)
    for _ in range(_LLOYD_ROUNDS):
        used, members = np.unique(_distances(rows, centres).argmin(axis=1), return_inverse=True)
        if np.array_equal(members, last):
            break
        centres, last = class_means(rows, members, len(used)), members
    return centres


def refined(
    rows: Matrix,
    targets: Array,
    row_weights: Array,
    prototypes: Array,
    owners: Array,
    random: np.random.Generator,
    progress: Callable[[float], None],
) -> tuple[Array, float]:
    """Generalised LVQ (Sato and Yamada 1995): descends a sigmoid of (own − rival) / (own + rival),
    the squared distances to the nearest right and wrong prototypes.

    Returns the prototypes that made the fewest errors, and a feature's variance around them.
    """

    def nearest(batch: Array) -> tuple[Array, Array, Array, Array]:
        distances, right = _distances(rows[batch], prototypes), targets[batch, None] == owners
        own, rival = np.where(right, distances, np.inf), np.where(right, np.inf, distances)
        return own.argmin(axis=1), own.min(axis=1), rival.argmin(axis=1), rival.min(axis=1)

    def errors() -> tuple[float, float]:
        found = [nearest(watched[part]) for part in batches(len(watched), len(owners))]
        _, own, _, rival = map(np.concatenate, zip(*found, strict=True))
        return float(row_weights[watched] @ (own >= rival)), float(own.mean())

    watched = random.permutation(len(targets))[:20_000]
    best, (fewest, scatter) = prototypes.copy(), errors()
    unit = np.sqrt(scatter / rows.shape[1])
    adam = Adam(prototypes, 0.02 * unit)
    for step in range(1, _STEPS + 1 if fewest and unit else 0):
        batch = random.integers(len(targets), size=_BATCH)
        own_at, own, rival_at, rival = nearest(batch)
        total = own + rival + 1e-12 * scatter
        slope = row_weights[batch] / np.cosh(_SHARPNESS * (own - rival) / total / 2) ** 2 / total
        pulls = np.zeros((_BATCH, len(owners)))
        pulls[np.arange(_BATCH), own_at] = slope * rival / total
        pulls[np.arange(_BATCH), rival_at] = -slope * own / total
        adam.step(unit * (pulls.sum(axis=0)[:, None] * prototypes - pulls.T @ rows[batch]))
        adam.learning_rate = 0.02 * unit * (1 - step / _STEPS)
        if step % (_STEPS // _CHECKS) == 0:
            progress(step / _STEPS)
            if (made := errors()[0]) <= fewest:
                best, fewest = prototypes.copy(), made
    return best, float(unit**2)
