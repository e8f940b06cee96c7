"""Training as a job: queued by an API process, run by the worker.

The learners are imported where they are used: a process that only predicts never loads them.
"""

import asyncio
import time
from dataclasses import dataclass

from bunrui.jobs.queue import JobQueue
from bunrui.jobs.work import JobInputs, Outcome, Report
from bunrui.numerics.threads import use_threads
from bunrui.registry.artifacts import ArtifactStore
from bunrui.schemas.jobs import JobInfo
from bunrui.schemas.training import TrainRequest

_GLANCE = 0.004
_POLL = 0.5


class Trainer:
    def __init__(self, queue: JobQueue) -> None:
        self.queue = queue
        self.stopping = False
        """Set at shutdown, so that callers who are waiting get their job and not a broken pipe."""

    def submit(self, request: TrainRequest, source: bytes, upload: bytes | None) -> str:
        """`source` is the request as JSON."""
        from bunrui.services.catalogue import check_request

        check_request(request, upload is not None)
        return self.queue.submit(request.name, source, upload)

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
    threads: int

    def warm_up(self) -> None:
        load_compiled_code()
        use_threads(self.threads)

    def run(self, job_id: str, report: Report) -> Outcome:
        from bunrui.services.training import train

        source, upload = self.inputs.load(job_id)
        pipeline, summary = train(TrainRequest.model_validate_json(source), upload, report)
        artifact = self.artifacts.save(self.artifacts.key_for(job_id), pipeline.state())
        return Outcome(artifact, summary.model_dump_json())


def load_compiled_code() -> None:
    """Compile each loop, or load it from the disk cache, by training on a tiny file."""
    from bunrui.services.training import train

    table = b"x,label\n0,a\n1,a\n5,b\n6,b\n"
    float64_path = {"kernel": {"gamma": 1e4}}
    for algorithm, params in [("svm", {}), ("svm", float64_path), ("perceptron", {})]:
        request = {"name": "warm-up", "algorithm": algorithm, "params": params}
        train(TrainRequest.model_validate(request), table)
