import asyncio

from fastapi import APIRouter, Request, Response

from bunrui.api.bodies import BodyReader
from bunrui.api.documentation import APPEND_EXAMPLES, DATASET_EXAMPLES, request_body
from bunrui.api.routes.parameters import PageQuery
from bunrui.schemas.datasets import AppendRequest, DatasetInfo, DatasetRequest, DatasetSummary
from bunrui.schemas.models import Page
from bunrui.services.datasets import Datasets


def dataset_routes(datasets: Datasets, bodies: BodyReader) -> APIRouter:
    router = APIRouter(prefix="/datasets", tags=["Data sets"])

    @router.post(
        "", status_code=201, openapi_extra=request_body(DatasetRequest, DATASET_EXAMPLES, {})
    )
    async def create_dataset(request: Request, response: Response) -> DatasetInfo:
        """Store a table to train on many times, and see how it was read."""
        parsed = await bodies.json_or_form(request, DatasetRequest)
        info = await asyncio.to_thread(datasets.create, parsed.request, parsed.upload)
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
        parsed = await bodies.json_or_form(request, AppendRequest)
        return await asyncio.to_thread(datasets.append, dataset_id, parsed.request, parsed.upload)

    @router.delete("/{dataset_id}", status_code=204)
    def delete_dataset(dataset_id: str) -> None:
        """Models trained on it stay."""
        datasets.store.delete(dataset_id)

    return router
