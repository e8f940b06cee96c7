"""What the training process does with a job. It has the stored files, and no registry.

The learners are imported where they are used: the API process that starts it never loads them.
"""

import gc
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from bunrui.data.schema import Schema
from bunrui.errors import StorageError
from bunrui.jobs.dispatcher import JobLimits
from bunrui.jobs.work import JobInputs, Lease, Outcome, Report
from bunrui.numerics.threads import use_threads
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.storage import Files
from bunrui.schemas.datasets import Manifest
from bunrui.schemas.models import TrainingReport
from bunrui.schemas.releases import Promotion
from bunrui.schemas.training import TrainRequest
from bunrui.services.logs import log_as_json
from bunrui.services.pipeline import Pipeline
from bunrui.services.pool import Pool
from bunrui.services.promotion import Incumbent
from bunrui.services.tables import manifest_digest, stored_table, with_defaults

_LOADING_FROM_THE_CACHE = 2.0


class Context(BaseModel):
    """What the request's references meant when it was sent. It is stored as a first line."""

    defaults: dict[str, Any] = {}
    manifest: Manifest | None = None
    like: dict[str, Any] | None = None

    def completed(self, request: TrainRequest) -> TrainRequest:
        """The request's parameters change the earlier version's, and do not replace them."""
        params = self.defaults.get("params", {}) | request.params
        return with_defaults(request, self.defaults).model_copy(update={"params": params})


@dataclass
class TrainingWork:
    files: Files
    threads: int
    limits: JobLimits
    make_pool: Callable[[], Pool] = Pool

    def warm_up(self) -> None:
        from bunrui.services import warm_up

        log_as_json()
        use_threads(self.threads)
        self._pool = self.make_pool()
        warm_up.load_the_default_svm()
        gc.freeze()
        # On the first start ever this takes a minute, which most jobs need not wait for.
        self._loading = threading.Thread(target=warm_up.load_the_rest_for_vectors, daemon=True)
        self._loading.start()
        self._loading.join(_LOADING_FROM_THE_CACHE)

    def is_able(self) -> bool:
        self._pool.forget()
        return self._pool.is_able()

    def run(self, lease: Lease, report: Report) -> Outcome:
        from bunrui.services.fitting import Stages
        from bunrui.services.training import Training

        order, upload = JobInputs(self.files.inputs).load(lease.job_id)
        line, _, source = order.partition(b"\n")
        context = Context.model_validate_json(line)
        request = context.completed(TrainRequest.model_validate_json(source))
        if request.algorithm == "auto":
            request.budget = min(request.budget, 0.8 * self.limits.seconds)
            self._loading.join()  # so that compiling is not charged to its budget
        stored = None
        if (manifest := context.manifest) is not None:
            stored = partial(stored_table, self.files.datasets, manifest), manifest_digest(manifest)
        like = Schema(**context.like) if context.like else None
        training = Training(request, upload, like, stored)
        result, summary = training.run(Stages(report, self._pool, self.limits.memory_mb))

        artifacts, promotion = ArtifactStore(self.files.artifacts), None
        if lease.production is not None:
            number, artifact, its_report = lease.production
            try:
                pipeline = Pipeline.from_state(artifacts.load(artifact))
            except StorageError as error:  # no reason to lose the new version too
                promotion = Promotion(
                    promoted=False, reason=error.detail, production_version=number
                )
            else:
                incumbent = Incumbent(
                    number, pipeline, TrainingReport.model_validate_json(its_report)
                )
                promotion = incumbent.against(summary, result.scored, training.table(), request)
        elif request.promote == "if_better":
            promotion = Promotion(promoted=True, reason="There was no production version to beat.")
        elif request.promote == "always":
            promotion = Promotion(promoted=True, reason="The request said always.")
        artifact = artifacts.save(result.pipeline.state(), lease.job_id)
        return Outcome(artifact, summary.model_dump_json(), promotion)
