"""The parts of one running service, as `bootstrap` wires them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bunrui.errors import BunruiError
from bunrui.jobs.dispatcher import Dispatcher
from bunrui.jobs.queue import JobQueue
from bunrui.registry.models import Registry
from bunrui.services.datasets import Datasets
from bunrui.services.monitoring import Monitor
from bunrui.services.prediction import Predictions
from bunrui.services.training_job import Trainer


@dataclass(frozen=True)
class Services:
    registry: Registry
    queue: JobQueue
    dispatcher: Dispatcher
    trainer: Trainer
    predictions: Predictions
    datasets: Datasets
    monitor: Monitor

    @contextmanager
    def running(self) -> Iterator[None]:
        self.dispatcher.start()
        self.predictions.models.start()
        self.predictions.traffic.start()
        try:
            yield
        finally:
            self.dispatcher.stop()
            self.predictions.models.stop()
            self.predictions.traffic.stop()
            self.registry.database.close()

    def why_not_ready(self) -> str | None:
        try:
            self.registry.revision()
        except BunruiError as error:
            return error.detail
        if not (
            self.queue.inputs.files.is_writable() and self.registry.artifacts.files.is_writable()
        ):
            return "The data directory cannot be written."
        if not self.dispatcher.pool_is_alive():
            return "The training process is not running yet."
        return "The server is stopping." if self.trainer.stopping else None
