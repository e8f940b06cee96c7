"""Training as a job: queued by an API process, run by the worker.

The learners are imported where they are used: a process that only predicts never loads them.
"""

import asyncio
import gc
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from bunrui.data.schema import Schema
from bunrui.jobs.queue import JobQueue
from bunrui.jobs.work import JobInputs, Outcome, Report
from bunrui.numerics.threads import use_threads
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.datasets import DatasetStore
from bunrui.registry.files import FileStore
from bunrui.schemas.datasets import Manifest
from bunrui.schemas.jobs import JobInfo
from bunrui.schemas.training import TrainRequest
from bunrui.services.logs import log_as_json
from bunrui.services.serving import ModelCache
from bunrui.services.tables import manifest_digest, require_one_source, stored_table, with_defaults

_GLANCE = 0.004
_POLL = 0.5
_WORKER_ANSWERS_WITHIN = 10


class _Context(BaseModel):
    """What the request's references meant when it was sent. The worker has no registry."""

    defaults: dict[str, Any] = {}
    manifest: Manifest | None = None
    like: dict[str, Any] | None = None


class Trainer:
    def __init__(self, queue: JobQueue, datasets: DatasetStore, models: ModelCache) -> None:
        self.queue, self.datasets, self.models = queue, datasets, models
        self.stopping = False
        """Set at shutdown, so that callers who are waiting get their job and not a broken pipe."""

    def submit(self, request: TrainRequest, source: bytes, upload: bytes | None) -> str:
        """`source` is the request as JSON."""
        context = self._context(request)
        require_one_source(request, upload is not None)
        # An idle worker finds any other mistake at once, and spares this process its imports.
        if request.wait < _WORKER_ANSWERS_WITHIN or not self.queue.is_idle():
            from bunrui.services.catalogue import check_request

            check_request(_completed(request, context), upload is not None)
        order = context.model_dump_json().encode() + b"\n" + source
        return self.queue.submit(request.name, order, upload)

    def _context(self, request: TrainRequest) -> _Context:
        context = _Context()
        if request.from_version is not None:
            earlier = self.queue.registry.get_version(request.name, request.from_version)
            schema = self.models.get(request.name, earlier.version).pipeline.schema
            context.like = schema.state() | {"levels": []}
            context.defaults = earlier.settings | earlier.model_dump(
                include={"algorithm", "scale", "seed"}
            )
            if with_defaults(request, context.defaults).algorithm == earlier.algorithm:
                context.defaults["params"] = earlier.params
        if request.dataset:
            context.manifest = self.datasets.manifest(request.dataset)
            context.defaults |= context.manifest.options
        return context

    async def wait(self, job_id: str, seconds: float) -> JobInfo:
        deadline = time.monotonic() + seconds
        while True:
            seen = self.queue.changed.read()
            job = await asyncio.to_thread(self.queue.get, job_id)
            if job.finished or self.stopping or time.monotonic() >= deadline:
                return job
            until = min(deadline, time.monotonic() + _POLL)
            while self.queue.changed.read() == seen and time.monotonic() < until:
                await asyncio.sleep(_GLANCE)


@dataclass(frozen=True)
class TrainingWork:
    inputs: JobInputs
    artifacts: ArtifactStore
    datasets: FileStore
    threads: int

    def warm_up(self) -> None:
        log_as_json()
        use_threads(self.threads)
        load_compiled_code()
        gc.freeze()

    def run(self, job_id: str, report: Report) -> Outcome:
        from bunrui.services.training import train

        order, upload = self.inputs.load(job_id)
        line, _, source = order.partition(b"\n")
        context = _Context.model_validate_json(line)
        request = _completed(TrainRequest.model_validate_json(source), context)
        like, manifest = context.like and Schema(**context.like), context.manifest
        stored = None
        if manifest is not None:
            stored = partial(stored_table, self.datasets, manifest), manifest_digest(manifest)
        pipeline, summary = train(request, upload, report, like or None, stored)
        artifact = self.artifacts.save(self.artifacts.key_for(job_id), pipeline.state())
        return Outcome(artifact, summary.model_dump_json())


def _completed(request: TrainRequest, context: _Context) -> TrainRequest:
    """Parameters that the request gives change the earlier version's, and do not replace them."""
    params = context.defaults.get("params", {}) | request.params
    return with_defaults(request, context.defaults).model_copy(update={"params": params})


def load_compiled_code(structured: bool = False) -> None:
    """Compile each loop, or load it from the disk cache, by training on a tiny table."""
    from bunrui.services.training import train

    def run(algorithm: str, rows: list[Any] | None = None, **params: Any) -> None:
        fields = {"name": "warm-up", "algorithm": algorithm, "params": params, "rows": rows}
        request = TrainRequest.model_validate({**fields, "labels": [0, 1]})
        train(request, b"x,y\n0,1\n5,2\n" if rows is None else None)

    for algorithm in ("svm", "perceptron", "linear_svm"):
        run(algorithm)
    run("svm", kernel={"gamma": 1e4})  # the float64 path
    rows = [[float(at), at % 3] for at in range(60)]
    search = {"algorithm": "svm", "search": {"kernel": ["laplacian"]}, "labels": [0, 1] * 30}
    train(TrainRequest.model_validate({"name": "warm-up", "rows": rows, **search}), None)
    load_large_table_loops()
    if structured:
        for kernel in ("marginalized_sequence", "local_alignment", "rna"):
            run("svm", ["GGGAAACCC", "ACGU"], kernel=kernel)
        run("svm", ["(S a)", "(S b)"], kernel="subset_tree")
        run("svm", [{"nodes": [0, 1], "edges": [[0, 1]]}] * 2, kernel="marginalized_graph")


def load_large_table_loops() -> None:
    """Those that no tiny table reaches."""
    import numpy as np

    from bunrui.kernels import Laplacian, Rbf
    from bunrui.numerics.neighbours import EuclideanSearch

    rows, everyone = np.random.default_rng(0).normal(size=(64, 2)), np.arange(64)
    next(EuclideanSearch(rows).search(rows, 1))
    for kernel in (Rbf(gamma=1), Laplacian(gamma=1)):
        for gram in filter(None, (kernel.gram(rows), kernel.gram(rows).rough())):
            gram.product(everyone, everyone, np.ones(64))
