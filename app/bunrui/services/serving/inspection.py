"""Checks the artifacts of the versions in use, so that no request need find them damaged."""

import time
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

from bunrui.errors import StorageError, UnavailableError
from bunrui.registry.artifacts import Artifact
from bunrui.registry.routes import ModelRoutes
from bunrui.services.serving.cache import ModelCache

INSPECT_SECONDS = 0.5
_TRUSTED_SECONDS = 86_400  # a file can rot with no change to its stamp
_DOUBTED_SECONDS = 60
_READING_SECONDS_A_TURN = 0.25


class Damage(NamedTuple):
    model: str
    version: int
    detail: str
    is_in_use: bool


class _Verdict(NamedTuple):
    stamp: Hashable
    holds_until: float


def _in_use(routes: ModelRoutes) -> set[int]:
    tried = (trial.version for trial in routes.trials.values())
    return {*routes.aliases.values(), *tried, *filter(None, [routes.serving])}


class Inspector:
    """Reads a file only when it is new, has changed or has failed to load, and once a day."""

    def __init__(self, models: ModelCache) -> None:
        self.models, self.artifacts = models, models.artifacts
        self._verdicts: dict[Artifact, _Verdict] = {}
        self._faults: dict[Artifact, str] = {}
        self._rests_until = 0.0

    def damage(self) -> list[Damage]:
        if not (faults := self._faults):
            return []
        return [
            Damage(routes.name, number, faults[artifact], number in _in_use(routes))
            for routes in self.models.watch.snapshot.routes.values()
            for number, artifact in routes.artifacts.items()
            if artifact in faults
        ]

    def inspect(self) -> None:
        if time.monotonic() < self._rests_until:
            return
        watched = set(self._watched())
        stamps = self.artifacts.files.stamps([one.key for one in watched]) if watched else {}
        self._verdicts = {one: self._verdicts[one] for one in watched & self._verdicts.keys()}
        faults = {one: self._faults[one] for one in watched & self._faults.keys()}
        deadline = time.monotonic() + _READING_SECONDS_A_TURN
        for artifact in watched:
            stamp, verdict = stamps.get(artifact.key), self._verdicts.get(artifact)
            if verdict is None or verdict.stamp != stamp or verdict.holds_until < time.monotonic():
                self._judge(artifact, stamp, faults)
                if time.monotonic() > deadline:
                    break
        else:
            self._rests_until = time.monotonic() + self.artifacts.files.seconds_between_looks
        if faults.keys() - self._faults.keys():
            with suppress(StorageError):
                self.models.watch.poll()  # its version may just have been deleted
        self._faults = faults

    def _watched(self) -> Iterator[Artifact]:
        """Those in use, and any other from when it fails to load until it is sound."""
        suspects = set(self._faults)
        while self.models.failed:
            suspects.add(failed := self.models.failed.pop())
            if failed not in self._faults:
                self._verdicts.pop(failed, None)
        for routes in self.models.watch.current().routes.values():
            yield from (routes.artifacts[number] for number in _in_use(routes))
            if suspects:
                yield from suspects.intersection(routes.artifacts.values())

    def _judge(self, artifact: Artifact, stamp: Hashable, faults: dict[Artifact, str]) -> None:
        try:
            self.artifacts.verify(artifact)
            faults.pop(artifact, None)
        except UnavailableError:
            return  # a store that is away says nothing of its files
        except StorageError as error:
            faults[artifact] = error.detail
        seconds = _DOUBTED_SECONDS if artifact in faults else _TRUSTED_SECONDS
        self._verdicts[artifact] = _Verdict(stamp, time.monotonic() + seconds)
