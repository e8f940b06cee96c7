"""Why a row got its label, in the user's own column names."""

from typing import Any

import numpy as np

from bunrui.data.schema import Cells
from bunrui.errors import InputError
from bunrui.model.model import Model
from bunrui.numerics.arrays import Array, dense
from bunrui.predictors.base import MOST_OCCLUDED_COLUMNS, Witnesses

_MOST_ROWS, _MOST_LISTED_COLUMNS = 1000, 100
_MOST_EFFORT = 2e11


def explain(
    model: Model, cells: Cells, scores: Array, chosen: Array, shows_rows: bool
) -> list[dict[str, Any]]:
    """Each is about the score of the row's label, less that of the best other class."""
    names, encoded = model.schema.names, model.encoded(cells)
    columns = int(np.clip(len(names), 1, MOST_OCCLUDED_COLUMNS))
    most = int(np.clip(_MOST_EFFORT // (model.cost * columns), 1, _MOST_ROWS))
    if cells.size > most:
        raise InputError(f"This model explains at most {most:,} rows a request.", code="too_large")
    by_column = model.schema.kind in ("vector", "presence")
    sources = {encoder: encoder.sources(model.schema) for encoder in model.encoders if by_column}
    explanations = []
    for at, label in enumerate(chosen.tolist()):
        rival = int(np.where(np.arange(scores.shape[1]) == label, -np.inf, scores[at]).argmax())
        margin, effects = float(scores[at, label] - scores[at, rival]), np.zeros(len(names))
        explanation: dict[str, Any] = {"against": model.classes[rival], "margin": margin}
        witnessed: dict[str, Any] = {}
        for member in model.members:
            encoder, predictor = member.encoder, member.predictor
            row = encoded[encoder][at : at + 1]
            if by_column:
                usual = model.usual_rows[encoder]
                own = predictor.contributions(dense(row)[0], usual, sources[encoder], label, rival)
                effects[: len(own)] += member.weight * own
            if shows_rows and (found := predictor.witnesses(row, label, rival)):
                witnessed.setdefault(found.field, _listed(model, found))
        if by_column:
            listed = np.argsort(-np.abs(effects), kind="stable")[:_MOST_LISTED_COLUMNS]
            explanation |= {
                "exact": all(member.predictor.explains_exactly for member in model.members),
                "contributions": [{"column": names[c], "value": float(effects[c])} for c in listed],
                "rest": margin - float(effects[listed].sum()),
            }
        explanations.append(explanation | witnessed)
    return explanations


def _listed(model: Model, found: Witnesses) -> list[dict[str, Any]]:
    rows = found.rows if model.positions is None else model.positions[found.rows]
    each = zip(rows.tolist(), found.targets.tolist(), found.values.tolist(), strict=True)
    return [{"row": at, "label": model.classes[c], found.measure: value} for at, c, value in each]
