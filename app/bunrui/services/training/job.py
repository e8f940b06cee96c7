"""What the training process does with a job. It has the stored files, and no registry.

The learners are imported where they are used: the API process that starts it never loads them.
"""

import gc
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from bunrui.data.schema import Schema
from bunrui.data.sources import Source, with_defaults
from bunrui.errors import StorageError
from bunrui.fitting import background_compiler
from bunrui.fitting.executor import Executor
from bunrui.jobs.dispatcher import JobLimits
from bunrui.jobs.work import JobInputs, Lease, Outcome, Report
from bunrui.model.rehearsal import rehearse
from bunrui.model.stored import load_model, state_of
from bunrui.numerics.compiling import telling
from bunrui.numerics.threads import use_threads
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.storage import Files
from bunrui.schemas.datasets import Manifest
from bunrui.schemas.models import TrainingReport
from bunrui.schemas.releases import Promotion
from bunrui.schemas.training import LabelOptions, TrainRequest
from bunrui.services.datasets.reading import manifest_digest, stored_table
from bunrui.services.logs import log_as_json

if TYPE_CHECKING:
    from bunrui.services.releases.promotion import Exam

_LOADING_FROM_THE_CACHE = 2.0


class Context(BaseModel):
    """What the request's references meant when it was sent. It is stored as a first line."""

    defaults: dict[str, Any] = {}
    manifest: Manifest | None = None
    like: dict[str, Any] | None = None
    compare_on: Manifest | None = None

    def completed(self, request: TrainRequest) -> TrainRequest:
        """The request's parameters change the earlier version's, and do not replace them."""
        params = self.defaults.get("params", {}) | request.params
        return with_defaults(request, self.defaults).model_copy(update={"params": params})


class _WithCompiling:
    """Shows that stage for as long as any of a job's threads waits for the compiler."""

    def __init__(self, report: Report) -> None:
        self._report, self._last, self._is_compiling = report, (0.0, "reading"), False

    def report(self, share: float, stage: str) -> None:
        self._last = share, stage
        self._report(share, "compiling" if self._is_compiling else stage)

    def set_compiling(self, is_compiling: bool) -> None:
        self._is_compiling = is_compiling
        self.report(*self._last)


@dataclass
class TrainingWork:
    files: Files
    threads: int
    limits: JobLimits
    make_executor: Callable[[], Executor] = Executor

    def warm_up(self) -> None:
        log_as_json()
        background_compiler.start()  # first, so that its imports run beside ours
        from bunrui.fitting import warm_up

        use_threads(self.threads)
        self._executor = self.make_executor()
        warm_up.if_cached(warm_up.load_the_default_svm)
        gc.freeze()
        the_rest = partial(warm_up.if_cached, warm_up.load_the_rest_for_vectors)
        self._loading = threading.Thread(target=the_rest, daemon=True)
        self._loading.start()
        self._loading.join(_LOADING_FROM_THE_CACHE)

    def is_able(self) -> bool:
        self._executor.forget()
        return self._executor.is_able()

    def _exam(self, manifest: Manifest | None) -> "Exam | None":
        from bunrui.services.releases.promotion import Exam

        if manifest is None:
            return None
        read = partial(stored_table, self.files.datasets, manifest)
        return Exam(
            read, with_defaults(LabelOptions(), manifest.options), manifest_digest(manifest)
        )

    def run(self, lease: Lease, report: Report) -> Outcome:
        stages = _WithCompiling(report)
        with telling(stages.set_compiling):
            outcome = self._train(lease, stages.report)
            with suppress(StorageError):  # as a server will load it, and before any can
                stored = ArtifactStore(self.files.artifacts).load(outcome.artifact)
                rehearse(load_model(stored), novelty=True)
        return outcome

    def _train(self, lease: Lease, report: Report) -> Outcome:
        from bunrui.fitting.fits import Stages
        from bunrui.fitting.from_request import train
        from bunrui.services.releases.promotion import Incumbent

        order, upload = JobInputs(self.files.inputs).load(lease)
        line, _, source = order.partition(b"\n")
        context = Context.model_validate_json(line)
        request = context.completed(TrainRequest.model_validate_json(source))
        if request.algorithm == "auto":
            request.budget = min(request.budget, 0.8 * self.limits.seconds)
            self._loading.join()  # so that loading is not charged to its budget
        like = Schema.from_state(context.like) if context.like else None
        if (manifest := context.manifest) is None:
            read, sha256 = Source.of(request, upload, like)
        else:
            read, sha256 = (
                partial(stored_table, self.files.datasets, manifest),
                manifest_digest(manifest),
            )
        artifacts, incumbent, promotion = ArtifactStore(self.files.artifacts), None, None
        if lease.production is not None:
            number, artifact, its_report = lease.production
            try:
                model = load_model(artifacts.load(artifact))
                incumbent = Incumbent(
                    number,
                    model,
                    TrainingReport.model_validate_json(its_report),
                    self._exam(context.compare_on),
                )
            except StorageError as error:  # no reason to lose the new version too
                promotion = Promotion(
                    promoted=False, reason=error.detail, production_version=number
                )
        elif request.promote == "if_better":
            promotion = Promotion(promoted=True, reason="There was no production version to beat.")
        table = Source(lambda: incumbent.reading(read(), request) if incumbent else read(), sha256)
        result, summary = train(
            request, table, like, Stages(report, self._executor, self.limits.memory_mb)
        )
        promotion = incumbent.against(summary, result) if incumbent else promotion
        artifact = artifacts.save(state_of(result.fit.model), lease.job_id)
        return Outcome(artifact, summary.model_dump_json(), promotion)
