"""A table's column of row weights."""

import numpy as np

from bunrui.data.column_form import ColumnForm
from bunrui.data.number_columns import read_numbers
from bunrui.data.table import Table
from bunrui.numerics.arrays import Array
from bunrui.schemas.training import LabelOptions

_HEAVIEST, _LIGHTEST = 1e12, 1e-12


def row_weights(table: Table, options: LabelOptions, labelled: Array) -> Array | None:
    """Rows with no label need none."""
    if options.weights is None:
        return None
    position = table.position(options.weights, "weights")
    weights = read_numbers(table, [position], [ColumnForm()], None)[:, 0]
    usable = (weights == 0) | ((weights >= _LIGHTEST) & (weights <= _HEAVIEST))
    if (bad := labelled & ~usable).any():
        row, complaint = int(bad.argmax()), f"is not a weight: 0, or {_LIGHTEST:g} to {_HEAVIEST:g}"
        cell = table.cells(position)[row]
        raise table.bad_cell(row, position, "" if cell is None else cell, complaint)
    return np.where(labelled, weights, 0)
