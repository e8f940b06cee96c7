import asyncio
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from bunrui.api.bodies import BodyReader
from bunrui.api.documentation import TRAIN_EXAMPLES, request_body
from bunrui.api.problems import HttpError, status_of
from bunrui.api.security import require_scope
from bunrui.errors import StorageError
from bunrui.schemas.jobs import JobInfo
from bunrui.schemas.service import Catalogue
from bunrui.schemas.training import TrainRequest
from bunrui.services.training.submission import Trainer

_FORM_EXAMPLE = {"name": "upload", "target": "-1"}


def training_routes(trainer: Trainer, bodies: BodyReader) -> APIRouter:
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
        async with bodies.storing(request, TrainRequest, trainer.queue.inputs.files) as parsed:
            if parsed[0].promote not in (None, "never"):
                require_scope(request, "admin", "promote")
            job_id = await asyncio.to_thread(trainer.submit, *parsed, idempotency_key)
        wait = parsed[0].wait
        del parsed  # the rows need not stay in memory while we wait
        job = await trainer.wait(job_id, wait)
        location = {"Location": f"{request.scope.get('root_path', '')}/jobs/{job_id}"}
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


def catalogue_routes() -> APIRouter:
    router = APIRouter(tags=["Train"])

    @router.get("/algorithms")
    def algorithms() -> Catalogue:
        """The methods and kernels, with JSON Schemas of their parameters."""
        from bunrui.fitting.catalogue import catalogue  # loads scikit-learn

        return catalogue()

    return router
