"""Guesses of what a prediction takes, which choose where it runs."""

from math import inf

from bunrui.data.table import Given, Upload
from bunrui.model.model import Model
from bunrui.schemas.prediction import ModelRequest, PredictRequest
from bunrui.schemas.rows import STRUCTURES

_QUICK_EXTRAS = frozenset({"scores", "probabilities", "sets"})
_EXPLAINING = frozenset({"explanations", "reasons"})
_QUICK_CHARACTERS = 2000


def is_quick(model: Model, request: PredictRequest, given: Given) -> bool:
    """Whether the event loop may answer it."""
    if isinstance(given, Upload) or not _asks_little(request):
        return False
    size = len(request.rows or ()) if given is None else given.size
    if size >= model.quick_rows:
        return False
    has_text = bool(model.encoders[0].ngrams)
    return not has_text or (given is None and len(repr(request.rows)) < _QUICK_CHARACTERS)


def seconds_a_row(model: Model, request: ModelRequest) -> float:
    seconds = model.cost * 1e-10
    if not model.quick_rows:
        seconds = max(seconds, 0.03 if model.schema.kind in STRUCTURES else 2e-4)
    if not isinstance(request, PredictRequest):
        return seconds
    if not _EXPLAINING.isdisjoint(request.include):
        return max(100 * seconds, 0.025)
    return seconds if _asks_little(request) else max(10 * seconds, 2e-4)


def items_a_row(model: Model, request: PredictRequest, width: int) -> float:
    """The cells of a matrix and of its answer that are not handled in bulk."""
    if not _asks_little(request):
        return inf
    in_bulk = model.schema.takes_a_matrix and not request.keep
    return 1 + len(model.classes) * len(request.include) + (0 if in_bulk else width)


def _asks_little(request: PredictRequest) -> bool:
    return request.max_novelty is None and _QUICK_EXTRAS.issuperset(request.include)
