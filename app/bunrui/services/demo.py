"""A first model to try the service with."""

import time

from bunrui.errors import BunruiError
from bunrui.schemas.training import TrainRequest
from bunrui.services.training_job import Trainer

DEMO_MODEL = "iris"


def train_demo(trainer: Trainer) -> None:
    """Train on Anderson and Fisher's irises, as scikit-learn ships them. Needs a dispatcher."""
    from sklearn.datasets import load_iris  # slow, and needed once

    iris = load_iris()
    request = TrainRequest(
        name=DEMO_MODEL,
        algorithm="svm",
        columns=["sepal_length", "sepal_width", "petal_length", "petal_width"],
        rows=iris.data.tolist(),
        labels=iris.target_names[iris.target].tolist(),
    )
    job_id = trainer.submit(request, request.model_dump_json().encode(), None)
    while not (job := trainer.queue.get(job_id)).finished:
        time.sleep(0.05)
    if job.error is not None:
        raise BunruiError(f"The demo model could not be trained: {job.error.detail}")
