"""Scores the small requests that reach one model in the same turn of the event loop together.

One row costs nearly as much as sixteen, because the time goes into calling NumPy. No request waits
for others: a lone one is scored alone, at the end of its own turn.
"""

import asyncio
from itertools import accumulate, pairwise

from bunrui.data.schema import Cells
from bunrui.numerics.arrays import Array
from bunrui.services.pipeline import Pipeline


class Batcher:
    def __init__(self) -> None:
        self._waiting: dict[Pipeline, list[tuple[Cells, asyncio.Future[Array]]]] = {}

    def scores(self, pipeline: Pipeline, cells: Cells) -> asyncio.Future[Array]:
        loop = asyncio.get_running_loop()
        if pipeline not in self._waiting:
            self._waiting[pipeline] = []
            loop.call_soon(self._flush, pipeline)
        future = loop.create_future()
        self._waiting[pipeline].append((cells, future))
        return future

    def _flush(self, pipeline: Pipeline) -> None:
        waiting = [entry for entry in self._waiting.pop(pipeline) if not entry[1].cancelled()]
        if waiting:
            _answer(pipeline, waiting)


def _answer(pipeline: Pipeline, waiting: list[tuple[Cells, asyncio.Future[Array]]]) -> None:
    parts = [cells for cells, _ in waiting]
    try:
        scores = pipeline.scores(Cells.joined(parts))
    except Exception as error:
        if len(waiting) == 1:
            waiting[0][1].set_exception(error)
            return
        for entry in waiting:  # only the request at fault may fail
            _answer(pipeline, [entry])
        return
    spans = pairwise(accumulate((cells.size for cells in parts), initial=0))
    for (_, future), (start, stop) in zip(waiting, spans, strict=True):
        future.set_result(scores[start:stop])
