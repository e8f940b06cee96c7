"""What a prediction says about each row, beyond the class with the largest score."""

from typing import Any, NamedTuple

import numpy as np

from bunrui.data.schema import Cells
from bunrui.data.table import Table
from bunrui.errors import InputError, quote_all
from bunrui.model.explanations import Explainer
from bunrui.model.model import Model
from bunrui.numerics.arrays import Array
from bunrui.schemas.prediction import PredictRequest


class Need(NamedTuple):
    """What a request needs worked out. Requests with the same need can be scored together."""

    scores: bool
    probabilities: bool
    threshold: float | None
    evidence: bool = False
    """What probabilities can be made from later, unless they are made now."""

    @classmethod
    def of(cls, model: Model, request: PredictRequest) -> "Need":
        if request.threshold is not None and len(model.classes) > 2:
            raise InputError(
                f"threshold needs two classes, and the model has {len(model.classes)}."
            )
        cuts = request.threshold, request.min_probability, model.decision.overrides_scores or None
        shares = cuts != (None, None, None) or not {"probabilities", "sets"}.isdisjoint(
            request.include
        )
        return cls(bool(request.include), shares, request.threshold)

    def outputs(self, model: Model, cells: Cells) -> dict[str, Array]:
        if self.probabilities:
            found = model.decide(cells, self.threshold)
            return dict(zip(("scores", "chosen", "probabilities"), found, strict=True))
        if self.evidence:
            scores, evidence = model.assess(cells)
            return {"scores": scores, "chosen": scores.argmax(axis=1), "evidence": evidence}
        if self.scores:
            return {"scores": (scores := model.scores(cells)), "chosen": scores.argmax(axis=1)}
        return {"chosen": model.best(cells)}


def answer_fields(
    model: Model,
    request: PredictRequest,
    table: Table | None,
    cells: Cells,
    outputs: dict[str, Array],
    warnings: list[str],
    shows_rows: bool,
) -> dict[str, Any]:
    """`table` lets explanations show cells and words, and `shows_rows` name training rows."""
    decision, include, classes, chosen = (
        model.decision,
        request.include,
        model.classes,
        outputs["chosen"],
    )
    labels: list[Any] = [classes[best] for best in chosen.tolist()]
    answer: dict[str, Any] = {"labels": labels, "classes": classes}
    rejected: list[int] = []
    if "scores" in include:
        answer["scores"] = outputs["scores"]
    if (cut := decision.threshold if request.threshold is None else request.threshold) is not None:
        answer |= {"threshold": cut, "positive": classes[decision.positive or 0]}
    calibrated = decision.own_probabilities is not None
    if "probabilities" in include:
        answer |= {"probabilities": outputs["probabilities"], "calibrated": calibrated}
        answer |= {} if decision.weights is None else {"decision_weights": decision.weights}
    if not calibrated and ("probabilities" in include or request.min_probability or cut):
        warnings.append(
            "The probabilities are uncalibrated, because the version was not validated."
        )
    if request.min_probability:
        own = outputs["probabilities"][np.arange(len(chosen)), chosen]
        rejected += np.flatnonzero(own < request.min_probability).tolist()
    if "sets" in include:
        answer["sets"] = _sets(model, outputs["probabilities"], request.coverage, warnings)
    if "novelty" in include or request.max_novelty is not None:
        novelty, most = model.novelty.of(cells), request.max_novelty
        rejected += np.flatnonzero(novelty > (1 if most is None else most)).tolist()
        answer |= {"novelty": novelty} if "novelty" in include else {}
    if "explanations" in include or "reasons" in include:
        why = Explainer(model, table, cells, outputs["scores"], chosen, request.threshold)
        if "explanations" in include:
            answer["explanations"] = why.explanations(shows_rows)
        if "reasons" in include:
            reasons = why.reasons(request.max_reasons, rejected)
            answer |= {"reasons": reasons, "max_reasons": request.max_reasons}
    for row in rejected:
        labels[row] = None
    return answer


def answer_for(
    model: Model,
    request: PredictRequest,
    cells: Cells,
    warnings: list[str],
    table: Table | None = None,
) -> dict[str, Any]:
    """For one request alone, from a caller who may see everything."""
    outputs = Need.of(model, request).outputs(model, cells)
    return answer_fields(model, request, table, cells, outputs, warnings, shows_rows=True)


def _sets(
    model: Model, probabilities: Array, coverage: float, warnings: list[str]
) -> list[list[Any]]:
    if model.decision.own_probabilities is None:
        raise InputError("sets needs a version that was validated.", code="not_calibrated")
    least, small = model.decision.least_probabilities(coverage)
    if small:
        names = quote_all(model.classes[position] for position in small)
        warnings.append(f"Classes with too few rows to be covered each on its own: {names}.")
    inside, order = probabilities >= least * (1 - 1e-7), np.argsort(-probabilities, axis=1)
    return [
        [model.classes[position] for position in ranked[included[ranked]].tolist()]
        for ranked, included in zip(order, inside, strict=True)
    ]
