"""Cells to a matrix, by rules fitted on training rows only."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from bunrui.data.dates import DAY, PERIODS, cycles
from bunrui.data.scaling import (
    by_rank,
    column_medians,
    dense_scaling,
    imputed,
    rank_scaling,
    sparse_spreads,
)
from bunrui.data.schema import MISSING, Cells, Schema
from bunrui.data.text_weights import fit_ngrams, weighted_ngrams
from bunrui.kernels.items import Items
from bunrui.numerics.arrays import Array, Matrix, dense, is_sparse
from bunrui.schemas.training import Scale

_MOST_DENSE_COLUMNS = 1000
_MOST_LEVELS = 100
_MOST_NAMED_FEATURES = 5000
# With cells under 1e100, this keeps a scaled cell's square inside float64.
_LEAST_SPREAD = 1e-50


@dataclass(kw_only=True, eq=False)
class Encoder:
    """The matrix has the numbers and dates, the dates' cycles, the levels, and the n-grams."""

    medians: Array
    centres: Array
    spreads: Array
    quantiles: list[Array] | None
    """For `rank` scaling: each column's values, and under them what they become."""
    cyclic: Array
    """The date column behind each cycle."""
    periods: Array
    modes: Array
    outputs: list[Array]
    """For each category column: level → its place among the one-hot columns, or −1."""
    ngrams: list[tuple[Array, Array]]
    """For each text column: the buckets used, and their weights."""
    sparse: bool

    def __post_init__(self) -> None:
        self._levels = int(self.outputs[-1].max()) + 1 if self.outputs else 0
        # Negative codes index from the end, where they find "no column".
        self._lookups = [np.append(output, [-1, -1]) for output in self.outputs]
        ngrams = sum(len(buckets) for buckets, _ in self.ngrams)
        self.width = len(self.medians) + 2 * len(self.cyclic) + self._levels + ngrams

    @property
    def is_quick(self) -> bool:
        return not (self.sparse or self.ngrams)

    @classmethod
    def fit(cls, cells: Cells, schema: Schema, scale: Scale) -> Self:
        numbers = np.empty((1, 0)) if isinstance(cells.numbers, Items) else cells.numbers
        medians = column_medians(numbers)
        if is_sparse(numbers):
            centres, spreads = np.zeros(numbers.shape[1]), sparse_spreads(numbers, scale)
        else:
            centres, spreads = dense_scaling(imputed(numbers, medians), scale)
        ranked = scale == "rank" and not is_sparse(numbers)
        dates = np.arange(len(medians))[len(medians) - len(schema.date_orders) :]
        if len(dates) and scale == "none":  # seconds since 1970 would drown every other column
            centres[dates], spreads[dates] = medians[dates], PERIODS["year"]
        rounds = [(at, period) for at in dates for period in _periods(numbers[:, at])]
        modes, outputs = _one_hot_places(cells.codes, schema.levels)
        ngrams = [fit_ngrams(counts, len(cells.texts)) for counts in cells.texts]
        encoder = cls(
            medians=medians,
            centres=centres,
            spreads=np.where(spreads > 0, np.maximum(spreads, _LEAST_SPREAD), 1.0),
            quantiles=rank_scaling(imputed(numbers, medians)) if ranked else None,
            cyclic=np.array([at for at, _ in rounds], np.intp),
            periods=np.array([period for _, period in rounds]),
            modes=modes,
            outputs=outputs,
            ngrams=ngrams,
            sparse=is_sparse(numbers),
        )
        encoder.sparse |= encoder.width - len(medians) > _MOST_DENSE_COLUMNS
        return encoder

    def encode(self, cells: Cells) -> Matrix:
        if isinstance(cells.numbers, Items):
            return cells.numbers
        blocks = [self._scaled(cells.numbers)]
        if len(self.cyclic):
            seconds = imputed(cells.numbers[:, self.cyclic], self.medians[self.cyclic])
            blocks.append(cycles(seconds, self.periods))
        if self.outputs:
            blocks.append(self._one_hot(cells.codes))
        for counts, ngrams in zip(cells.texts, self.ngrams, strict=True):
            blocks.append(weighted_ngrams(counts, *ngrams))
        if self.sparse:
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        return blocks[0] if len(blocks) == 1 else np.hstack([dense(block) for block in blocks])

    def _one_hot(self, codes: Array) -> Matrix:
        codes = np.where(codes == MISSING, self.modes, codes)
        places = np.stack([of[code] for of, code in zip(self._lookups, codes.T, strict=True)], 1)
        row, column = np.nonzero(places >= 0)
        hot, shape = (row, places[row, column]), (len(codes), self._levels)
        if self.sparse:
            return sparse.csr_array((np.ones(len(row)), hot), shape=shape)
        matrix = np.zeros(shape, np.int8)
        matrix[hot] = 1
        return matrix

    def _scaled(self, numbers: Matrix) -> Matrix:
        if is_sparse(numbers) and self.sparse and not self.centres.any():
            scaled = numbers.copy()
            scaled.data /= self.spreads[scaled.indices]
            return scaled
        if self.quantiles is not None:
            return by_rank(imputed(dense(numbers), self.medians), self.quantiles)
        scaled = imputed(dense(numbers), self.medians) - self.centres
        scaled /= self.spreads
        return scaled

    def sources(self, schema: Schema) -> Array:
        """The model's column that each of the matrix's comes from."""
        numeric = np.array(schema.numeric_slots, np.intp)
        widths = [len(np.unique(output[output >= 0])) for output in self.outputs]
        widths += [len(buckets) for buckets, _ in self.ngrams]
        others = schema.category_slots + (schema.of_type("text") if self.ngrams else [])
        expanded = np.repeat(np.array(others, np.intp), widths)
        return np.concatenate([numeric, numeric[self.cyclic].repeat(2), expanded])

    def feature_names(self, schema: Schema) -> list[str] | None:
        """None if they are just the columns' names, or too many to list."""
        if self.width <= len(self.medians) or self.width > _MOST_NAMED_FEATURES:
            return None
        period_names = {period: name for name, period in PERIODS.items()}
        details = [""] * len(self.medians)
        details += [f" ({f} of {period_names[p]})" for p in self.periods for f in ("sin", "cos")]
        for levels, output in zip(schema.levels, self.outputs, strict=True):
            _, first, sharing = np.unique(
                output[output >= 0], return_index=True, return_counts=True
            )
            found = zip(np.flatnonzero(output >= 0)[first], sharing, strict=True)
            details += [f"={levels[at]}" if levels and n == 1 else " (other)" for at, n in found]
        details += [f" (n-gram {bucket})" for buckets, _ in self.ngrams for bucket in buckets]
        return [schema.names[at] + d for at, d in zip(self.sources(schema), details, strict=True)]

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def _periods(seconds: Array) -> list[float]:
    has_clock = (seconds[~np.isnan(seconds)] % DAY).any()
    return [period for period in PERIODS.values() if period > DAY or has_clock]


def _one_hot_places(codes: Array, levels: list[list[str]]) -> tuple[Array, list[Array]]:
    """Each column's mode and places. Past the most frequent levels, the rest share one place."""
    modes, outputs, width = [], [], 0
    for column, names in zip(codes.T, levels, strict=True):
        counts = np.bincount(column[column >= 0], minlength=max(len(names), 1))
        modes.append(counts.argmax())
        seen = counts > 0
        seen[modes[-1]] = True
        own = seen.copy()
        if seen.sum() > _MOST_LEVELS:
            own[np.argsort(-counts, kind="stable")[_MOST_LEVELS:]] = False
            own &= counts > 1
        pooled = np.where(seen, width + own.sum(), -1)
        outputs.append(np.where(own, width + np.cumsum(own) - 1, pooled))
        width = int(outputs[-1].max()) + 1
    return np.array(modes, np.intp), outputs
