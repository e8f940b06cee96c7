"""A schema, weighted members and a decision: from a table to labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from bunrui.assessment.decision import Decision
from bunrui.assessment.drift import Histograms
from bunrui.data.categories import MISSING
from bunrui.data.encoder import Encoder
from bunrui.data.relations import Extent
from bunrui.data.schema import Cells, Schema
from bunrui.data.table import Table
from bunrui.data.wording import MOST_ROWS_COUNTED
from bunrui.errors import InputError, count, quote_all
from bunrui.model.members import Alone, Blend, Encoded, Member
from bunrui.model.novelty import Novelty
from bunrui.model.sample import Sample
from bunrui.numerics.arrays import BATCH_CELLS, Array, batches
from bunrui.predictors import Predictor
from bunrui.schemas.fields import Label
from bunrui.schemas.rows import DateOrder
from bunrui.schemas.training import Scale

__all__ = ["Encoded", "Member", "Model", "gaps_in", "gathered", "imputation_warnings"]


@dataclass(frozen=True, eq=False)
class Model:
    """Its scores are the weighted sum of its members'."""

    schema: Schema
    members: tuple[Member, ...]
    classes: list[Label]
    """Empty for a projection, whose one predictor gives its vectors."""
    decision: Decision = field(default_factory=Decision)
    paired: "Model | None" = None
    """The projection of a second view."""
    seen: Array | None = None
    """The training rows' fingerprints, sorted."""
    positions: Array | None = None
    """The training rows' places in their table, if some were left out."""
    sample: Sample | None = None
    histograms: Histograms | None = None
    extent: Extent = field(default_factory=Extent)
    usual: dict[Encoder, Array] = field(default_factory=dict)
    """The mean of the sample, which explanations start from. It outlasts the sample."""

    def __post_init__(self) -> None:
        if self.sample is not None and self.has_columns_to_explain:
            new = (encoder for encoder in self.encoders if encoder not in self.usual)
            means = {e: np.nan_to_num(e.encode(self.sample.cells).mean(axis=0)) for e in new}
            object.__setattr__(self, "usual", self.usual | means)

    @property
    def has_columns_to_explain(self) -> bool:
        return bool(self.classes) and self.schema.kind in ("vector", "presence")

    @cached_property
    def encoders(self) -> list[Encoder]:
        return list(dict.fromkeys(member.encoder for member in self.members))

    @cached_property
    def sole(self) -> Predictor | None:
        """The predictor whose scores are the model's own, if it is no blend."""
        (first, *others) = self.members
        return None if others or first.weight != 1 else first.predictor

    @cached_property
    def scorer(self) -> Alone | Blend:
        """Scores one piece of encoded rows, given the place of its first row."""
        return Alone(self.members[0]) if self.sole else Blend(self.members)

    @property
    def projection(self) -> Predictor | None:
        return (self.sole and self.members[0].projector) if self.classes else self.sole

    @cached_property
    def cost(self) -> int:
        """Roughly the multiplications that one row takes."""
        return sum(m.predictor.cost for m in self.members) + sum(e.cost for e in self.encoders)

    @cached_property
    def width(self) -> int:
        return sum(encoder.width for encoder in self.encoders)

    @cached_property
    def quick_rows(self) -> int:
        """How many rows with short texts are sure to be read and scored within a millisecond."""
        if not all(m.predictor.is_quick and m.encoder.is_quick for m in self.members):
            return 0
        return 10_000_000 // self.cost

    def usual_row(self, member: Member) -> Array:
        if member.encoder in self.usual:
            return self.usual[member.encoder]
        centre = member.predictor.centre()
        return np.zeros(member.encoder.width) if centre is None else centre

    @cached_property
    def space(self) -> Encoder:
        """An encoding in which distances between rows mean something."""
        first = self.encoders[0]
        if self.sample is None or (self.sole and not (first.keeps_gaps or first.softens)):
            return first
        scale: Scale = "standard" if self.schema.kind == "vector" else "none"
        return Encoder.fit(self.sample.cells, self.schema, scale, marks_gaps=False)[0]

    @cached_property
    def novelty(self) -> Novelty:
        if self.sample is None:
            raise InputError(
                "Novelty needs training rows, and the model was imported without them.",
                code="unsupported",
            )
        first = self.members[0]
        kernel = None if self.schema.kind == "vector" else getattr(first.predictor, "kernel", None)
        vocabularies = self.histograms.vocabularies if self.histograms else []
        return Novelty(self.sample, self.space, kernel, vocabularies)

    def without_training_rows(self) -> "Model":
        """All that is left of single rows is in the predictors, which cannot do without it."""
        return replace(
            self,
            paired=self.paired and self.paired.without_training_rows(),
            seen=None,
            sample=None,
            extent=replace(self.extent, groups=None),
        )

    def has_seen(self, fingerprints: Array) -> Array:
        if self.seen is None:
            return np.zeros(len(fingerprints), bool)
        places = np.searchsorted(self.seen, fingerprints).clip(max=len(self.seen) - 1)
        return self.seen[places] == fingerprints

    def read(
        self,
        table: Table,
        date_order: DateOrder | None = None,
        target: int | None = None,
        counts_later: bool = False,
    ) -> tuple[Cells, list[str]]:
        warnings = list(table.notes)
        positions = self.schema.line_up(table, target)
        cells = self.schema.read(table, positions, warnings, date_order, True, counts_later)
        return cells, warnings + self.gap_warnings(cells)

    def gap_warnings(self, cells: Cells) -> list[str]:
        return self.warnings_of_gaps(gaps_in(self.schema, cells))

    def warnings_of_gaps(self, gaps: dict[int, int]) -> list[str]:
        return _gap_warnings(
            self.schema, gaps, "Found" if self.encoders[0].keeps_gaps else "Imputed"
        )

    def encoded(self, cells: Cells) -> Encoded:
        return {encoder: encoder.encode(cells) for encoder in self.encoders}

    def scores(self, cells: Cells) -> Array:
        return self._whole(lambda rows, at: (self.scorer.scores(rows, at),), cells)[0]

    def assess(self, cells: Cells) -> tuple[Array, ...]:
        """The scores, and the evidence for probabilities, as precise as validation needs."""
        return self._whole(lambda rows, at: self.scorer.assess(rows, at, roughly=True), cells)

    def decide(self, cells: Cells, threshold: float | None = None) -> tuple[Array, ...]:
        """The scores, each row's class, and the probabilities."""
        return self._whole(lambda rows, at: self.decided(rows, at, threshold), cells)

    def decided(self, rows: Encoded, at: int, threshold: float | None) -> tuple[Array, ...]:
        """The same, of one piece."""
        scores, evidence = self.scorer.assess(rows, at)
        return scores, *self.decision.decide(scores.argmax(axis=1), evidence, threshold)

    def labels_of(self, rows: Encoded) -> Array:
        if self.decision.overrides_scores:
            return self.decided(rows, 0, None)[1]
        return self.scorer.best(rows, 0)

    def vectors(self, cells: Cells) -> Array:
        projection, encoder = self.projection, self.encoders[0]
        assert projection is not None
        return self._whole(lambda rows, at: (projection.values(rows[encoder], at),), cells)[0]

    @cached_property
    def _row_cells(self) -> int:
        counts = BATCH_CELLS // MOST_ROWS_COUNTED + 1 if self.schema.of_type("text") else 0
        return max(self.width, counts, len(self.classes), min(len(self.classes), 30) ** 2)

    def is_one_piece(self, cells: Cells) -> bool:
        return cells.size * self._row_cells <= BATCH_CELLS

    def pieces(self, cells: Cells) -> Iterable[tuple[Encoded, int]]:
        """Runs of rows small enough to score at once, each with the place of its first."""
        if self.is_one_piece(cells):
            return ((self.encoded(cells), 0),)
        # Sparse rows cost only what they hold, and fewer would leave all cores but one idle.
        least = 2048 if any(encoder.sparse for encoder in self.encoders) else 1
        parts = batches(cells.size, self._row_cells, least=least)
        return ((self.encoded(cells.take(part)), part.start) for part in parts)

    def _whole(
        self, compute: Callable[[Encoded, int], tuple[Array, ...]], cells: Cells
    ) -> tuple[Array, ...]:
        return tuple(gathered((compute(*piece) for piece in self.pieces(cells)), cells.size))


