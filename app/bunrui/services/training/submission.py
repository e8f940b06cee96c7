"""Queues trainings, and follows them to their end."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator
from typing import Any

from bunrui.data.sources import require_one_source, with_defaults
from bunrui.errors import InputError
from bunrui.fitting.memory import require_memory
from bunrui.jobs.dispatcher import Dispatcher
from bunrui.jobs.queue import Idempotency, JobQueue
from bunrui.registry.arrivals import Intent
from bunrui.registry.datasets import DatasetStore
from bunrui.registry.files import Draft
from bunrui.registry.models import Registry
from bunrui.schemas.jobs import JobInfo
from bunrui.schemas.training import TrainRequest
from bunrui.services.access import Access
from bunrui.services.serving.cache import ModelCache
from bunrui.services.training.following import Following
from bunrui.services.training.job import Context

_WORKER_ANSWERS_WITHIN = 10


class Trainer:
    def __init__(
        self,
        queue: JobQueue,
        dispatcher: Dispatcher,
        datasets: DatasetStore,
        models: ModelCache,
        access: Access,
    ) -> None:
        self.queue, self.dispatcher, self.datasets = queue, dispatcher, datasets
        self.models, self.access = models, access
        self._following = Following(self._get_all, queue.changed)
        self._last_announced: str | None = None

    def submit(
        self, request: TrainRequest, source: bytes, upload: Draft | None, key: str | None = None
    ) -> JobInfo:
        """`source` is the request as JSON. The same `key` and request give the same job."""
        once = None if key is None else Idempotency(key, _digest(request, upload))
        if once and (earlier := self.queue.earlier(once)):
            return earlier
        self.queue.require_room()
        context = self._context(request)
        require_one_source(request, upload is not None)
        require_memory(
            len(source) + (upload.size if upload else 0), self.dispatcher.limits.memory_mb
        )
        completed = context.completed(request)
        if request.compare_on and request.promote != "if_better":
            raise InputError("compare_on names the rows for promote if_better; send that too.")
        if (
            request.promote == "if_better"
            and completed.validation == "none"
            and not request.compare_on
        ):
            raise InputError("promote if_better needs validation, or a data set in compare_on.")
        # An idle worker finds any other mistake at once, and spares this process its imports.
        if request.wait < _WORKER_ANSWERS_WITHIN or not self.queue.is_idle():
            from bunrui.fitting.catalogue import check_request

            check_request(completed)
        order = context.model_dump_json().encode() + b"\n" + source
        intent = Intent(request.promote, self.access.is_open)
        return self.queue.submit(request.name, order, upload, intent, once)

    def _context(self, request: TrainRequest) -> Context:
        context = Context()
        if request.from_version is not None:
            registry = Registry(self.models.watch.storage)
            earlier = registry.get_version(request.name, request.from_version)
            schema = self.models.get(request.name, earlier.version).model.schema
            context.like = schema.outline().state()
            context.defaults = earlier.settings | earlier.model_dump(
                include={"algorithm", "scale", "seed"}
            )
            if with_defaults(request, context.defaults).algorithm == earlier.algorithm:
                context.defaults["params"] = _unseeded(earlier.params, earlier.seed)
        if request.costs:  # they take the place of the earlier way to choose and to decide
            context.defaults = {
                n: v for n, v in context.defaults.items() if n not in ("metric", "threshold")
            }
        if request.dataset:
            context.manifest = self.datasets.manifest(request.dataset)
            context.defaults |= context.manifest.options
        if request.compare_on:
            context.compare_on = self.datasets.manifest(request.compare_on)
        return context

    def get(self, job_id: str) -> JobInfo:
        return self._announced(self.queue.get(job_id))

    def _get_all(self, job_ids: set[str]) -> dict[str, JobInfo]:
        return {key: self._announced(job) for key, job in self.queue.get_all(job_ids).items()}

    def _announced(self, job: JobInfo) -> JobInfo:
        """Whoever hears of a new version here can use it on this host at once.

        Its commit may have been another host's, or one that is not yet announced.
        """
        is_fresh = job.finished_at and time.time() - job.finished_at.timestamp() < 5
        if job.model and is_fresh and job.id != self._last_announced:
            self.models.watch.storage.signals.models.announce()
            self._last_announced = job.id
        return job

    async def follow(self, job_id: str, seconds: float) -> AsyncIterator[JobInfo]:
        """The job each second or change, until it ends, `seconds` pass, or the server must stop."""
        deadline = time.monotonic() + seconds
        with self._following.of(await asyncio.to_thread(self.get, job_id)) as follower:
            while True:
                yield (job := follower.job)
                stopping = self.dispatcher.is_draining and (
                    job.status == "queued" or self.dispatcher.is_out_of_time
                )
                if job.finished or stopping or (left := deadline - time.monotonic()) <= 0:
                    return
                await follower.pause(min(left, 1))

    async def wait(self, job: JobInfo, seconds: float) -> JobInfo:
        """With no time to wait it does not look again, so the answer does not race the job."""
        if not seconds:
            return await asyncio.to_thread(self._announced, job)
        async for later in self.follow(job.id, seconds):
            job = later
        return job


def _unseeded(params: Any, seed: int) -> Any:
    """Without the copies of `seed` that learners and kernels took, so that they take it anew."""
    if isinstance(params, list):
        return [_unseeded(part, seed) for part in params]
    if not isinstance(params, dict):
        return params
    copy = "seed" if "type" in params else "random_state"  # a kernel has a type
    return {
        name: _unseeded(value, seed)
        for name, value in params.items()
        if (name, value) != (copy, seed)
    }


def _digest(request: TrainRequest, upload: Draft | None) -> str:
    """`wait` is left out: a caller may well ask again with less patience."""
    fields = request.model_dump_json(exclude={"wait"}, exclude_unset=True).encode()
    return hashlib.sha256(
        hashlib.sha256(fields).digest() + (upload.sha256() if upload else hashlib.sha256().digest())
    ).hexdigest()
