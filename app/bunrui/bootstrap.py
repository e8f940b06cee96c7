"""Builds the object graph, once a process."""

import gc
import shutil
from pathlib import Path

import joblib
import psutil
from starlette.types import ASGIApp

from bunrui.api.app import create_app
from bunrui.api.bodies import BodyReader
from bunrui.api.body_stream import Limit
from bunrui.errors import NotFoundError, StorageError
from bunrui.jobs.dispatcher import Dispatcher, JobLimits
from bunrui.jobs.queue import JobQueue
from bunrui.jobs.work import JobInputs
from bunrui.jobs.worker import exit_with_parent
from bunrui.numerics.threads import only_serve
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.database import Database
from bunrui.registry.datasets import DatasetStore
from bunrui.registry.files import FileStore
from bunrui.registry.models import Registry
from bunrui.registry.signals import Signals
from bunrui.registry.traffic import TrafficStore
from bunrui.services.container import Services
from bunrui.services.datasets import Datasets
from bunrui.services.logs import log_as_json
from bunrui.services.monitoring import Monitor
from bunrui.services.prediction import Predictions
from bunrui.services.serving import ModelCache
from bunrui.services.traffic import Traffic
from bunrui.services.training_job import Trainer, TrainingWork
from bunrui.settings import Settings


def build_services(settings: Settings) -> Services:
    directory = settings.data_dir.expanduser().resolve()
    try:
        directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        signals = Signals(directory / "signals")
        artifacts = ArtifactStore(FileStore(directory / "artifacts"))
        inputs = JobInputs(FileStore(directory / "inputs"))
        dataset_files = FileStore(directory / "datasets")
    except OSError as error:
        raise StorageError(
            f"The data directory {directory} cannot be used: {error.strerror}."
        ) from error
    database = Database(directory / "registry.sqlite3")
    database.migrate()
    registry = Registry(database, artifacts, signals.models)
    queue = JobQueue(registry, inputs, signals.jobs)

    cores = joblib.cpu_count()  # honours a container's limit
    memory_mb = settings.train_memory_mb or int(0.75 * psutil.virtual_memory().total / 2**20)
    dispatcher = Dispatcher(
        queue,
        TrainingWork(inputs, artifacts, dataset_files, cores),
        JobLimits(settings.train_timeout, memory_mb),
        directory / "pool.lock",
        signals.pool,
    )
    models, datasets = ModelCache(registry), DatasetStore(database, dataset_files)
    monitor = Monitor(queue.counts)
    predictions = Predictions(
        models, Traffic(TrafficStore(database), monitor), max(2, cores // settings.workers)
    )
    trainer = Trainer(queue, datasets, models)
    return Services(registry, queue, dispatcher, trainer, predictions, Datasets(datasets), monitor)


def prepare(settings: Settings, counters: Path) -> None:
    """What happens once, before any API worker starts."""
    services = build_services(settings)
    shutil.rmtree(counters, ignore_errors=True)
    counters.mkdir(parents=True, exist_ok=True)
    if settings.demo:
        from bunrui.services.demo import DEMO_MODEL, train_demo

        try:
            services.registry.get_model(DEMO_MODEL)
        except NotFoundError:
            with services.running():
                train_demo(services.trainer)
    services.registry.database.close()


def build_app() -> ASGIApp:
    """uvicorn calls this in each API worker."""
    exit_with_parent()
    only_serve()
    log_as_json()
    settings = Settings()
    bodies = BodyReader(
        Limit(int(settings.max_json_mb * 2**20), "BUNRUI_MAX_JSON_MB"),
        Limit(int(settings.max_upload_mb * 2**20), "BUNRUI_MAX_UPLOAD_MB"),
    )
    key = None if settings.api_key is None else settings.api_key.get_secret_value()
    app = create_app(
        build_services(settings), bodies, key, settings.allowed_hosts, settings.access_log
    )
    gc.freeze()  # a full collection would walk all that the imports made, stalling a request
    return app
