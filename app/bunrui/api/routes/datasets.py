import asyncio

from fastapi import APIRouter, Request, Response

from bunrui.api.bodies import BodyReader
from bunrui.api.documentation import APPEND_EXAMPLES, DATASET_EXAMPLES, request_body
from bunrui.api.routes.parameters import PageQuery
from bunrui.schemas.datasets import AppendRequest, DatasetInfo, DatasetRequest, DatasetSummary
from bunrui.schemas.models import Page
from bunrui.services.datasets.storing import Datasets


def dataset_routes(datasets: Datasets, bodies: BodyReader) -> APIRouter:
    router = APIRouter(prefix="/datasets", tags=["Data sets"])

    @router.post(
        "", status_code=201, openapi_extra=request_body(DatasetRequest, DATASET_EXAMPLES, {})
    )
    async def create_dataset(request: Request, response: Response) -> DatasetInfo:
        """Store a table to train on many times, and see how it was read."""
        async with bodies.storing(request, DatasetRequest, datasets.store.files) as (
            body,
            _,
            upload,
        ):
            info = await asyncio.to_thread(datasets.create, body, upload)
        response.headers["Location"] = f"{request.scope.get('root_path', '')}/datasets/{info.id}"
        return info

    @router.post("/preview", openapi_extra=request_body(DatasetRequest, DATASET_EXAMPLES, {}))
    async def preview_dataset(request: Request) -> DatasetSummary:
        """See how a table is read, and store nothing."""
        parsed = await bodies.json_or_form(request, DatasetRequest)
        return await asyncio.to_thread(datasets.preview, parsed.request, parsed.upload)

    @router.get("")
    def list_datasets(page: PageQuery) -> Page[DatasetInfo]:
        return datasets.store.list(page.limit, page.cursor)

    @router.get("/{dataset_id}")
    def get_dataset(dataset_id: str) -> DatasetInfo:
        return datasets.store.get(dataset_id)

    @router.post(
        "/{dataset_id}/rows", openapi_extra=request_body(AppendRequest, APPEND_EXAMPLES, {})
    )
    async def append_rows(dataset_id: str, request: Request) -> DatasetInfo:
        """Add rows with the same columns. If any does not fit, none is added."""
        async with bodies.storing(request, AppendRequest, datasets.store.files) as (
            body,
            _,
            upload,
        ):
            return await asyncio.to_thread(datasets.append, dataset_id, body, upload)

    @router.delete("/{dataset_id}", status_code=204)
    def delete_dataset(dataset_id: str) -> None:
        """Models trained on it stay."""
        datasets.store.delete(dataset_id)

    return router
