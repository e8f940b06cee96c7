"""Loaded models, up to a bound on their memory. The least recently used makes room."""

import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from bunrui.errors import NotFoundError, StorageError
from bunrui.model.model import Model
from bunrui.model.rehearsal import rehearse
from bunrui.model.stored import load_model
from bunrui.registry.artifacts import Artifact, ArtifactStore
from bunrui.registry.routes import PRODUCTION, no_model
from bunrui.schemas.prediction import VersionRef
from bunrui.services.serving.watch import Watch

_LOADS_AT_ONCE = 8
_SECONDS_BETWEEN_MEASURES = 10


class Rival(NamedTuple):
    """The other version of a trial, which is to score the same rows."""

    trial_id: str
    version: int


class Served(NamedTuple):
    name: str
    version: int
    model: Model
    rival: Rival | None = None

    @property
    def key(self) -> tuple[str, int, int]:
        """What its answers are kept under."""
        return self.name, self.version, self.rival.version if self.rival else 0


@dataclass(eq=False)
class _Loaded:
    model: Model
    used: int
    size: int
    measured: int
    """What `used` was then. A model makes working copies as it is used, so it is measured again."""
    rests_until: float = 0.0


class ModelCache:
    def __init__(self, watch: Watch, most_bytes: int) -> None:
        self.watch, self.most_bytes = watch, most_bytes
        self.artifacts = ArtifactStore(watch.storage.files.artifacts)
        self.failed: set[Artifact] = set()
        """Those that could not be loaded, until an inspector takes them."""
        self._loaded: dict[Artifact, _Loaded] = {}
        self._clock, self._changing, self._swept = count(), threading.Lock(), -1
        self._loading = [threading.Lock() for _ in range(_LOADS_AT_ONCE)]

    def peek(
        self, name: str, version: VersionRef | None, draw: float | None = None
    ) -> Served | None:
        """By the watch's last look, if at hand. A canary answers if `draw` is under its share."""
        try:
            number, artifact, rival = self._resolve(name, version, draw)
        except NotFoundError:
            return None
        if (loaded := self._loaded.get(artifact)) is None:
            return None
        loaded.used = next(self._clock)
        return Served(name, number, loaded.model, rival)

    def get(self, name: str, version: VersionRef | None, draw: float | None = None) -> Served:
        self.watch.current()
        try:
            self._resolve(name, version, draw)
        except NotFoundError:
            self._catch_up()
        while True:
            number, artifact, rival = self._resolve(name, version, draw)
            try:
                return Served(name, number, self._load(artifact), rival)
            except StorageError:
                self._catch_up()
                if self._resolve(name, version, draw)[1] != artifact:
                    continue  # it was deleted while we were loading it
                self.failed.add(artifact)
                if rival is None or self._resolve(name, version, None)[0] == number:
                    raise
                draw = None  # a canary that cannot be loaded must cost no request

    def artifact(self, name: str, version: VersionRef) -> Artifact:
        return self._resolve(name, version, None)[1]

    def version_numbers(self, name: str) -> list[int]:
        routes = self.watch.current().routes.get(name)
        return [] if routes is None else list(routes.artifacts)

    def _catch_up(self) -> None:
        self.watch.current()
        with suppress(StorageError):
            self.watch.hurry()

    def _resolve(
        self, name: str, version: VersionRef | None, draw: float | None
    ) -> tuple[int, Artifact, Rival | None]:
        routes = self.watch.snapshot.routes.get(name)
        if routes is None:
            raise no_model(name)
        number, rival = routes.resolve(version), None
        if draw is not None and (trial := routes.trials.get(str(version or PRODUCTION))):
            number, other = (
                (trial.version, number) if draw < trial.share else (number, trial.version)
            )
            rival = Rival(trial.id, other)
        return number, routes.artifacts[number], rival

    def _load(self, artifact: Artifact) -> Model:
        loaded = self._loaded.get(artifact)
        if loaded is None:
            with self._loading[hash(artifact) % _LOADS_AT_ONCE]:
                loaded = self._loaded.get(artifact) or self._add(artifact)
        loaded.used = next(self._clock)
        return loaded.model

    def _add(self, artifact: Artifact) -> _Loaded:
        model = load_model(self.artifacts.load(artifact))
        rehearse(model)  # which also builds the working copies that count towards its size
        loaded = _Loaded(model, now := next(self._clock), footprint(model), now)
        with self._changing:
            self._loaded[artifact] = loaded
            self._make_room()
        return loaded

    def _make_room(self) -> None:
        """The model in use stays, even if it alone is over the bound."""
        excess = sum(loaded.size for loaded in self._loaded.values()) - self.most_bytes
        while excess > 0 and len(self._loaded) > 1:
            oldest = min(self._loaded, key=lambda artifact: self._loaded[artifact].used)
            excess -= self._loaded.pop(oldest).size

    def tidy(self) -> tuple[int, int]:
        """Frees the deleted, and measures again those in use. Returns the models and bytes."""
        with self._changing:
            revision, routes, _ = self.watch.snapshot
            if revision != self._swept:
                alive = {a for model in routes.values() for a in model.artifacts.values()}
                self._loaded = {a: loaded for a, loaded in self._loaded.items() if a in alive}
                self._swept = revision
            for loaded in self._loaded.values():
                if loaded.used > loaded.measured and time.monotonic() > loaded.rests_until:
                    loaded.measured, loaded.size = loaded.used, footprint(loaded.model)
                    loaded.rests_until = time.monotonic() + _SECONDS_BETWEEN_MEASURES
            self._make_room()
            return len(self._loaded), sum(loaded.size for loaded in self._loaded.values())


def footprint(root: object) -> int:
    """The bytes of all that `root` holds, with shared parts counted once."""
    total, seen, pending = 0, set(), [root]
    while pending:
        part: Any = pending.pop()
        if id(part) in seen or isinstance(part, type | ModuleType):
            continue
        seen.add(id(part))
        total += sys.getsizeof(part)  # of an array, this includes the data that it owns
        if isinstance(part, np.ndarray):
            pending.append(part.base)
        elif isinstance(part, dict):
            pending += [*part, *part.values()]
        elif isinstance(part, list | tuple | set | frozenset):
            pending += part
        elif isinstance(part, FunctionType):
            pending += [cell.cell_contents for cell in part.__closure__ or ()]
        else:
            pending += [getattr(part, "__dict__", None), getattr(part, "__self__", None)]
    return total
