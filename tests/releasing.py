"""`if_better` between two trainings, with no server."""

import json

from bunrui.data.sources import Source
from bunrui.fitting.from_request import train
from bunrui.schemas.training import TrainRequest
from bunrui.services.releases.promotion import Incumbent


def challenge(production, algorithm, file, **fields):
    """What `if_better` makes of a new training."""
    request = {"name": "test", "algorithm": algorithm, **fields}
    request = TrainRequest.model_validate_json(json.dumps(request))
    incumbent = Incumbent(1, production.stored, production.summary)
    read, sha256 = Source.of(request, file.encode())
    result, report = train(request, Source(lambda: incumbent.reading(read(), request), sha256))
    return incumbent.against(report, result)
