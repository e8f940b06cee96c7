"""What a prediction says about each row, beyond the class with the largest score."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from bunrui.data.schema import Cells
from bunrui.data.table import Table
from bunrui.errors import InputError, quote_all
from bunrui.kernels.items import Items
from bunrui.model.explanations import Explainer
from bunrui.model.model import Encoded, Model, gathered
from bunrui.numerics.arrays import Array
from bunrui.schemas.prediction import PredictRequest

MOST_NUMBERS = 10_000_000
"""In a server's answer, unless the rows that were sent hold over half as many."""
_FEWER = "send fewer rows at a time, or send a file and accept CSV or Parquet"


def check_threshold(model: Model, threshold: float | None) -> None:
    if threshold is not None and len(model.classes) > 2:
        raise InputError(f"threshold needs two classes, and the model has {len(model.classes)}.")


def _check_answer(numbers: int, cells: Cells, remedy: str) -> None:
    if numbers <= MOST_NUMBERS:
        return
    numeric = cells.size if isinstance(cells.numbers, Items) else cells.numbers.size
    sent = numeric + cells.codes.size + sum(text.size for text in cells.texts)
    if numbers > (most := max(MOST_NUMBERS, 2 * sent)):
        detail = f"The answer would hold more than {most:,} values; {remedy}."
        raise InputError(detail, code="too_large")


class Need(NamedTuple):
    """What a request needs kept of each row. Requests with the same need can be scored together."""

    scores: bool = False
    probabilities: bool = False
    threshold: float | None = None
    evidence: bool = False
    """What probabilities can be made from later, unless they are made now."""
    certainty: bool = False
    """The probability of the label alone."""
    coverage: float | None = None
    """That of the sets, if they are wanted."""
    bounded: bool = True
    """Whether to refuse an answer that is far larger than its rows."""

    @classmethod
    def of(cls, model: Model, request: PredictRequest) -> "Need":
        check_threshold(model, request.threshold)
        include = request.include
        return cls(
            "scores" in include,
            "probabilities" in include,
            request.threshold,
            certainty=request.min_probability is not None,
            coverage=request.coverage if "sets" in include else None,
        )

    def outputs(self, model: Model, cells: Cells, first_row: int = 0) -> dict[str, Array]:
        """Arrays with one entry a row. All else is dropped as soon as its piece is scored."""
        least = None if self.coverage is None else _least_probabilities(model, self.coverage)[0]
        if model.is_one_piece(cells):
            return self._kept(model, model.encoded(cells), first_row, least)
        if self.bounded:
            each = len(model.classes) * (self.scores + (self.probabilities or self.evidence))
            remedy = f"scores, probabilities and ids each take {len(model.classes):,} a row"
            _check_answer(cells.size * each, cells, f"{remedy}, so {_FEWER}")
        first = next(pieces := self._pieces(model, cells, first_row, least))
        arrays = (list(piece.values()) for piece in chain([first], pieces))
        return dict(zip(first, gathered(arrays, cells.size), strict=True))

    def _pieces(
        self, model: Model, cells: Cells, first_row: int, least: Array | None
    ) -> Iterator[dict[str, Array]]:
        members = 0
        for rows, at in model.pieces(cells):
            found = self._kept(model, rows, first_row + at, least)
            if self.bounded and "sets" in found:
                members += sum(map(len, found["sets"]))
                _check_answer(members, cells, f"lower coverage, or {_FEWER}")
            yield found

    def _kept(self, model: Model, rows: Encoded, at: int, least: Array | None) -> dict[str, Array]:
        """Of one piece. `least` is the probability that each class needs to be in a set."""
        cuts = self.threshold is not None or model.decision.overrides_scores
        if cuts or self.probabilities or self.certainty or least is not None:
            scores, chosen, shares = model.decided(rows, at, self.threshold)
            found = {"chosen": chosen}
            if self.probabilities or self.evidence:
                found["probabilities"] = shares
            if self.certainty:
                found["certainty"] = shares[np.arange(len(chosen)), chosen]
            if least is not None:
                found["sets"] = _sets(model, shares, least)
        elif self.evidence:
            scores, evidence = model.scorer.assess(rows, at)
            found = {"chosen": scores.argmax(axis=1), "evidence": evidence}
        elif self.scores:
            found = {"chosen": (scores := model.scorer.scores(rows, at)).argmax(axis=1)}
        else:
            return {"chosen": model.scorer.best(rows, at)}
        return found | {"scores": scores} if self.scores else found


def bounded_vectors(model: Model, cells: Cells) -> Array:
    """A projection's, for a server's answer."""
    if cells.size > 1:
        each = model.vectors(cells.take(slice(1))).shape[1]
        remedy = f"a vector has {each:,}, so send fewer rows at a time"
        _check_answer(cells.size * each, cells, remedy)
    return model.vectors(cells)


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
        rejected += np.flatnonzero(outputs["certainty"] < request.min_probability).tolist()
    if "sets" in include:
        answer["sets"] = outputs["sets"].tolist()
        warnings += _coverage_warnings(model, request.coverage)
    if "novelty" in include or request.max_novelty is not None:
        novelty, most = model.novelty.of(cells), request.max_novelty
        rejected += np.flatnonzero(novelty > (1 if most is None else most)).tolist()
        answer |= {"novelty": novelty} if "novelty" in include else {}
    if "explanations" in include or "reasons" in include:
        why = Explainer(model, table, cells, chosen, request.threshold)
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
    """For one request alone, from a caller who may see everything and spends its own memory."""
    outputs = Need.of(model, request)._replace(bounded=False).outputs(model, cells)
    return answer_fields(model, request, table, cells, outputs, warnings, shows_rows=True)


def _least_probabilities(model: Model, coverage: float) -> tuple[Array, list[int]]:
    if model.decision.own_probabilities is None:
        raise InputError("sets needs a version that was validated.", code="not_calibrated")
    return model.decision.least_probabilities(coverage)


def _coverage_warnings(model: Model, coverage: float) -> list[str]:
    if not (small := _least_probabilities(model, coverage)[1]):
        return []
    names = quote_all(model.classes[position] for position in small)
    return [f"Classes with too few rows to be covered each on its own: {names}."]


def _sets(model: Model, probabilities: Array, least: Array) -> Array:
    """A list of labels for each row, likeliest first."""
    inside, order = probabilities >= least * (1 - 1e-7), np.argsort(-probabilities, axis=1)
    sets = (
        [model.classes[position] for position in ranked[included[ranked]].tolist()]
        for ranked, included in zip(order, inside, strict=True)
    )
    return np.fromiter(sets, object, len(order))
