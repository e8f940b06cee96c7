"""Columns that give the label away."""

import numpy as np

from bunrui.data.schema import Cells, Schema
from bunrui.errors import quote_all
from bunrui.numerics.arrays import Array

_ENOUGH_ROWS = 20
_SAMPLE_CELLS, _SAMPLE_ROWS = 1_000_000, 5000


def leak_warnings(schema: Schema, cells: Cells, targets: Array) -> list[str]:
    if len(targets) < _ENOUGH_ROWS or not isinstance(cells.numbers, np.ndarray):
        return []
    most = np.clip(_SAMPLE_CELLS // len(schema.names), 200, _SAMPLE_ROWS)
    rows = np.arange(0, len(targets), 1 + len(targets) // most)
    targets, classes = targets[rows], targets.max() + 1
    by_chance = len(rows) - np.bincount(targets).max()
    if by_chance < _ENOUGH_ROWS // 2:
        return []
    blocks = [
        (schema.numeric_slots, cells.numbers[rows], True),
        (schema.category_slots, cells.codes[rows], False),
    ]
    leaks = sorted(
        slot
        for slots, block, ordered in blocks
        for slot, column in zip(slots, block.T, strict=True)
        if _errors_alone(column, targets, classes, ordered) <= 0.01 * by_chance
    )
    if not leaks:
        return []
    names = quote_all(schema.names[slot] for slot in leaks)
    return [
        f"The label can be read from one column alone: {names}. List any that will not be known "
        "at prediction time in ignore."
    ]


def _errors_alone(column: Array, targets: Array, classes: int, ordered: bool) -> int:
    """Rows that disagree with their value's majority, plus what the rule had to memorise."""
    value = np.unique(column, return_inverse=True)[1]
    pairs, counts = np.unique(value * classes + targets, return_counts=True)
    order = np.lexsort((counts, pairs // classes))
    best = order[np.flatnonzero(np.diff(pairs[order] // classes, append=-1))]
    memorised = (counts[best] == 1).sum()
    if ordered:
        winners = pairs[best] % classes
        memorised = min(memorised, np.count_nonzero(np.diff(winners)) - len(set(winners)) + 1)
    return int(len(targets) - counts[best].sum() + memorised)
