"""Plots and playground fits, from side processes, which alone import what those need."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from types import ModuleType
from typing import Any

from bunrui.errors import BusyError, InputError, StorageError
from bunrui.fitting import background_compiler
from bunrui.jobs.side_process import SideProcesses
from bunrui.model.model import Model
from bunrui.model.stored import load_model
from bunrui.numerics.compiling import NotCompiledError, compiled_only
from bunrui.registry.artifacts import Artifact, ArtifactStore
from bunrui.registry.models import Registry
from bunrui.schemas.models import VersionInfo
from bunrui.schemas.outcomes import Performance
from bunrui.schemas.pictures import PlaygroundRequest, PlaygroundResult, PlotKind, PlotStyle
from bunrui.schemas.prediction import VersionRef
from bunrui.services.logs import log_as_json
from bunrui.services.serving.cache import ModelCache

_CACHED_BYTES = 32 * 2**20


@contextmanager
def _plotting() -> Iterator[ModuleType]:
    log_as_json()
    yield import_module("bunrui.plots")


def _draw(plots: ModuleType, store: ArtifactStore, artifact: Artifact, *how: Any) -> bytes:
    return plots.picture(load_model(store.load(artifact)), *how)


def _draw_performance(plots: ModuleType, performance: Performance, style: PlotStyle) -> bytes:
    return plots.performance_picture(performance, style)


@contextmanager
def _playing() -> Iterator[ModuleType]:
    log_as_json()
    background_compiler.start()
    warm_up = import_module("bunrui.fitting.warm_up")
    # A fit's few seconds have no room for compiling, which falls to us if no other process does it.
    if background_compiler.is_running():
        warm_up.if_cached(warm_up.load_for_vectors)
    else:
        warm_up.load_for_vectors()
    yield import_module("bunrui.fitting.playground")


def _play(playground: ModuleType, request: PlaygroundRequest) -> PlaygroundResult:
    try:
        with compiled_only() if background_compiler.is_running() else nullcontext():
            return playground.play(request)
    except NotCompiledError:
        raise BusyError(
            "This method's loops are still being compiled, which is needed once after an install "
            "or an upgrade; try again in a minute.",
            code="server_busy",
        ) from None


def what_plots_lack(model: Model, report: VersionInfo) -> dict[PlotKind, str | None]:
    """For each kind, None if it can be drawn."""
    facts = (report.fit and report.fit.model_extra) or {}
    sample = None if model.sample else "training rows, which this version does not keep"
    classes = None if model.classes else "a classifier"
    vectors = None if model.schema.kind == "vector" else "rows that are vectors of any values"
    validation = classes or (None if report.metrics else "a version that was validated")
    return {
        "boundary": classes or vectors or sample,
        "confusion": validation,
        "roc": validation or sample,
        "calibration": validation or sample,
        "history": None if facts.get("history") else "a method that records its steps",
        "importance": None
        if report.importance
        else "the columns' importance, which was not measured",
        "projection": sample,
        "search": None if facts.get("leaderboard") else "a version that auto or search chose",
    }


class Pictures:
    def __init__(self, registry: Registry, models: ModelCache) -> None:
        self.registry, self.models = registry, models
        self._plots = SideProcesses("drawing", _plotting, seconds=60)
        self._playground = SideProcesses("playground", _playing, seconds=8)
        self._drawn: dict[tuple[Artifact, PlotKind, PlotStyle], bytes] = {}

    def end_idle(self) -> None:
        self._plots.end_idle()
        self._playground.end_idle()

    def close(self) -> None:
        self._plots.close()
        self._playground.close()

    def _version(
        self, name: str, version: VersionRef
    ) -> tuple[VersionInfo, Artifact, dict[PlotKind, str | None]]:
        report = self.registry.get_version(name, version)
        lacking = what_plots_lack(self.models.get(name, report.version).model, report)
        return report, self.models.artifact(name, report.version), lacking

    def kinds(self, name: str, version: VersionRef) -> list[PlotKind]:
        return [kind for kind, lack in self._version(name, version)[2].items() if lack is None]

    async def plot(self, name: str, version: VersionRef, kind: PlotKind, style: PlotStyle) -> bytes:
        report, artifact, lacking = await asyncio.to_thread(self._version, name, version)
        if lacking[kind]:
            raise InputError(f"The {kind} plot needs {lacking[kind]}.", code="unsupported")
        if (picture := self._drawn.pop(key := (artifact, kind, style), None)) is None:
            arguments = self.models.artifacts, artifact, report, kind, style
            try:
                picture = await self._plots.call(_draw, *arguments)
            except StorageError:
                # Not found, if it was deleted while the plot waited for its turn.
                await asyncio.to_thread(self.registry.get_version, name, report.version)
                raise
        self._drawn[key] = picture
        while sum(map(len, self._drawn.values())) > _CACHED_BYTES:
            del self._drawn[next(iter(self._drawn))]
        return picture

    async def performance(self, performance: Performance, style: PlotStyle) -> bytes:
        return await self._plots.call(_draw_performance, performance, style)

    async def play(self, request: PlaygroundRequest) -> PlaygroundResult:
        return await self._playground.call(_play, request)
