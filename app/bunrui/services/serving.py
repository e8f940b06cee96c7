"""Loaded models, kept in step with the registry without a query for each request."""

import logging
import threading
from typing import NamedTuple

from bunrui.errors import BunruiError, StorageError
from bunrui.registry.artifacts import Artifact
from bunrui.registry.models import Registry
from bunrui.registry.routes import ModelRoutes, no_model
from bunrui.schemas.prediction import VersionRef
from bunrui.services.pipeline import Pipeline

_POLL = 0.5
_MAX_LOADED = 128
_log = logging.getLogger("bunrui")


class Served(NamedTuple):
    name: str
    version: int
    pipeline: Pipeline


class _Snapshot(NamedTuple):
    signal: bytes | None
    revision: int
    routes: dict[str, ModelRoutes]


class ModelCache:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._snapshot = _Snapshot(None, -1, {})
        self._loaded: dict[Artifact, Pipeline] = {}
        self._refreshing, self._loading = threading.Lock(), threading.Lock()
        self._stopping = threading.Event()
        self._poller = threading.Thread(target=self._poll, name="registry-poll", daemon=True)

    def start(self) -> None:
        self._poller.start()

    def stop(self) -> None:
        self._stopping.set()
        self._poller.join()

    def peek(self, name: str, version: VersionRef | None) -> Served | None:
        """The model, if answering needs no disk. Never blocks."""
        if self._snapshot.signal != self.registry.changed.read():
            return None
        number, artifact = self._resolve(name, version)
        pipeline = self._loaded.get(artifact)
        return None if pipeline is None else Served(name, number, pipeline)

    def get(self, name: str, version: VersionRef | None) -> Served:
        while True:
            self._refresh()
            number, artifact = self._resolve(name, version)
            try:
                return Served(name, number, self._loaded.get(artifact) or self._load(artifact))
            except StorageError:
                self._refresh()
                if self._resolve(name, version) == (number, artifact):
                    raise  # and otherwise it was deleted while we were loading it

    def _resolve(self, name: str, version: VersionRef | None) -> tuple[int, Artifact]:
        routes = self._snapshot.routes.get(name)
        if routes is None:
            raise no_model(name)
        number = routes.resolve(version)
        return number, routes.artifacts[number]

    def _load(self, artifact: Artifact) -> Pipeline:
        with self._loading:
            pipeline = self._loaded.get(artifact)
            if pipeline is None:
                pipeline = Pipeline.from_state(self.registry.artifacts.load(artifact))
                kept = list(self._loaded.items())[1 - _MAX_LOADED :]
                self._loaded = dict([*kept, (artifact, pipeline)])
            return pipeline

    def _refresh(self, force: bool = False) -> None:
        with self._refreshing:
            signal = self.registry.changed.read()  # first, so that a later change is not missed
            if force or signal != self._snapshot.signal:
                self._snapshot = _Snapshot(signal, *self.registry.routes())

    def _poll(self) -> None:
        """Catches a writer that died between its commit and its signal, and frees the deleted."""
        swept = -1
        while not self._stopping.wait(_POLL):
            try:
                self._refresh(force=self.registry.revision() != self._snapshot.revision)
            except BunruiError as error:
                _log.warning(error.detail)
            with self._loading:
                _, revision, routes = self._snapshot
                if revision != swept:
                    alive = {a for model in routes.values() for a in model.artifacts.values()}
                    self._loaded = {a: p for a, p in self._loaded.items() if a in alive}
                    swept = revision
