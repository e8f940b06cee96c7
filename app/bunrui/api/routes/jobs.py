from typing import Annotated

from fastapi import APIRouter, Query

from bunrui.api.routes.parameters import Paging
from bunrui.jobs.queue import JobQueue
from bunrui.schemas.jobs import JobInfo, JobStatus
from bunrui.schemas.models import Page


class JobFilter(Paging):
    status: JobStatus | None = None


def job_routes(queue: JobQueue) -> APIRouter:
    router = APIRouter(prefix="/jobs", tags=["Jobs"])

    @router.get("")
    def list_jobs(page: Annotated[JobFilter, Query()]) -> Page[JobInfo]:
        return queue.list(page.status, page.limit, page.cursor)

    @router.get("/{job_id}")
    def get_job(job_id: str) -> JobInfo:
        return queue.get(job_id)

    @router.post("/{job_id}/cancel")
    def cancel_job(job_id: str) -> JobInfo:
        """Stop a queued or running job. It makes no version."""
        return queue.cancel(job_id)

    return router
