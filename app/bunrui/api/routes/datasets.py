import asyncio

from fastapi import APIRouter, Request, Response

from bunrui.api import bodies
from bunrui.api.body_stream import Sent
from bunrui.api.documentation import APPEND_EXAMPLES, DATASET_EXAMPLES, request_body
from bunrui.api.lanes import Lanes
from bunrui.api.routes.parameters import PageQuery
from bunrui.schemas.datasets import AppendRequest, DatasetInfo, DatasetRequest, DatasetSummary
from bunrui.schemas.models import Page
from bunrui.services.container import Services
from bunrui.services.datasets.storing import Datasets


def dataset_routes(datasets: Datasets, lanes: Lanes) -> APIRouter:
    router = APIRouter(prefix="/datasets", tags=["Data sets"])

    @router.post(
        "", status_code=201, openapi_extra=request_body(DatasetRequest, DATASET_EXAMPLES, {})
    )
    async def create_dataset(request: Request, response: Response) -> DatasetInfo:
        """Store a table to train on many times, and see how it was read."""
        info = await lanes.run(_create, request, stores=True)
        response.headers["Location"] = f"/datasets/{info.id}"
        return info

    @router.post("/preview", openapi_extra=request_body(DatasetRequest, DATASET_EXAMPLES, {}))
    async def preview_dataset(request: Request) -> DatasetSummary:
        """See how a table is read, and store nothing."""
        return await lanes.run(_preview, request)

    @router.get("")
    def list_datasets(page: PageQuery) -> Page[DatasetInfo]:
        return datasets.store.list(page.limit, page.cursor)

    @router.post(
        "/{dataset_id}/rows", openapi_extra=request_body(AppendRequest, APPEND_EXAMPLES, {})
    )
    async def append_rows(dataset_id: str, request: Request) -> DatasetInfo:
        """Add rows with the same columns. If any does not fit, none is added."""
        return await lanes.run(_append, request, dataset_id, stores=True)

    @router.get("/{dataset_id}")
    def get_dataset(dataset_id: str) -> DatasetInfo:
        return datasets.store.get(dataset_id)

    @router.delete("/{dataset_id}", status_code=204)
    def delete_dataset(dataset_id: str) -> None:
        """Models trained on it stay."""
        datasets.store.delete(dataset_id)

    return router


async def _create(services: Services, sent: Sent) -> DatasetInfo:
    datasets = services.datasets
    async with bodies.storing(sent, DatasetRequest, datasets.store.files) as (request, _, upload):
        return await asyncio.to_thread(datasets.create, request, upload)


async def _preview(services: Services, sent: Sent) -> DatasetSummary:
    parsed = await bodies.json_or_form(sent, DatasetRequest)
    return await asyncio.to_thread(services.datasets.preview, *parsed)


async def _append(services: Services, sent: Sent, dataset_id: str) -> DatasetInfo:
    datasets = services.datasets
    async with bodies.storing(sent, AppendRequest, datasets.store.files) as (request, _, upload):
        return await asyncio.to_thread(datasets.append, dataset_id, request, upload)
