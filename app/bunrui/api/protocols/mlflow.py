"""MLflow's scoring protocol."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse

from bunrui.api import bodies
from bunrui.api.answers import answer_headers, json_response
from bunrui.api.body_stream import Sent, media_type
from bunrui.api.documentation import INVOCATION_EXAMPLES, request_body
from bunrui.api.lanes import Lanes
from bunrui.api.protocols.rows import is_numbered, rows_table, usable_names
from bunrui.api.routes.health import readiness
from bunrui.api.routes.parameters import ModelName
from bunrui.data.schema import Schema
from bunrui.data.spelling import is_number
from bunrui.data.table import Table, loose
from bunrui.errors import InputError, NotFoundError, quote, quote_all
from bunrui.schemas.fields import Name
from bunrui.schemas.prediction import PredictRequest, TransformRequest
from bunrui.schemas.protocols import Invocation, InvocationAnswer
from bunrui.schemas.rows import STRUCTURES
from bunrui.services.container import Services

_MLFLOW_RELEASE = "3.19.0"
_CSV_HEAD = 1 << 16


def mlflow_probe_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["Protocols"])

    @router.get("/health")
    async def mlflow_health() -> dict[str, bool]:
        """MLflow's other name for `/ping`: ready to predict."""
        return await readiness(services)

    @router.get("/version", response_class=PlainTextResponse)
    async def mlflow_version() -> str:
        """The release of MLflow whose protocol is spoken. Bunrui's own is at `/v2`."""
        return _MLFLOW_RELEASE

    return router


def mlflow_routes(lanes: Lanes, default_model: str | None) -> APIRouter:
    router = APIRouter(tags=["Protocols"])
    documented: dict[str, Any] = {
        "response_model": InvocationAnswer,
        "openapi_extra": request_body(Invocation, INVOCATION_EXAMPLES),
    }

    @router.post("/models/{name}/invocations", **documented)
    async def invoke(
        name: ModelName,
        request: Request,
        version: Annotated[Name | None, Query(description="A number or an alias.")] = None,
    ) -> Response:
        """MLflow's JSON forms, or `text/csv`."""
        limit = lanes.intake.upload_limit if media_type(request) == b"text/csv" else None
        return await lanes.run(_invoke, request, name, version, limit=limit, predicts=True)

    @router.post("/invocations", **documented, include_in_schema=default_model is not None)
    async def invoke_default(request: Request) -> Response:
        """For the model in BUNRUI_DEFAULT_MODEL."""
        if default_model is None:
            raise NotFoundError("Set BUNRUI_DEFAULT_MODEL, or use /models/{name}/invocations.")
        return await invoke(default_model, request)

    return router


async def _invoke(services: Services, sent: Sent, name: str, version: str | None) -> Response:
    predictions = services.predictions
    served, options = await predictions.served(name, version, in_trials=True), {"model": name}
    rows: Table | bytes
    if media_type(sent) == b"text/csv":
        rows = sent.whole()
        options |= _csv_options(served.model.schema, rows)
    else:
        rows = _table(served.model.schema, bodies.json(sent, Invocation))
    if served.model.classes:
        answer = await predictions.classify(served, PredictRequest.model_validate(options), rows)
    else:
        answer = await predictions.project(served, TransformRequest.model_validate(options), rows)
    values = answer["labels" if served.model.classes else "vectors"]
    return json_response({"predictions": values}, answer_headers(answer))


def _csv_options(schema: Schema, content: bytes) -> dict[str, Any]:
    """The first line is the header. One that is more likely a row is refused, and so not lost."""
    first, *below = content[:_CSV_HEAD].decode("utf-8-sig", "replace").strip().splitlines() or [""]
    cells = [cell.strip(' "') for cell in re.split("[,;\t|]", first)]
    numbers, names = [*filter(is_number, cells)], {*map(loose, schema.names)}
    found = {cell for cell in cells if loose(cell) in names}
    if first and not (found - {*numbers} or len(found) == len(names) > 0 or is_numbered(cells)):
        measured = len({*numbers}) < len(numbers) or not all(map(str.isdecimal, numbers))
        if measured or (not below and (numbers or schema.named)):
            raise InputError(
                f"The first line of text/csv is its header, but {quote(first)} looks like a row; "
                f"put the columns' names above it: {quote_all(schema.names or ['input'])}.",
                code="ambiguous_header",
            )
    return {"header": True}


def _table(schema: Schema, invocation: Invocation) -> Table:
    given = [value for value in vars(invocation).values() if value is not None]
    if len(given) != 1:
        raise InputError(
            "Send exactly one of dataframe_split, dataframe_records, instances and inputs.",
            code="no_rows",
        )
    (rows,) = given
    if (split := invocation.dataframe_split) is not None:
        rows, names = split.data, [str(name) for name in split.columns or ()] or None
    elif isinstance(rows, dict):
        rows, names = _by_row(rows, schema)
    else:
        return rows_table(_records(rows, schema))
    return rows_table(rows, names and usable_names(schema, names))


def _records(rows: list[Any], schema: Schema) -> list[Any]:
    if schema.kind in STRUCTURES or not rows or isinstance(rows[0], list):
        return rows
    if not isinstance(rows[0], dict):
        return [rows] if len(schema.names) > 1 else rows
    if usable_names(schema, names := list(rows[0])) is None:
        return [[*map(row.get, names)] if isinstance(row, dict) else row for row in rows]
    return rows


def _by_row(columns: dict[str, Any], schema: Schema) -> tuple[list[Any], list[str] | None]:
    """From a list for each name, or from a single named matrix."""
    lists = [values if isinstance(values, list) else [values] for values in columns.values()]
    if (
        len(lists) == 1
        and schema.kind not in STRUCTURES
        and lists[0]
        and isinstance(lists[0][0], list)
    ):
        return lists[0], None
    if len(set(map(len, lists))) > 1:
        raise InputError("The inputs have different lengths.", code="wrong_length")
    return [list(row) for row in zip(*lists, strict=True)], list(columns)
