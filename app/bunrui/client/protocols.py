"""The calls of the Open Inference Protocol and of MLflow, to see what their own clients get."""

from collections.abc import Iterable
from typing import Any

from bunrui.client.exchange import Steps
from bunrui.client.payloads import json_or_file
from bunrui.client.requests import path
from bunrui.client.service import ServiceOperations
from bunrui.schemas.protocols import (
    IndexEntry,
    InferResponse,
    InvocationAnswer,
    ModelMetadata,
    ModelReady,
    ServerMetadata,
)


def _model_path(model: str, version: int | str | None) -> str:
    return path("v2", "models", model, *(() if version is None else ("versions", version)))


class ProtocolOperations(ServiceOperations):
    def v2_is_live(self) -> Steps[bool]:
        return self._probe("/v2/health/live")

    def v2_is_ready(self) -> Steps[bool]:
        return self._probe("/v2/health/ready")

    def v2_server(self) -> Steps[ServerMetadata]:
        return self._ask(ServerMetadata, "GET", "/v2")

    def v2_index(self) -> Steps[list[IndexEntry]]:
        response = yield from self._send("POST", "/v2/repository/index", repeatable=True)
        return [*map(IndexEntry.model_validate, response.json())]

    def v2_model(self, model: str, version: int | str | None = None) -> Steps[ModelMetadata]:
        return self._ask(ModelMetadata, "GET", _model_path(model, version))

    def v2_model_ready(self, model: str, version: int | str | None = None) -> Steps[ModelReady]:
        return self._ask(ModelReady, "GET", _model_path(model, version) + "/ready")

    def v2_infer(
        self,
        /,
        model: str,
        inputs: Iterable[dict[str, Any]],
        version: int | str | None = None,
        **fields: Any,
    ) -> Steps[InferResponse]:
        url = _model_path(model, version) + "/infer"
        request = json_or_file(None, inputs=inputs, **fields)
        return self._ask(InferResponse, "POST", url, repeatable=True, **request)

    def mlflow_ping(self) -> Steps[bool]:
        return self._probe("/ping")

    def mlflow_health(self) -> Steps[bool]:
        return self._probe("/health")

    def mlflow_version(self) -> Steps[str]:
        return (yield from self._send("GET", "/version")).text

    def mlflow_invoke(
        self, /, model: str | None = None, version: int | str | None = None, **fields: Any
    ) -> Steps[InvocationAnswer]:
        """With no model, the server's default one."""
        url = path(*(() if model is None else ("models", model)), "invocations")
        request = json_or_file(None, **fields) | {"params": {"version": version}}
        return self._ask(InvocationAnswer, "POST", url, repeatable=True, **request)
