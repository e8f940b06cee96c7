"""A whole fitted model: from a table to scores."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from bunrui.assessment.decision import Decision
from bunrui.assessment.drift import Histograms
from bunrui.data.encoder import Encoder
from bunrui.data.schema import MISSING, Cells, Schema
from bunrui.data.table import Table
from bunrui.errors import InputError, count, quote_all
from bunrui.numerics.arrays import BATCH_CELLS, Array, Matrix, batches
from bunrui.predictors import Predictor, load_predictor
from bunrui.predictors.base import SLOW
from bunrui.schemas.fields import Label
from bunrui.schemas.rows import DateOrder
from bunrui.services.novelty import Novelty
from bunrui.services.sample import Sample


@dataclass(eq=False)
class Pipeline:
    schema: Schema
    encoder: Encoder
    predictor: Predictor
    classes: list[Label]
    """Empty for a projection, whose `predictor` gives its vectors."""
    projector: Predictor | None = None
    """A classifier's projection."""
    paired: "Pipeline | None" = None
    """The projection of a second view."""
    seen: Array | None = None
    """The training rows' fingerprints, sorted."""

    positions: Array | None = None
    """The training rows' places in their table, if some were left out."""
    decision: Decision = field(default_factory=Decision)
    sample: Sample | None = None
    histograms: Histograms | None = None

    def __post_init__(self) -> None:
        columns = len(self.schema.levels) + len(self.encoder.quantiles or ())
        self.cost = self.predictor.cost + 2000 * columns + self.encoder.width
        if self.encoder.sparse or self.encoder.ngrams:
            self.cost = SLOW

    def state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {
            name: part.state() if hasattr(part, "state") else part for name, part in parts.items()
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        loaders: dict[str, Callable[[Any], Any]] = {
            "schema": lambda part: Schema(**part),
            "encoder": lambda part: Encoder(**part),
            "predictor": load_predictor,
            "projector": load_predictor,
            "paired": cls.from_state,
            "decision": Decision.from_state,
            "sample": Sample.from_state,
            "histograms": lambda part: Histograms(**part),
        }
        loaded = {name: state[name] and load(state[name]) for name, load in loaders.items()}
        return cls(**{name: state[name] for name in cls.__dataclass_fields__} | loaded)

    @cached_property
    def sources(self) -> Array:
        return self.encoder.sources(self.schema)

    @cached_property
    def sample_rows(self) -> Matrix:
        assert self.sample is not None
        return self.encoder.encode(self.sample.cells)

    @cached_property
    def mean_row(self) -> Array:
        return (
            np.zeros(self.encoder.width) if self.sample is None else self.sample_rows.mean(axis=0)
        )

    @cached_property
    def novelty(self) -> Novelty:
        if self.sample is None:
            raise InputError(
                "Novelty needs training rows, which an imported model lacks.", code="unsupported"
            )
        kernel = None if self.schema.kind == "vector" else getattr(self.predictor, "kernel", None)
        return Novelty(self.sample_rows, kernel, self.sample.positions)

    def has_seen(self, fingerprints: Array) -> Array:
        if self.seen is None:
            return np.zeros(len(fingerprints), bool)
        places = np.searchsorted(self.seen, fingerprints).clip(max=len(self.seen) - 1)
        return self.seen[places] == fingerprints

    def read(
        self, table: Table, date_order: DateOrder | None = None, target: int | None = None
    ) -> tuple[Cells, list[str]]:
        warnings = list(table.notes)
        cells = self.schema.read(table, self.schema.line_up(table, target), warnings, date_order)
        return cells, warnings + imputation_warnings(self.schema, cells)

    def scores(self, cells: Cells) -> Array:
        return self._in_parts(lambda rows, at: (self.predictor.scores(rows, at),), cells)[0]

    def best(self, cells: Cells) -> Array:
        return self._in_parts(lambda rows, at: (self.predictor.best(rows, at),), cells)[0]

    def assess(self, cells: Cells) -> tuple[Array, ...]:
        """The scores, and the evidence for probabilities."""
        return self._in_parts(self.predictor.assess, cells)

    def decide(self, cells: Cells, threshold: float | None = None) -> tuple[Array, ...]:
        """The scores, each row's class, and the probabilities."""

        def decided(rows: Matrix, first_row: int) -> tuple[Array, ...]:
            scores, evidence = self.predictor.assess(rows, first_row)
            return scores, *self.decision.decide(scores.argmax(axis=1), evidence, threshold)

        return self._in_parts(decided, cells)

    def vectors(self, cells: Cells) -> Array:
        projection = self.projector or self.predictor
        return self._in_parts(lambda rows, at: (projection.values(rows, at),), cells)[0]

    def _in_parts(
        self, compute: Callable[[Matrix, int], tuple[Array, ...]], cells: Cells
    ) -> tuple[Array, ...]:
        width = max(self.encoder.width, min(len(self.classes), 30) ** 2)
        if cells.size * width <= BATCH_CELLS:
            return compute(self.encoder.encode(cells), 0)
        parts = batches(cells.size, width, least=256 if self.encoder.sparse else 1)
        results = [compute(self.encoder.encode(cells.take(part)), part.start) for part in parts]
        return tuple(map(np.concatenate, zip(*results, strict=True)))


def imputation_warnings(schema: Schema, cells: Cells) -> list[str]:
    gaps = [(schema.category_slots, cells.codes == MISSING)] if schema.levels else []
    if isinstance(cells.numbers, np.ndarray):
        gaps.append((schema.numeric_slots, np.isnan(cells.numbers)))
    total = sum(np.count_nonzero(missing) for _, missing in gaps)
    if not total:
        return []
    slots = sorted(slots[at] for slots, missing in gaps for at in np.flatnonzero(missing.any(0)))
    names = quote_all(schema.names[slot] for slot in slots)
    return [f"Imputed {count(int(total), 'missing cell')} in {names}."]
