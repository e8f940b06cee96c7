"""A kernel's matrix on a few rows, to look at."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from bunrui.data.encoder import Encoder
from bunrui.data.json_table import json_table
from bunrui.data.selection import select_features
from bunrui.errors import InputError
from bunrui.kernels import parse_kernel
from bunrui.schemas.findings import invalid
from bunrui.schemas.kernels import MAX_GRAM_ROWS, GramRequest
from bunrui.schemas.training import TableOptions

# No time limit guards this route, so the kernels whose time grows with size squared need their own.
_QUADRATIC = ("local_alignment", "marginalized_graph", "subset_tree")
_MOST_CHARACTERS = 150_000


def gram_matrix(request: GramRequest) -> dict[str, Any]:
    """The fields of a GramResult, with matrices left as arrays."""
    try:
        kernel = parse_kernel(request.kernel)
    except ValidationError as error:
        raise invalid(error.errors(), within="kernel") from None
    if len(request.rows) > MAX_GRAM_ROWS:
        detail = f"There are {len(request.rows):,} rows, and the limit is {MAX_GRAM_ROWS:,}."
        raise InputError(detail, code="too_large")
    slow = [name for name in _QUADRATIC if name in str(kernel.describe())]
    if slow and sum(len(str(row)) for row in request.rows) > _MOST_CHARACTERS:
        detail = f"With {slow[0]}, the rows may hold {_MOST_CHARACTERS:,} characters in all."
        raise InputError(detail, code="too_large")
    data = select_features(
        json_table(request.rows), TableOptions(), None, kernel.takes, keep_all=True
    )
    given = Encoder.fit(data.cells, data.schema, "none")[1]
    kernel, rows = kernel.for_columns(data.schema.names if data.schema.named else ()).fitted(given)
    gram = kernel.gram(rows).block(np.arange(rows.shape[0]))
    distances = kernel.distances_to(rows)(given)
    gram, distances = (np.ascontiguousarray(m / 2 + m.T / 2) for m in (gram, distances))
    np.fill_diagonal(distances, 0)
    return {
        "kernel": kernel.describe(),
        "gram": gram,
        "distances": distances,
        "min_eigenvalue": float(np.linalg.eigvalsh(gram)[0]),
    }
