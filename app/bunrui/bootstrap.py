"""Builds the object graph, once a process."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec

import joblib
from starlette.types import ASGIApp

from bunrui import calls
from bunrui.api.app import create_app
from bunrui.api.body_stream import Intake, Limit
from bunrui.api.lanes import Lane, Lanes, side_lanes
from bunrui.api.root_path import under_root_path
from bunrui.background import Repeating
from bunrui.errors import InputError
from bunrui.fitting.executor import Executor
from bunrui.jobs.child import exit_with_parent, preload
from bunrui.jobs.dispatcher import Dispatcher, JobLimits
from bunrui.jobs.leases import Leases
from bunrui.jobs.memory import memory_limit
from bunrui.jobs.queue import JobQueue
from bunrui.registry import orphans
from bunrui.registry.aliases import Aliases
from bunrui.registry.answers import AnswerStore
from bunrui.registry.datasets import DatasetStore
from bunrui.registry.keys import Caller
from bunrui.registry.models import Registry
from bunrui.registry.retention import Retention
from bunrui.registry.storage import Storage
from bunrui.registry.traffic import TrafficStore
from bunrui.services.access import Access
from bunrui.services.container import Services
from bunrui.services.datasets.storing import Datasets
from bunrui.services.logs import log_as_json
from bunrui.services.monitoring import Monitor
from bunrui.services.readiness import Readiness
from bunrui.services.releases.aliases import Releases
from bunrui.services.releases.outcomes import Outcomes
from bunrui.services.releases.performance import Performances
from bunrui.services.serving.agreement import Agreements
from bunrui.services.serving.cache import ModelCache
from bunrui.services.serving.inspection import Inspector
from bunrui.services.serving.judging import VersionJudge
from bunrui.services.serving.keeping import Keeper
from bunrui.services.serving.pictures import Pictures
from bunrui.services.serving.prediction import Predictions
from bunrui.services.serving.traffic import Traffic
from bunrui.services.serving.upgrading import compile_for_stored_versions
from bunrui.services.serving.watch import Watch
from bunrui.services.training.job import TrainingWork
from bunrui.services.training.submission import Trainer
from bunrui.settings import Settings, is_loopback, revealed


def open_storage(settings: Settings) -> Storage:
    return Storage.open(settings.directory, revealed(settings.database_url), settings.storage_url)


def build_services(settings: Settings) -> Services:
    storage = open_storage(settings)
    cores = joblib.cpu_count()  # honours a container's limit
    memory_mb = settings.train_memory_mb or int(0.75 * memory_limit() / 2**20)
    limits = JobLimits(settings.train_timeout, memory_mb)
    work = TrainingWork(storage.files, cores, limits, _executor_maker(settings))
    dispatcher = Dispatcher(Leases(storage), work, limits, settings.directory / "pool.lock")
    queue, watch, aliases = (
        JobQueue(storage, settings.max_queued_jobs),
        Watch(storage),
        Aliases(storage),
    )
    registry, access = Registry(storage), Access(watch, revealed(settings.api_key))
    models = ModelCache(watch, int(settings.model_cache_mb * 2**20))
    datasets = DatasetStore(storage.database, storage.files.datasets)
    answers = AnswerStore(storage.database, VersionJudge)
    performances = Performances(answers, registry, models)
    readiness = Readiness(dispatcher, Inspector(models))
    monitor = Monitor(queue.counts, performances.of_every_model, readiness.condition)
    dispatcher.on_kill = monitor.trainer_killed
    keeper = Keeper(answers, monitor, storage.signals.answers)
    agreements = Agreements(models, aliases, keeper)
    predictions = Predictions(
        models,
        Traffic(TrafficStore(storage.database), monitor),
        agreements,
        keeper,
        max(2, cores // settings.workers),
    )
    return Services(
        storage=storage,
        access=access,
        registry=registry,
        models=models,
        releases=Releases(aliases, models),
        dispatcher=dispatcher,
        trainer=Trainer(queue, dispatcher, datasets, models, access),
        predictions=predictions,
        datasets=Datasets(datasets),
        pictures=Pictures(registry, models),
        monitor=monitor,
        readiness=readiness,
        outcomes=Outcomes(registry, keeper, agreements, settings.keep_answers_days),
        performances=performances,
        retention=Retention(storage.database, settings.keep_jobs_days, settings.keep_audit_days),
    )


def _executor_maker(settings: Settings) -> Callable[[], Executor]:
    if settings.dask_address is None:
        return Executor
    return partial(_dask_executor, settings.dask_address, settings.dask_tls("client"))


def _dask_executor(address: str, tls: dict[str, str]) -> Executor:
    """Runs in the training process, which alone needs to load Dask."""
    from bunrui.fitting.dask_executor import DaskExecutor

    return DaskExecutor(address, tls)


def prepare(settings: Settings) -> None:
    """What happens once, before any API worker starts."""
    if settings.dask_address and find_spec("distributed") is None:
        _dask_executor(settings.dask_address, {})  # says what to install
    services = build_services(settings)
    with closing(services.storage.database):
        if services.access.is_open and not is_loopback(settings.host):
            raise InputError(
                f"Other machines could reach {settings.host!r}, so it needs an API key; set "
                "BUNRUI_API_KEY, or run bunrui keys create."
            )
        orphans.claim_if_unowned(services.storage)
        compile_for_stored_versions(services.models)
        if settings.demo:
            from bunrui.services.demo import train_demo

            train_demo(services)


def build_app() -> ASGIApp:
    """uvicorn calls this in each API worker."""
    exit_with_parent()
    log_as_json()
    settings = Settings()
    preload(__name__)
    size = settings.lane_processes or min(max(joblib.cpu_count() // settings.workers, 1), 4)
    sides = side_lanes(partial(_side_services, settings), size, settings.max_heavy_requests)
    app = _app(settings, build_services(settings), sides)
    gc.freeze()  # a full collection would walk all that the imports made, stalling a request
    return under_root_path(app, settings.root_path)


@contextmanager
def _side_services(settings: Settings) -> Iterator[Services]:
    log_as_json()
    share = {"model_cache_mb": settings.model_cache_mb / 4}
    services = build_services(settings.model_copy(update=share))
    gc.freeze()
    with services.answering(), Repeating(services.models.tidy, 0.5):
        yield services


@contextmanager
def local_app(settings: Settings, trains: bool) -> Iterator[ASGIApp]:
    """The application, for a command that works straight on the storage and so needs no key."""
    services = build_services(settings)
    services.access.operator = Caller(calls.actor.get(), "admin")
    with services.running(trains):
        yield _app(settings, services)


def _app(settings: Settings, services: Services, sides: Sequence[Lane] = ()) -> ASGIApp:
    intake = Intake(
        Limit(int(settings.max_json_mb * 2**20), "BUNRUI_MAX_JSON_MB"),
        Limit(int(settings.max_upload_mb * 2**20), "BUNRUI_MAX_UPLOAD_MB"),
    )
    return create_app(
        Lanes(services, intake, sides),
        allowed_hosts=settings.allowed_hosts,
        log_requests=settings.access_log,
        drain_seconds=settings.drain_seconds,
        default_model=settings.default_model,
    )
