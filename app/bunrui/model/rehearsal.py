"""Puts a model through each kind of prediction, which compiles or loads the loops that it needs."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

from bunrui.data.schema import Cells
from bunrui.data.wording import BUCKETS
from bunrui.errors import InputError
from bunrui.kernels.items import Items
from bunrui.model.answers import answer_for
from bunrui.model.model import Model
from bunrui.schemas.prediction import Extra, PredictRequest
from bunrui.schemas.rows import STRUCTURES

_BATCH = 256
"""Enough rows for every predictor to take the way that it keeps for many."""
_log = logging.getLogger("bunrui")


def rehearse(model: Model, *, novelty: bool = False) -> None:
    """Few callers ask for `novelty`, so a server has its loops compiled but not loaded."""
    for prediction in _predictions(model, novelty):
        try:
            prediction()
        except InputError:  # a request for it would be refused too
            pass
        except Exception:  # no reason to withhold the other kinds
            _log.exception("A model failed one of its trial predictions")


def _predictions(model: Model, novelty: bool) -> Iterator[Callable[[], object]]:
    def asking(cells: Cells, *include: Extra) -> Callable[[], object]:
        request = PredictRequest(model="rehearsal", include=include)
        return partial(answer_for, model, request, cells, [])

    known, are_items = _some_cells(model), model.schema.kind in STRUCTURES
    # Items are dear, and are compared a row at a time however many come.
    one, batch = known.take(slice(1)), known.take(np.arange(_BATCH) % known.size)
    for cells in [one] if are_items else [one, batch]:
        if model.classes:
            yield from (asking(cells), asking(cells, "scores"), asking(cells, "probabilities"))
        if model.projection is not None:
            yield partial(model.vectors, cells)
    if model.classes:
        yield asking(one, "explanations")
        if novelty and not are_items:
            yield from (asking(one, "novelty"), asking(batch, "novelty"))
    if model.paired is not None:
        yield from _predictions(model.paired, novelty)


def _some_cells(model: Model) -> Cells:
    if model.sample is not None:
        return model.sample.cells
    encoder, predictor = model.encoders[0], model.members[0].predictor
    if model.schema.kind in STRUCTURES:
        items = next(held for held in vars(predictor).values() if isinstance(held, Items))
        return Cells(items[:1], np.empty((1, 0), np.intp))
    usual = np.nan_to_num(encoder.medians)[None]
    return Cells(
        sparse.csr_array(usual) if encoder.sparse else usual,
        np.zeros((1, len(model.schema.levels)), np.intp),
        tuple(sparse.csr_array((1, BUCKETS), dtype=np.float32) for _ in encoder.ngrams),
    )
