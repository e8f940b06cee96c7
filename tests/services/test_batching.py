import asyncio

import numpy as np

from bunrui.data.schema import Cells
from bunrui.services.serving.batching import Batcher
from tests.training import XOR, Trained


def test_each_request_gets_its_own_scores_and_only_its_own_error():
    kernel = {"type": "polynomial", "degree": 5, "coef0": 1}
    model = Trained("svm", **XOR, params={"kernel": kernel})
    good, bad = [[[0, 1]], [[1, 1], [0.2, 0.9]], [[3, 0]]], [[1e99, 0]]

    def work(parts):
        scores = model.stored.scores(Cells.joined(parts))
        return np.split(scores, np.cumsum([cells.size for cells in parts])[:-1])

    async def together(requests):
        batcher = Batcher(work)
        futures = [batcher.submit("model", model.read(rows)[0]) for rows in requests]
        return await asyncio.gather(*futures, return_exceptions=True)

    error, *beside_error = asyncio.run(together([bad, *good]))
    assert error.detail.startswith("Row 1 holds values so large")
    for answers in (asyncio.run(together(good)), beside_error):
        for rows, scores in zip(good, answers, strict=True):
            assert np.allclose(scores, model.scores(rows))
