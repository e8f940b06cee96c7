import asyncio
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from bunrui.api import bodies
from bunrui.api.body_stream import Sent
from bunrui.api.connections import while_caller_waits
from bunrui.api.documentation import TRAIN_EXAMPLES, request_body
from bunrui.api.lanes import Lanes
from bunrui.api.problems import HttpError, status_of
from bunrui.api.security import require_scope
from bunrui.errors import StorageError
from bunrui.schemas.jobs import JobInfo
from bunrui.schemas.service import Catalogue
from bunrui.schemas.training import TrainRequest
from bunrui.services.container import Services
from bunrui.services.training.submission import Trainer

_FORM_EXAMPLE = {"name": "upload", "target": "-1"}


def training_routes(trainer: Trainer, lanes: Lanes) -> APIRouter:
    router = APIRouter(tags=["Train"])

    @router.post(
        "/train",
        status_code=201,
        responses={202: {"model": JobInfo, "description": "Still going; follow Location."}},
        openapi_extra=request_body(TrainRequest, TRAIN_EXAMPLES, _FORM_EXAMPLE),
    )
    async def train(
        request: Request,
        response: Response,
        idempotency_key: Annotated[
            str | None,
            Header(min_length=1, max_length=255, description="Sent again, it gives the same job."),
        ] = None,
    ) -> JobInfo:
        """Train and validate a new version of a model."""
        job, wait = await lanes.run(
            _submit, request, idempotency_key, stores=True, reads_file=False
        )
        job = await while_caller_waits(request, trainer.wait(job, wait))
        location = {"Location": f"/jobs/{job.id}"}
        if job.status == "cancelled":
            raise HttpError(409, "job_cancelled", "The job was cancelled.", location)
        if (error := job.error) is not None:
            status = 422 if error.cause == "input" else status_of(StorageError("", code=error.code))
            refusal = HttpError(status, error.code, error.detail, location)
            refusal.findings = [finding.model_dump() for finding in error.errors]
            raise refusal
        response.status_code = 201 if job.finished else 202
        response.headers.update(location)
        return job

    return router


async def _submit(services: Services, sent: Sent, key: str | None) -> tuple[JobInfo, float]:
    """The job, and how long to wait for it."""
    async with bodies.storing(sent, TrainRequest, services.trainer.queue.inputs.files) as parsed:
        if parsed[0].promote not in (None, "never"):
            require_scope(sent, "admin", "promote")
        return await asyncio.to_thread(services.trainer.submit, *parsed, key), parsed[0].wait


def catalogue_routes() -> APIRouter:
    router = APIRouter(tags=["Train"])

    @router.get("/algorithms")
    def algorithms() -> Catalogue:
        """The methods and kernels, with JSON Schemas of their parameters."""
        from bunrui.fitting.catalogue import catalogue  # loads scikit-learn

        return catalogue()

    return router
