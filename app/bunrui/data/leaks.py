"""Columns that give the label away."""

import numpy as np

from bunrui.data.categories import MISSING
from bunrui.data.encoder import Encoder
from bunrui.data.schema import Cells, Schema
from bunrui.errors import quote, quote_all
from bunrui.numerics.arrays import Array, dense
from bunrui.schemas.training import Scale

_ENOUGH_ROWS, _ROWS_TO_COMPARE = 20, 100
_MOST_ERRORS, _FAR_AHEAD = 0.2, 0.68
"""A near leak's errors, as a share of the rows, and of the other columns' errors."""
_FITTED_ROWS, _FITTED_FEATURES = 1500, 200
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
    cells = cells.take(rows)
    columns = [
        *zip(schema.numeric_slots, cells.numbers.T, strict=True),
        *zip(schema.category_slots, cells.codes.T, strict=True),
        *zip(
            schema.of_type("text"),
            (np.minimum(np.diff(t.indptr), 1) for t in cells.texts),
            strict=True,
        ),
    ]
    errors = {slot: _least_errors(column, targets, classes) for slot, column in columns}
    advice = "will not be known at prediction time in ignore."
    if leaks := sorted(slot for slot, wrong in errors.items() if wrong <= 0.01 * by_chance):
        names = quote_all(schema.names[slot] for slot in leaks)
        return [f"The label can be read from one column alone: {names}. List any that {advice}"]
    best, *others = sorted(errors, key=errors.__getitem__)
    wrong, rest = errors[best], min((errors[slot] for slot in others), default=0)
    if len(rows) < _ROWS_TO_COMPARE or wrong > min(_MOST_ERRORS * len(rows), _FAR_AHEAD * rest):
        return []
    together = min(rest, by_chance, _errors_without(schema, cells, targets, best))
    if wrong > _FAR_AHEAD * together or together - wrong < 2 * together**0.5:
        return []
    return [
        f"Column {quote(schema.names[best])} nearly gives the label away: alone it is right in "
        f"{1 - wrong / len(rows):.0%} of rows, and the others together in about "
        f"{1 - together / len(rows):.0%}. List any column that {advice}"
    ]


def _least_errors(column: Array, targets: Array, classes: int) -> int:
    """By the column's values, by ranges of them, or by whether it is blank."""
    is_number = column.dtype.kind == "f"
    distinct, values, sizes = np.unique(column, return_inverse=True, return_counts=True)
    blank = np.isnan(column) if is_number else column == MISSING
    errors = [_errors_alone(values, targets, classes, is_number)]
    if is_number and len(distinct) > (ranges := int(np.clip(len(column) // 25, 2, 40))):
        rank = (sizes.cumsum() - sizes)[values] * ranges // len(values)
        errors.append(_errors_alone(np.where(blank, ranges, rank), targets, classes, True))
    if blank.any():
        errors.append(_errors_alone(blank.astype(np.intp), targets, classes, False))
    return min(errors)


def _errors_without(schema: Schema, cells: Cells, targets: Array, slot: int) -> int:
    """Of a ridge regression on the other columns, with each row left out in turn."""
    some = slice(None, None, 1 + len(targets) // _FITTED_ROWS)
    scale: Scale = "piecewise" if len(schema.names) < 30 else "robust"
    encoder, matrix = Encoder.fit(cells.take(some), schema, scale)
    wanted = np.eye(targets.max() + 1)[targets[some]]
    wanted -= (shares := wanted.mean(axis=0))
    kept = np.flatnonzero((encoder.sources(schema) != slot).all(axis=0))
    pull = np.abs(matrix[:, kept].T @ wanted).sum(axis=1)
    given = dense(matrix[:, kept[np.argsort(-pull)[:_FITTED_FEATURES]]]).astype(float)
    given -= given.mean(axis=0)
    solved = np.linalg.solve(given.T @ given + 3 * np.eye(given.shape[1]), given.T)
    own = (given * solved.T).sum(axis=1, keepdims=True)
    scores = shares + (given @ (solved @ wanted) - own * wanted) / (1 - own)
    return round(np.mean(scores.argmax(axis=1) != targets[some]) * len(targets))


def _errors_alone(value: Array, targets: Array, classes: int, ordered: bool) -> int:
    """Rows that disagree with their value's majority, plus what the rule had to memorise."""
    pairs, counts = np.unique(value * classes + targets, return_counts=True)
    order = np.lexsort((counts, pairs // classes))
    best = order[np.flatnonzero(np.diff(pairs[order] // classes, append=-1))]
    memorised = (counts[best] == 1).sum()
    if ordered:
        winners = pairs[best] % classes
        memorised = min(memorised, np.count_nonzero(np.diff(winners)) - len(set(winners)) + 1)
    return int(len(targets) - counts[best].sum() + memorised)
