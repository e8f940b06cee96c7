"""Training as a job: queued by an API process, run by the worker.

The learners are imported where they are used: a process that only predicts never loads them.
"""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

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
    if structured:
        for kernel in ("marginalized_sequence", "local_alignment", "rna"):
            run("svm", ["GGGAAACCC", "ACGU"], kernel=kernel)
        run("svm", ["(S a)", "(S b)"], kernel="subset_tree")
        run("svm", [{"nodes": [0, 1], "edges": [[0, 1]]}] * 2, kernel="marginalized_graph")
