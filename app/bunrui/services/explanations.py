"""Why a row got its label, in the user's own column names."""

from typing import Any

import numpy as np

from bunrui.data.schema import Cells
from bunrui.errors import InputError
from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.predictors.duels import Duels
from bunrui.predictors.linear import LinearScores
from bunrui.predictors.vote import NeighbourVote
from bunrui.services.pipeline import Pipeline

MAX_EXPLAINED_ROWS = 1000
_MOST_LISTED_COLUMNS, _MOST_SUPPORT_VECTORS, _MOST_NEIGHBOURS = 100, 5, 50
_MOST_OCCLUDED_COLUMNS = 1000
_MOST_EFFORT = 1e11


def explain(
    pipeline: Pipeline, cells: Cells, scores: Array, chosen: Array, shows_rows: bool
) -> list[dict[str, Any]]:
    """Each is about the score of the row's label, less that of the best other class."""
    columns = min(len(pipeline.schema.names), _MOST_OCCLUDED_COLUMNS)
    most = int(
        np.clip(
            _MOST_EFFORT // (pipeline.predictor.effort * max(columns, 1)), 1, MAX_EXPLAINED_ROWS
        )
    )
    if cells.size > most:
        raise InputError(f"This model explains at most {most:,} rows a request.", code="too_large")
    matrix, explanations = pipeline.encoder.encode(cells), []
    for at, label in enumerate(chosen.tolist()):
        row = matrix[at : at + 1]
        rival = int(np.where(np.arange(scores.shape[1]) == label, -np.inf, scores[at]).argmax())
        margin = float(scores[at, label] - scores[at, rival])
        explanation = {"against": pipeline.classes[rival], "margin": margin}
        if pipeline.schema.kind in ("vector", "presence"):
            explanation |= _by_column(pipeline, dense(row)[0], label, rival, margin)
        if shows_rows:
            explanation |= _by_training_row(pipeline, row, label, rival)
        explanations.append(explanation)
    return explanations


def _by_column(
    pipeline: Pipeline, row: Array, label: int, rival: int, margin: float
) -> dict[str, Any]:
    predictor, sources, names = pipeline.predictor, pipeline.sources, pipeline.schema.names
    usual, exact = pipeline.mean_row, isinstance(predictor, LinearScores)
    effects: Array
    if isinstance(predictor, LinearScores):
        effects = np.bincount(
            sources, (row - usual) * predictor.slope(row, label, rival), len(names)
        )
    else:
        apart = np.bincount(sources, np.abs(row - usual), len(names))
        tried, effects = np.argsort(-apart)[:_MOST_OCCLUDED_COLUMNS], np.zeros(len(names))
        for part in batches(len(tried), len(row)):
            scores = predictor.values(np.where(tried[part, None] == sources, usual, row))
            effects[tried[part]] = margin - (scores[:, label] - scores[:, rival])
    listed = np.argsort(-np.abs(effects), kind="stable")[:_MOST_LISTED_COLUMNS]
    return {
        "exact": exact,
        "contributions": [{"column": names[at], "value": float(effects[at])} for at in listed],
        "rest": margin - float(effects[listed].sum()),
    }


def _by_training_row(pipeline: Pipeline, row: Matrix, label: int, rival: int) -> dict[str, Any]:
    def listed(rows: Array, classes: Array, name: str, values: Array) -> list[dict[str, Any]]:
        rows = rows if pipeline.positions is None else pipeline.positions[rows]
        found = zip(rows.tolist(), classes.tolist(), values.tolist(), strict=True)
        return [{"row": at, "label": pipeline.classes[c], name: value} for at, c, value in found]

    predictor = pipeline.predictor
    if isinstance(predictor, NeighbourVote):
        rows, distances = (of[:_MOST_NEIGHBOURS] for of in predictor.neighbours(row))
        return {"neighbours": listed(rows, predictor.targets[rows], "distance", distances)}
    if isinstance(predictor, Duels):
        pulls, owners = predictor.pulls_in_duel(row, label, rival)
        top = np.argsort(-np.abs(pulls))[: min(_MOST_SUPPORT_VECTORS, np.count_nonzero(pulls))]
        return {"support_vectors": listed(predictor.support[top], owners[top], "value", pulls[top])}
    return {}