def gathered(pieces: Iterator[Sequence[Array]], size: int) -> Sequence[Array]:
    """Joins the arrays of each piece as it comes, so that none is ever held twice."""
    first = next(pieces)
    if len(first[0]) == size:
        return first
    wholes, start = [np.empty((size, *part.shape[1:]), part.dtype) for part in first], 0
    for piece in chain([first], pieces):
        for whole, part in zip(wholes, piece, strict=True):
            whole[start : start + len(part)] = part
        start += len(piece[0])
    return wholes


def gaps_in(schema: Schema, cells: Cells) -> dict[int, int]:
    """How many cells are missing, in each column that lacks any."""
    gaps = [(schema.category_slots, cells.codes == MISSING)] if schema.levels else []
    if isinstance(cells.numbers, np.ndarray):
        gaps.append((schema.numeric_slots, np.isnan(cells.numbers)))
    return {
        slot: size
        for slots, missing in gaps
        if np.count_nonzero(missing)
        for slot, size in zip(slots, missing.sum(axis=0).tolist(), strict=True)
        if size
    }


def imputation_warnings(schema: Schema, cells: Cells, verb: str = "Imputed") -> list[str]:
    return _gap_warnings(schema, gaps_in(schema, cells), verb)


def _gap_warnings(schema: Schema, gaps: dict[int, int], verb: str) -> list[str]:
    if not gaps:
        return []
    names = quote_all(schema.names[slot] for slot in sorted(gaps))
    return [f"{verb} {count(sum(gaps.values()), 'missing cell')} in {names}."]
