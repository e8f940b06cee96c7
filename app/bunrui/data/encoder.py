"""Cells to a matrix, by rules fitted on training rows only."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from bunrui.data.categories import MISSING
from bunrui.data.dates import PERIODS, cycles
from bunrui.data.durations import DAY
from bunrui.data.level_statistics import LevelStatistics
from bunrui.data.scaling import (
    by_rank,
    column_medians,
    dense_scaling,
    imputed,
    ramp_ends,
    rank_scaling,
    softened,
    sparse_spreads,
)
from bunrui.data.schema import Cells, Schema
from bunrui.data.text_weights import fit_ngrams, weighted_ngrams
from bunrui.kernels.items import Items
from bunrui.numerics.arrays import CACHE_CELLS, Array, Matrix, batches, dense, is_sparse
from bunrui.numerics.threads import spread
from bunrui.schemas.training import Encoding, Scale

_MOST_DENSE_COLUMNS = 1000
_MOST_NAMED_FEATURES = 5000
_LEAST_RUN = 2048
# With cells under 1e100, this keeps a scaled cell's square inside float64.
_LEAST_SPREAD = 1e-50


class _Rules(NamedTuple):
    few_levels: int
    """A category of more has statistics, and one-hot columns only for its commonest levels."""
    one_hot_of_many: int
    pairs: bool
    word_ngrams: int
    character_ngrams: int


_RULES: dict[Encoding, _Rules] = {
    "plain": _Rules(100, 100, False, 20_000, 0),
    "linear": _Rules(100, 100, True, 100_000, 50_000),
    "trees": _Rules(12, 0, True, 300, 0),
}


_none = partial(np.empty, 0, np.intp)


@dataclass(kw_only=True, eq=False)
class Encoder:
    """The matrix has these blocks: the numbers and dates, the dates' cycles, the levels, the flags
    of missing numbers, the ramps, the levels' statistics, and the n-grams."""

    medians: Array
    centres: Array
    spreads: Array
    quantiles: list[Array] | None = None
    """For `rank` scaling: each column's values, and under them what they become."""
    softens: bool = False
    """Whether far values are drawn in."""
    keeps_gaps: bool = False
    """Whether a missing number stays NaN."""
    latest: Array = field(default_factory=_none)
    """Each date column's last moment. A later one counts as that, however far ahead it lies."""
    cyclic: Array = field(default_factory=_none)
    """The date column behind each cycle."""
    periods: Array = field(default_factory=_none)
    outputs: list[Array]
    """For each category column: level → its place among the one-hot columns, or −1."""
    blanks: Array
    """For each category column, the place of a missing cell."""
    flagged: Array = field(default_factory=_none)
    ramped: Array = field(default_factory=_none)
    """The column behind each ramp, which rises from 0 to 1 between its two ends."""
    ramp_lows: Array = field(default_factory=_none)
    ramp_highs: Array = field(default_factory=_none)
    statistics: LevelStatistics | None = None
    ngrams: list[tuple[Array, Array]] = field(default_factory=list)
    """For each text column: the buckets used, and their weights."""
    sparse: bool

    def __post_init__(self) -> None:
        # Negative codes index from the end: unseen, then missing.
        self.lookups = [
            np.append(of, [-1, blank]) for of, blank in zip(self.outputs, self.blanks, strict=True)
        ]
        self._ends = np.cumsum([len(lookup) for lookup in self.lookups], dtype=np.intp)
        self._sizes = np.diff(self._ends, prepend=0)
        self._places = np.concatenate([np.empty(0, np.intp), *self.lookups])
        self._levels = int(self._places.max(initial=-1)) + 1
        self.width = len(self.medians) + 2 * len(self.cyclic) + self._levels + len(self.flagged)
        self.width += len(self.ramped) + sum(len(buckets) for buckets, _ in self.ngrams)
        self.width += self.statistics.width if self.statistics else 0

    @property
    def cost(self) -> int:
        """The multiplications that take as long as reading and encoding a row."""
        tables = len(self.statistics.columns) if self.statistics else 0
        stored = min(self.width, 500 * max(len(self.ngrams), 1)) if self.sparse else self.width
        return 100 * stored + 2000 * (tables + len(self.outputs) + len(self.quantiles or ()))

    @property
    def is_quick(self) -> bool:
        return not self.sparse or len(self.medians) <= _MOST_DENSE_COLUMNS

    @classmethod
    def fit(
        cls,
        cells: Cells,
        schema: Schema,
        scale: Scale,
        encoding: Encoding = "plain",
        targets: Array | None = None,
        marks_gaps: bool = True,
    ) -> tuple[Self, Matrix]:
        """Also gives the training rows' matrix."""
        numbers = np.empty((1, 0)) if isinstance(cells.numbers, Items) else cells.numbers
        medians, rules, parts = column_medians(numbers), _RULES[encoding], dict[str, Any]()
        if is_sparse(numbers):
            centres, spreads = np.zeros(numbers.shape[1]), sparse_spreads(numbers, scale)
        else:
            filled = imputed(numbers, medians)
            centres, spreads = dense_scaling(filled, scale)
            parts["softens"] = scale in ("robust", "piecewise")
            if scale == "rank":
                parts["quantiles"] = rank_scaling(filled)
            if scale == "piecewise":
                parts["ramped"], parts["ramp_lows"], parts["ramp_highs"] = ramp_ends(filled)
            if encoding == "trees":
                parts["keeps_gaps"] = True
            elif marks_gaps and filled is not numbers:
                parts["flagged"] = np.flatnonzero(np.isnan(numbers).any(axis=0))
        dates = np.arange(len(medians))[len(medians) - len(schema.date_orders) :]
        if len(dates) and scale == "none":  # seconds since 1970 would drown every other column
            centres[dates], spreads[dates] = medians[dates], PERIODS["year"]
        rounds = [(at, period) for at in dates for period in _periods(numbers[:, at])]
        outputs, blanks = _one_hot_places(cells.codes, schema.levels, rules, marks_gaps)
        sizes, found = [len(levels) for levels in schema.levels], None
        if targets is not None:
            found = LevelStatistics.fit(
                cells.codes, sizes, rules.few_levels + 1, rules.pairs, targets
            )
        words, characters = (most // max(len(cells.texts), 1) for most in rules[-2:])
        encoder = cls(
            medians=medians,
            centres=centres,
            spreads=np.where(spreads > 0, np.maximum(spreads, _LEAST_SPREAD), 1.0),
            latest=imputed(dense(numbers[:, dates]), medians[dates]).max(axis=0),
            cyclic=np.array([at for at, _ in rounds], np.intp),
            periods=np.array([period for _, period in rounds]),
            outputs=outputs,
            blanks=blanks,
            statistics=found and found[0],
            ngrams=[fit_ngrams(counts, words, characters) for counts in cells.texts],
            sparse=is_sparse(numbers),
            **parts,
        )
        mostly_zeros = encoder._levels + sum(len(buckets) for buckets, _ in encoder.ngrams)
        encoder.sparse |= mostly_zeros > _MOST_DENSE_COLUMNS and not encoder.keeps_gaps
        return encoder, encoder.encode(cells, found and found[1])

    def encode(self, cells: Cells, statistics: Array | None = None) -> Matrix:
        if isinstance(numbers := cells.numbers, Items):
            return numbers
        if self.sparse or cells.size * self.width <= CACHE_CELLS:
            return self._encoded(cells, statistics)
        matrix = np.empty((cells.size, self.width))

        def fill(run: slice) -> None:
            own = None if statistics is None else statistics[run]
            self._encoded(cells.take(run), own, matrix[run])

        spread(fill, batches(cells.size, self.width, CACHE_CELLS, least=_LEAST_RUN))
        return matrix

    def _encoded(self, cells: Cells, statistics: Array | None, into: Array | None = None) -> Matrix:
        blocks = [self._scaled(numbers := cells.numbers)]
        if len(self.cyclic):
            blocks.append(cycles(self._filled(numbers, self.cyclic), self.periods))
        if self.outputs:
            blocks.append(self._one_hot(cells.codes))
        if len(self.flagged):
            blocks.append(np.isnan(dense(numbers[:, self.flagged])))
        if len(self.ramped):
            ramps = self._filled(numbers, self.ramped) - self.ramp_lows
            ramps /= self.ramp_highs - self.ramp_lows
            blocks.append(ramps.clip(0, 1, out=ramps))
        if self.statistics is not None:
            blocks.append(self.statistics.of(cells.codes) if statistics is None else statistics)
        for counts, ngrams in zip(cells.texts, self.ngrams, strict=True):
            blocks.append(weighted_ngrams(counts, *ngrams))
        if self.sparse:
            return sparse.hstack([sparse.csr_array(block) for block in blocks], "csr", float)
        if len(blocks) == 1 and into is None:
            return blocks[0]
        return np.concatenate([*map(dense, blocks)], axis=1, out=into)

    def _filled(self, numbers: Matrix, columns: Array) -> Array:
        return imputed(dense(numbers[:, columns]), self.medians[columns])

    def _one_hot(self, codes: Array) -> Matrix:
        places = self._places[np.where(codes < 0, codes, codes - self._sizes) + self._ends]
        row, column = np.nonzero(places >= 0)
        hot, shape = (row, places[row, column]), (len(codes), self._levels)
        if self.sparse:
            return sparse.csr_array((np.ones(len(row)), hot), shape=shape)
        matrix = np.zeros(shape, np.int8)
        matrix[hot] = 1
        return matrix

    def _scaled(self, numbers: Matrix) -> Matrix:
        if is_sparse(numbers) and self.sparse and not (self.centres.any() or self.softens):
            scaled = numbers.copy()
            scaled.data /= self.spreads[scaled.indices]
            return scaled
        numbers = dense(numbers) if self.keeps_gaps else imputed(dense(numbers), self.medians)
        if dates := len(self.latest):
            numbers = np.hstack([numbers[:, :-dates], np.minimum(numbers[:, -dates:], self.latest)])
        if self.quantiles is not None:
            return by_rank(numbers, self.quantiles)
        scaled = numbers - self.centres
        scaled /= self.spreads
        return softened(scaled) if self.softens else scaled

    def sources(self, schema: Schema) -> Array:
        """2 × width: the model's columns that each of the matrix's comes from, mostly one twice."""
        numeric, categories = (
            np.array(of, np.intp) for of in (schema.numeric_slots, schema.category_slots)
        )
        levels = categories.repeat([len(np.unique(lookup[lookup >= 0])) for lookup in self.lookups])
        texts = np.array(schema.of_type("text") if self.ngrams else [], np.intp)
        before = [
            numeric,
            numeric[self.cyclic].repeat(2),
            levels,
            numeric[self.flagged],
            numeric[self.ramped],
        ]
        after, tables = (
            texts.repeat([len(buckets) for buckets, _ in self.ngrams]),
            np.empty((0, 2), np.intp),
        )
        if self.statistics is not None:
            tables = categories[self.statistics.columns].repeat(self.statistics.values.shape[1], 0)
        return np.array([np.concatenate([*before, own, after]) for own in tables.T])

    def feature_names(self, schema: Schema) -> list[str] | None:
        """None if they are just the columns' names, or too many to list."""
        if self.width <= len(self.medians) or self.width > _MOST_NAMED_FEATURES:
            return None
        period_names = {period: name for name, period in PERIODS.items()}
        details = [""] * len(self.medians)
        details += [f" ({f} of {period_names[p]})" for p in self.periods for f in ("sin", "cos")]
        for levels, output, blank in zip(schema.levels, self.outputs, self.blanks, strict=True):
            _, first, sharing = np.unique(
                output[output >= 0], return_index=True, return_counts=True
            )
            found = zip(np.flatnonzero(output >= 0)[first], sharing, strict=True)
            details += [f"={levels[at]}" if levels and n == 1 else " (other)" for at, n in found]
            details += [" (missing)"] * bool(blank > output.max())
        details += [" (missing)"] * len(self.flagged)
        details += [
            f" ({a:.4g} to {b:.4g})" for a, b in zip(self.ramp_lows, self.ramp_highs, strict=True)
        ]
        if self.statistics is not None:
            kinds = [" (log odds)"] * (self.statistics.values.shape[1] - 1) + [" (frequency)"]
            details += kinds * len(self.statistics.columns)
        details += [f" (n-gram {bucket})" for buckets, _ in self.ngrams for bucket in buckets]
        names = (
            " × ".join(schema.names[at] for at in dict.fromkeys(of))
            for of in self.sources(schema).T
        )
        return [name + detail for name, detail in zip(names, details, strict=True)]

    def state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return parts | {"statistics": self.statistics and vars(self.statistics)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        statistics = state["statistics"]
        parts: dict[str, Any] = state | {"statistics": statistics and LevelStatistics(**statistics)}
        return cls(**parts)


def _periods(seconds: Array) -> list[float]:
    has_clock = (np.floor(seconds / DAY) * DAY < seconds).any()
    return [period for period in PERIODS.values() if period > DAY or has_clock]


def _one_hot_places(
    codes: Array, levels: list[list[str]], rules: _Rules, marks_gaps: bool
) -> tuple[list[Array], Array]:
    """Past the most frequent levels, the rest share a place. A blank has its own, or none."""
    outputs, blanks, width = [], [], 0
    for column, names in zip(codes.T, levels, strict=True):
        counts = np.bincount(column[column >= 0], minlength=max(len(names), 1))
        mode, seen = counts.argmax(), counts > 0
        seen[mode] = True
        own = seen.copy()
        if seen.sum() > rules.few_levels:
            own[np.argsort(-counts, kind="stable")[rules.one_hot_of_many :]] = False
            own &= counts > 1
        pooled = np.where(seen, width + own.sum(), -1)
        outputs.append(np.where(own, width + np.cumsum(own) - 1, pooled))
        last = int(outputs[-1].max())
        blank = last + 1 if (column == MISSING).any() else -1
        blanks.append(blank if marks_gaps else outputs[-1][mode])
        width = max(last, blanks[-1]) + 1
    return outputs, np.array(blanks, np.intp)
