"""A request's costs as a matrix."""

from collections.abc import Sequence

import numpy as np

from bunrui.data.labels import place_among
from bunrui.errors import InputError, quote, quote_all
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label
from bunrui.schemas.training import TrainRequest


def cost_matrix(request: TrainRequest, classes: Sequence[Label]) -> Array | None:
    """[true][label]."""
    if not request.costs:
        return None
    find, matrix = place_among(classes), 1 - np.eye(len(classes))

    def place(label: str) -> int:
        if (found := find(label)) is None:
            raise InputError(
                f"costs names {quote(label)}, which is not one of the classes "
                f"({quote_all(classes)}).",
                code="unknown_class",
            )
        return found

    for truth, mistakes in request.costs.items():
        row = place(truth)
        for label, cost in mistakes.items():
            if (column := place(label)) == row and cost:
                raise InputError(f"costs gives a cost to calling {quote(truth)} what it is.")
            matrix[row, column] = cost
    if not matrix.any():
        raise InputError("costs makes every mistake free, so no label is better than another.")
    return matrix
