"""A whole fitted model: from a table to scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bunrui.data.encoder import Encoder
from bunrui.data.schema import MISSING, Cells, Schema
from bunrui.data.table import Table
from bunrui.errors import count, quote_all
from bunrui.numerics.arrays import BATCH_CELLS, Array, Matrix, batches
from bunrui.predictors import Predictor, load_predictor
from bunrui.predictors.base import SLOW
from bunrui.schemas.fields import Label
from bunrui.schemas.rows import DateOrder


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

    def __post_init__(self) -> None:
        self.cost = self.predictor.cost + 2000 * len(self.schema.levels) + self.encoder.width
        if self.encoder.sparse or self.encoder.ngrams:
            self.cost = SLOW

    def state(self) -> dict[str, Any]:
        names = ("schema", "encoder", "predictor", "projector", "paired")
        parts = {name: part and part.state() for name in names for part in [getattr(self, name)]}
        return {**parts, "classes": self.classes, "seen": self.seen}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            Schema(**state["schema"]),
            Encoder(**state["encoder"]),
            load_predictor(state["predictor"]),
            state["classes"],
            state["projector"] and load_predictor(state["projector"]),
            state["paired"] and cls.from_state(state["paired"]),
            state["seen"],
        )

    def has_seen(self, fingerprints: Array) -> Array:
        assert self.seen is not None
        places = np.searchsorted(self.seen, fingerprints).clip(max=len(self.seen) - 1)
        return self.seen[places] == fingerprints

    def read(
        self, table: Table, date_order: DateOrder | None = None, target: int | None = None
    ) -> tuple[Cells, list[str]]:
        warnings = list(table.notes)
        cells = self.schema.read(table, self.schema.line_up(table, target), warnings, date_order)
        return cells, warnings + imputation_warnings(self.schema, cells)

    def scores(self, cells: Cells) -> Array:
        return self._in_parts(self.predictor.scores, cells)

    def vectors(self, cells: Cells) -> Array:
        return self._in_parts((self.projector or self.predictor).values, cells)

    def _in_parts(self, compute: Callable[[Matrix, int], Array], cells: Cells) -> Array:
        size, width = cells.size, self.encoder.width
        if size * width <= BATCH_CELLS:
            return compute(self.encoder.encode(cells), 0)
        parts = batches(size, width, least=256 if self.encoder.sparse else 1)
        return np.concatenate([compute(self.encoder.encode(cells.take(p)), p.start) for p in parts])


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
