"""Cells to a matrix: imputation, scaling and one-hot categories, fitted on training rows only."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from bunrui.data.schema import MISSING, Cells, Schema
from bunrui.kernels.items import Items
from bunrui.numerics.arrays import Array, Matrix, batches, dense, is_sparse
from bunrui.schemas.training import Scale

_MOST_DENSE_LEVELS = 1000
# With cells under 1e100, this keeps a scaled cell's square inside float64.
_LEAST_SPREAD = 1e-50


@dataclass(kw_only=True, eq=False)
class Encoder:
    """The matrix has the number columns in order, then a column for each level seen."""

    medians: Array
    centres: Array
    spreads: Array
    modes: Array
    outputs: list[Array]
    """For each category column: level → its place among the one-hot columns, or −1."""
    sparse: bool

    def __post_init__(self) -> None:
        self._levels = sum(int((output >= 0).sum()) for output in self.outputs)
        # Negative codes index from the end, where they find "no column".
        self._lookups = [np.append(output, [-1, -1]) for output in self.outputs]

    @classmethod
    def fit(cls, cells: Cells, schema: Schema, scale: Scale) -> Self:
        numbers = np.empty((1, 0)) if isinstance(cells.numbers, Items) else cells.numbers
        medians = _medians(numbers)
        if is_sparse(numbers):
            centres, spreads = np.zeros(numbers.shape[1]), _sparse_spreads(numbers, scale)
        else:
            centres, spreads = _dense_scaling(_imputed(numbers, medians), scale)
        modes, outputs, width = [], [], 0
        for codes, levels in zip(cells.codes.T, schema.levels, strict=True):
            counts = np.bincount(codes[codes >= 0], minlength=max(len(levels), 1))
            modes.append(counts.argmax())
            seen = counts > 0
            seen[modes[-1]] = True
            outputs.append(np.where(seen, width + np.cumsum(seen) - 1, -1))
            width += int(seen.sum())
        return cls(
            medians=medians,
            centres=centres,
            spreads=np.where(spreads > 0, np.maximum(spreads, _LEAST_SPREAD), 1.0),
            modes=np.array(modes, np.intp),
            outputs=outputs,
            sparse=is_sparse(numbers) or width > _MOST_DENSE_LEVELS,
        )

    @property
    def width(self) -> int:
        return len(self.medians) + self._levels

    def encode(self, cells: Cells) -> Matrix:
        if isinstance(cells.numbers, Items):
            return cells.numbers
        numbers = self._scaled(cells.numbers)
        if not self.outputs:
            return sparse.csr_array(numbers) if self.sparse else numbers
        codes = np.where(cells.codes == MISSING, self.modes, cells.codes)
        places = np.stack([of[code] for of, code in zip(self._lookups, codes.T, strict=True)], 1)
        row, column = np.nonzero(places >= 0)
        hot = row, places[row, column]
        if self.sparse:
            one_hot = sparse.csr_array((np.ones(len(row)), hot), shape=(len(codes), self._levels))
            return sparse.hstack([sparse.csr_array(numbers), one_hot], format="csr")
        matrix = np.zeros((len(codes), self.width))
        matrix[:, : len(self.medians)] = numbers
        matrix[:, len(self.medians) :][hot] = 1.0
        return matrix

    def _scaled(self, numbers: Matrix) -> Matrix:
        if is_sparse(numbers) and self.sparse and not self.centres.any():
            scaled = numbers.copy()
            scaled.data /= self.spreads[scaled.indices]
            return scaled
        scaled = _imputed(dense(numbers), self.medians) - self.centres
        scaled /= self.spreads
        return scaled

    def feature_names(self, schema: Schema) -> list[str]:
        names = [schema.names[slot] for slot in schema.number_slots]
        for slot, levels, output in zip(
            schema.category_slots, schema.levels, self.outputs, strict=True
        ):
            seen = np.flatnonzero(output >= 0)
            names += [f"{schema.names[slot]}={levels[at] if levels else ''}" for at in seen]
        return names

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def _imputed(numbers: Array, medians: Array) -> Array:
    missing = np.isnan(numbers)
    return np.where(missing, medians, numbers) if missing.any() else numbers


def _medians(numbers: Matrix) -> Array:
    medians = np.zeros(numbers.shape[1])
    if is_sparse(numbers):
        return medians
    for part in batches(numbers.shape[1], len(numbers)):
        ordered = numbers[:, part].T.copy()
        ordered.sort()  # NaN goes last
        present, each = (~np.isnan(ordered)).sum(axis=1), np.arange(len(ordered))
        middle = ordered[each, (present - 1) // 2] / 2 + ordered[each, present // 2] / 2
        medians[part] = np.nan_to_num(middle)
    return medians


def _dense_scaling(numbers: Array, scale: Scale) -> tuple[Array, Array]:
    if scale == "none":
        return np.zeros(numbers.shape[1]), np.ones(numbers.shape[1])
    low, high = numbers.min(axis=0), numbers.max(axis=0)
    if scale == "minmax":
        return (low + high) / 2, (high - low) / 2
    # Measured from the minimum, a constant column has exactly no spread.
    parts = list(batches(*numbers.shape))
    mean = sum((numbers[part] - low).sum(axis=0) for part in parts) / len(numbers)
    squares = sum(((numbers[part] - low - mean) ** 2).sum(axis=0) for part in parts)
    return low + mean, np.sqrt(squares / len(numbers))


def _sparse_spreads(numbers: Matrix, scale: Scale) -> Array:
    """Scaling that keeps zeros at zero."""
    if scale == "none":
        return np.ones(numbers.shape[1])
    if scale == "minmax":
        return abs(numbers).max(axis=0).toarray()
    size, width = numbers.shape
    mean = numbers.sum(axis=0) / size
    squares = np.bincount(numbers.indices, (numbers.data - mean[numbers.indices]) ** 2, width)
    zeros = size - np.bincount(numbers.indices, minlength=width)
    spreads = np.sqrt((squares + zeros * mean**2) / size)
    return np.where(spreads > 1e-12 * np.abs(mean), spreads, np.abs(mean))
