"""What a prediction says about each row, beyond the class with the largest score."""

from typing import Any

import numpy as np

from bunrui.data.schema import Cells
from bunrui.errors import InputError, quote_all
from bunrui.numerics.arrays import Array
from bunrui.schemas.prediction import PredictRequest
from bunrui.services.explanations import explain
from bunrui.services.pipeline import Pipeline


def needs_only_scores(pipeline: Pipeline, request: PredictRequest) -> bool:
    asked = (
        request.threshold,
        request.min_probability,
        request.max_novelty,
        pipeline.decision.threshold,
    )
    return asked == (None,) * 4 and request.include in ((), ("scores",))


def plain_answer(
    pipeline: Pipeline, request: PredictRequest, scores: Array | None, chosen: Array
) -> dict[str, Any]:
    classes = pipeline.classes
    answer = {"labels": [classes[best] for best in chosen.tolist()], "classes": classes}
    return answer | {"scores": scores} if "scores" in request.include else answer


def full_answer(
    pipeline: Pipeline, request: PredictRequest, cells: Cells, warnings: list[str], shows_rows: bool
) -> tuple[dict[str, Any], Array]:
    """The answer's fields, and each row's class before any "none of these"."""
    decision, include = pipeline.decision, request.include
    if request.threshold is not None and len(pipeline.classes) > 2:
        raise InputError(f"threshold needs two classes, and the model has {len(pipeline.classes)}.")
    scores, chosen, probabilities = pipeline.decide(cells, request.threshold)
    answer = plain_answer(pipeline, request, scores, chosen)
    rejected = probabilities[np.arange(len(chosen)), chosen] < (request.min_probability or 0)
    if (cut := decision.threshold if request.threshold is None else request.threshold) is not None:
        answer |= {"threshold": cut, "positive": pipeline.classes[decision.positive or 0]}
    if "probabilities" in include:
        answer |= {
            "probabilities": probabilities,
            "calibrated": decision.own_probabilities is not None,
        }
        answer |= {} if decision.weights is None else {"decision_weights": decision.weights}
    if decision.own_probabilities is None and (
        "probabilities" in include or request.min_probability or cut
    ):
        warnings.append(
            "The probabilities are uncalibrated, because the version was not validated."
        )
    if "sets" in include:
        answer["sets"] = _sets(pipeline, probabilities, request.coverage, warnings)
    if "novelty" in include or request.max_novelty is not None:
        novelty = pipeline.novelty.of(pipeline.encoder.encode(cells))
        rejected |= novelty > (1 if request.max_novelty is None else request.max_novelty)
        answer |= {"novelty": novelty} if "novelty" in include else {}
    if "explanations" in include:
        answer["explanations"] = explain(pipeline, cells, scores, chosen, shows_rows)
    for row in np.flatnonzero(rejected):
        answer["labels"][row] = None
    return answer, chosen


def _sets(
    pipeline: Pipeline, probabilities: Array, coverage: float, warnings: list[str]
) -> list[list[Any]]:
    if pipeline.decision.own_probabilities is None:
        raise InputError("sets needs a version that was validated.", code="not_calibrated")
    least, small = pipeline.decision.least_probabilities(coverage)
    if small:
        names = quote_all(pipeline.classes[position] for position in small)
        warnings.append(f"Classes with too few rows to be covered each on its own: {names}.")
    inside, order = probabilities >= least * (1 - 1e-7), np.argsort(-probabilities, axis=1)
    return [
        [pipeline.classes[position] for position in ranked[included[ranked]].tolist()]
        for ranked, included in zip(order, inside, strict=True)
    ]
