"""What each cut of the positive class's probability would catch, flag and cost."""

import numpy as np

from bunrui.numerics.arrays import Array
from bunrui.schemas.models import Gain, ThresholdRow, Thresholds

_FLAGGED_SHARES = (0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
"""A rare class's useful cuts all lie under the first round number."""


def threshold_table(
    shares: Array, found: Array, weights: Array, own: float | None, alarm: float, miss: float
) -> Thresholds:
    """`alarm` and `miss` are what the two mistakes cost."""
    order = np.argsort(-shares, kind="stable")
    shares, weights = shares[order], weights[order] / weights.sum()
    flagged, caught = (np.append(0, np.cumsum(of)) for of in (weights, weights * found[order]))
    positives = caught[-1] or 1.0
    by_share = shares[np.searchsorted(flagged[1:], _FLAGGED_SHARES).clip(max=len(shares) - 1)]
    cuts = {at / 20 for at in range(1, 20)} | {float(f"{cut:.2g}") for cut in by_share}

    def row(cut: float) -> ThresholdRow:
        at = np.searchsorted(-shares, -cut, "right")
        return ThresholdRow(
            threshold=cut,
            precision=min(caught[at] / flagged[at], 1) if at else None,
            recall=caught[at] / positives,
            share=min(flagged[at], 1),
            cost=max(alarm * (flagged[at] - caught[at]) + miss * (caught[-1] - caught[at]), 0),
        )

    # Rows of one probability are drawn evenly, whatever their order.
    ends = np.append(0, 1 + np.flatnonzero(np.append(np.diff(shares) != 0, True)))
    recalls = np.interp(np.arange(11) / 10, flagged[ends], caught[ends]) / positives
    gains = [
        Gain(decile=at, recall=recalls[at], lift=10 * (recalls[at] - recalls[at - 1]))
        for at in range(1, 11)
    ]
    return Thresholds(rows=[*map(row, sorted(cuts if own is None else {*cuts, own}))], gains=gains)
