"""A first model to try the service with."""

import asyncio
import math

from bunrui.errors import BunruiError
from bunrui.schemas.training import TrainRequest
from bunrui.services.container import Services

DEMO_MODEL = "iris"


def train_demo(services: Services) -> None:
    """Train on Anderson and Fisher's irises, as scikit-learn ships them, unless that is done."""
    if DEMO_MODEL in services.models.watch.current().routes:
        return
    from sklearn.datasets import load_iris  # slow, and needed once

    iris = load_iris()
    request = TrainRequest(
        name=DEMO_MODEL,
        algorithm="svm",
        columns=["sepal_length", "sepal_width", "petal_length", "petal_width"],
        rows=iris.data.tolist(),
        labels=iris.target_names[iris.target].tolist(),
    )
    with services.running():
        job = services.trainer.submit(request, request.model_dump_json().encode(), None)
        job = asyncio.run(services.trainer.wait(job, math.inf))
    if job.error is not None:
        raise BunruiError(f"The demo model could not be trained: {job.error.detail}")
