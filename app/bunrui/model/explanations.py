"""Why a row got its label, in the user's own columns, cells and words."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from bunrui.assessment.margins import Margins
from bunrui.data.schema import Cells
from bunrui.data.table import Table
from bunrui.data.wording import Words, words_of
from bunrui.errors import InputError
from bunrui.frames.contributions import by_column
from bunrui.model.attribution import Attribution
from bunrui.model.model import Encoded, Model
from bunrui.numerics.arrays import Array, batches
from bunrui.predictors.base import Witnesses

Fields = dict[str, Any]

_MOST_ROWS = {"explanations": 1000, "reasons": 100_000}
_MOST_EFFORT = 1e12
_MOST_LISTED_COLUMNS, _MOST_LISTED_WORDS = 100, 5
_NOISE = 1e-10
"""As a share of all of a row's contributions, what rounding alone may leave."""


class _Batch(NamedTuple):
    span: slice
    rows: Encoded
    scores: Array
    margins: Margins


def _goes_by_evidence(model: Model) -> bool:
    """The probabilities of an SVM of several classes come from its duels, not from its scores."""
    return model.decision.overrides_scores and len(model.classes) > 2 and model.sole is not None


def check_explained_rows(
    model: Model, include: Collection[str], rows: int, attribution: Attribution | None = None
) -> None:
    for wanted in (name for name in _MOST_ROWS if name in include):
        effort: float = 5 * model.cost
        if model.has_columns_to_explain:
            effort = (attribution or Attribution(model, _goes_by_evidence(model))).effort
        if rows > (most := int(np.clip(_MOST_EFFORT // effort, 1, _MOST_ROWS[wanted]))):
            detail = f"This model gives {wanted} for at most {most:,} rows a request."
            raise InputError(detail, code="too_large")


class Explainer:
    def __init__(
        self,
        model: Model,
        table: Table | None,
        cells: Cells,
        labels: Array,
        threshold: float | None,
    ) -> None:
        """`cells` were read from `table`, and `threshold` is the request's."""
        self.model, self.table, self.cells = model, table, cells
        self.labels, self.threshold = labels, threshold
        self._by_evidence = _goes_by_evidence(model)

    @cached_property
    def _attribution(self) -> Attribution:
        return Attribution(self.model, self._by_evidence)

    def explanations(self, shows_rows: bool) -> list[Fields]:
        """`shows_rows` lets them name training rows."""
        model, explanations = self.model, list[Fields]()
        for batch in self._batches("explanations"):
            # Only rounding can put a row on the wrong side.
            margins = batch.margins.at(batch.scores).clip(min=0).tolist()
            sides = zip(batch.margins.rivals.tolist(), margins, strict=True)
            found = [{"against": model.classes[at], "margin": margin} for at, margin in sides]
            if model.has_columns_to_explain:
                baselines = batch.margins.at(self._attribution.start).tolist()
                listed = self._contributions(batch, _MOST_LISTED_COLUMNS, only_for=False)
                for own, baseline, parts in zip(found, baselines, listed, strict=True):
                    own |= {"baseline": baseline, "exact": self._attribution.exact}
                    own["contributions"] = parts
                    own["rest"] = own["margin"] - sum(part["value"] for part in parts)
            for at, own in enumerate(found if shows_rows else ()):
                own |= self._witnesses(batch, at)
            explanations += found
        self._add_cells([own.get("contributions", ()) for own in explanations])
        return explanations

    def reasons(self, most: int, unlabelled: Sequence[int]) -> list[list[Fields]]:
        """Each row's largest contributions in its label's favour."""
        if not self.model.has_columns_to_explain:
            detail = f"reasons are columns, which a model of {self.model.schema.kind} rows lacks."
            raise InputError(detail, code="unsupported")
        reasons = [
            own
            for batch in self._batches("reasons")
            for own in self._contributions(batch, most, only_for=True)
        ]
        for row in unlabelled:
            reasons[row] = []
        self._add_cells(reasons)
        return reasons

    def _batches(self, wanted: str) -> Iterator[_Batch]:
        model = self.model
        attribution = self._attribution if model.has_columns_to_explain else None
        check_explained_rows(model, [wanted], self.cells.size, attribution)
        widths = [encoder.width for encoder in model.encoders if not encoder.sparse]
        width = max(len(model.schema.names), len(model.classes), 2000, *widths)
        for span in batches(self.cells.size, width):
            rows = model.encoded(self.cells.take(span))
            scores = self._scores(rows, span.start).astype(float, copy=False)
            margins = Margins.of(model.decision, self.threshold, scores, self.labels[span])
            yield _Batch(span, rows, scores, margins)

    def _scores(self, rows: Encoded, at: int) -> Array:
        if self._by_evidence:
            return self.model.decision.calibration.scores(self.model.scorer.assess(rows, at)[1])
        return self.model.scorer.scores(rows, at)

    def _contributions(self, batch: _Batch, most: int, only_for: bool) -> list[list[Fields]]:
        """The largest first. With `only_for`, none that speaks against the label."""
        attribution, names = self._attribution, self.model.schema.names
        directions = batch.margins.directions(attribution.start, batch.scores)
        values = attribution.by_column(batch.rows, directions)
        noise = _NOISE * np.abs(values).sum(axis=1, keepdims=True)
        values[np.abs(values) <= noise] = 0
        # In steps of the noise, so that equal parts keep their columns' order on any processor.
        steps = np.round(values / np.where(noise > 0, noise, 1))
        slots = np.argsort(-(steps if only_for else np.abs(steps)), kind="stable")[:, :most]
        texts = {}
        for text, (slot, cells) in enumerate(self._texts.items()):
            words = words_of(cells[batch.span])
            pulls = attribution.by_word(batch.rows, directions, text, words)
            sizes = (pulls if only_for else np.abs(pulls)) - noise[words.rows, 0]
            texts[slot] = _weightiest(words, pulls, sizes, len(values))
        ranked = zip(slots.tolist(), np.take_along_axis(values, slots, 1).tolist(), strict=True)
        return [
            [
                {"column": names[slot], "value": value}
                | ({"words": texts[slot][row]} if slot in texts else {})
                for slot, value in zip(*own, strict=True)
                if value > 0 or not only_for
            ]
            for row, own in enumerate(ranked)
        ]

    @cached_property
    def _texts(self) -> dict[int, list[Any]]:
        if (table := self.table) is None:
            return {}
        return {at: table.cells(table.known_as[0][at]) for at in self.model.schema.of_type("text")}

    def _add_cells(self, contributions: Sequence[Sequence[Fields]]) -> None:
        """A column at a time, so that a large file is never all in Python's objects."""
        if (table := self.table) is None:
            return
        positions = dict(zip(table.known_as[1], table.known_as[0], strict=True))
        for name, (rows, of_column) in by_column(contributions, itemgetter("column")).items():
            sent = table.cells_at(positions[name], rows)
            for contribution, cell in zip(of_column, sent, strict=True):
                contribution["cell"] = cell

    def _witnesses(self, batch: _Batch, at: int) -> Fields:
        label, rival = int(self.labels[batch.span][at]), int(batch.margins.rivals[at])
        fields: Fields = {}
        for member in self.model.members:
            row = batch.rows[member.encoder][at : at + 1]
            if found := member.predictor.witnesses(row, label, rival):
                fields.setdefault(found.field, _listed(self.model, found))
        return fields


def _weightiest(words: Words, pulls: Array, sizes: Array, rows: int) -> list[list[Fields]]:
    order = np.lexsort((-sizes, words.rows))
    places = np.arange(len(order)) - np.searchsorted(words.rows, words.rows)
    listed: list[list[Fields]] = [[] for _ in range(rows)]
    for at in order[(places < _MOST_LISTED_WORDS) & (sizes[order] > 0)].tolist():
        listed[words.rows[at]].append({"word": words.spellings[at], "value": float(pulls[at])})
    return listed


def _listed(model: Model, found: Witnesses) -> list[Fields]:
    rows = found.rows if model.positions is None else model.positions[found.rows]
    each = zip(rows.tolist(), found.targets.tolist(), found.values.tolist(), strict=True)
    return [{"row": at, "label": model.classes[c], found.measure: value} for at, c, value in each]
