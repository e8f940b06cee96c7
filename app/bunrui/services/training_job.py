"""Training as a job: queued by an API process, run by the worker.

The learners are imported where they are used: a process that only predicts never loads them.
"""

import asyncio
import gc
import threading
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
_LOADING_FROM_THE_CACHE = 2.0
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


@dataclass
class TrainingWork:
    inputs: JobInputs
    artifacts: ArtifactStore
    datasets: FileStore
    threads: int

    def warm_up(self) -> None:
        from bunrui.services import warm_up

        log_as_json()
        use_threads(self.threads)
        warm_up.load_the_default_svm()
        gc.freeze()
        # On the first start ever this takes a minute, which most jobs need not wait for.
        self._loading = threading.Thread(target=warm_up.load_the_rest_for_vectors, daemon=True)
        self._loading.start()
        self._loading.join(_LOADING_FROM_THE_CACHE)

    def run(self, job_id: str, report: Report) -> Outcome:
        from bunrui.services.training import train

        order, upload = self.inputs.load(job_id)
        line, _, source = order.partition(b"\n")
        context = _Context.model_validate_json(line)
        request = _completed(TrainRequest.model_validate_json(source), context)
        if request.algorithm == "auto":
            self._loading.join()  # so that compiling is not charged to its budget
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
