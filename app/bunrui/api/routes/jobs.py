import asyncio
import math
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from bunrui.api.routes.parameters import Paging
from bunrui.schemas.jobs import JobInfo, JobStatus
from bunrui.schemas.models import Page
from bunrui.services.training.submission import Trainer

_KEEP_ALIVE_SECONDS = 10


class JobFilter(Paging):
    status: JobStatus | None = None


_EVENT = {
    "type": "object",
    "properties": {
        "data": {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": {"$ref": "#/components/schemas/JobInfo"},
        }
    },
}


def job_routes(trainer: Trainer) -> APIRouter:
    router = APIRouter(prefix="/jobs", tags=["Jobs"])

    @router.get("")
    def list_jobs(page: Annotated[JobFilter, Query()]) -> Page[JobInfo]:
        return trainer.queue.list(page.status, page.limit, page.cursor)

    @router.get("/{job_id}")
    def get_job(job_id: str) -> JobInfo:
        return trainer.get(job_id)

    @router.get(
        "/{job_id}/events",
        response_class=StreamingResponse,
        responses={200: {"content": {"text/event-stream": {"schema": _EVENT}}}},
    )
    async def job_events(job_id: str) -> StreamingResponse:
        """Server-sent events: the job whenever it changes, until it ends."""
        await asyncio.to_thread(trainer.get, job_id)  # an unknown job is a 404, not a stream
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        events = _events(trainer.follow(job_id, math.inf))
        return StreamingResponse(events, headers=headers, media_type="text/event-stream")

    @router.post("/{job_id}/cancel")
    def cancel_job(job_id: str) -> JobInfo:
        """Stop a queued or running job. It makes no version."""
        return trainer.queue.cancel(job_id)

    return router


async def _events(jobs: AsyncIterator[JobInfo]) -> AsyncIterator[str]:
    last, sent_at = None, 0.0
    async for job in jobs:
        if job != last or time.monotonic() > sent_at + _KEEP_ALIVE_SECONDS:
            yield f"data: {job.model_dump_json()}\n\n" if job != last else ":\n\n"
            last, sent_at = job, time.monotonic()
