"""Every call that the clients offer, written once."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from bunrui.client.exchange import ClientError, JobFailedError, Steps, exchange
from bunrui.client.payloads import Data, File, body, form, with_types
from bunrui.client.progress import progress_bar
from bunrui.schemas.datasets import DatasetInfo
from bunrui.schemas.drift import Drift
from bunrui.schemas.evaluation import Evaluation
from bunrui.schemas.interchange import ExportFormat, ImportedVersion
from bunrui.schemas.jobs import JobInfo
from bunrui.schemas.models import ModelInfo, VersionInfo
from bunrui.schemas.prediction import Extra, Prediction, Transformation
from bunrui.schemas.releases import AliasInfo, Removal

Answer = TypeVar("Answer", bound=BaseModel)
_FIRST_WAIT = 1


def _path(*parts: object) -> str:
    """A name stays one segment, even `..`."""
    return "".join("/" + quote(str(part), safe="").replace(".", "%2E") for part in parts)


class Operations:
    """`fields` are the route's other fields, by their names in the HTTP API."""

    def __init__(self, retries: int) -> None:
        self._retries = retries

    def _send(
        self, method: str, url: str, repeatable: bool = False, **options: Any
    ) -> Steps[httpx.Response]:
        options["params"] = {n: v for n, v in options.get("params", {}).items() if v is not None}
        request = {"method": method, "url": url, **options}
        return exchange(request, repeatable or method == "GET", self._retries)

    def _ask(self, kind: type[Answer], method: str, url: str, **options: Any) -> Steps[Answer]:
        return kind.model_validate_json((yield from self._send(method, url, **options)).content)

    def _all(self, kind: type[Answer], url: str) -> Steps[list[Answer]]:
        items: list[Answer] = []
        page = {"next": None}
        while page["next"] or "items" not in page:
            query = {"limit": 1000, "cursor": page["next"]}
            page = (yield from self._send("GET", url, params=query)).json()
            items += map(kind.model_validate, page["items"] or ())
        return items

    def train(
        self,
        /,
        name: str,
        data: Data | None = None,
        labels: Iterable[Any] | None = None,
        *,
        progress: bool | None = None,
        **fields: Any,
    ) -> Steps[VersionInfo]:
        """Train a new version and wait for it."""
        job = yield from self.submit(name, data, labels, **{"wait": _FIRST_WAIT, **fields})
        job = yield from self.wait(job, progress=progress)
        if job.model is None:
            raise ClientError("The new version has already been deleted.", "version_not_found")
        return job.model

    def submit(
        self,
        /,
        name: str,
        data: Data | None = None,
        labels: Iterable[Any] | None = None,
        **fields: Any,
    ) -> Steps[JobInfo]:
        """Queue a training. However often it has to be sent, it makes one job."""
        request = body(data, name=name, labels=labels, **{"wait": 0, **with_types(data, fields)})
        request["headers"] = request.get("headers", {}) | {"Idempotency-Key": uuid.uuid4().hex}
        return self._ask(JobInfo, "POST", "/train", repeatable=True, **request)

    def wait(self, job: JobInfo | str, *, progress: bool | None = None) -> Steps[JobInfo]:
        """Wait for a job to succeed. The bar shows by default on a terminal and in a notebook."""
        now, pause = (yield from self.job(job)) if isinstance(job, str) else job, 0.05
        with progress_bar(False if now.finished else progress) as show:
            while not now.finished:
                show(now)
                yield (pause := min(1.3 * pause, 0.5))
                now = yield from self.job(now.id)
            show(now)
        if now.status != "succeeded":
            raise JobFailedError(now)
        return now

    def job(self, job_id: str) -> Steps[JobInfo]:
        return self._ask(JobInfo, "GET", _path("jobs", job_id))

    def cancel(self, job_id: str) -> Steps[JobInfo]:
        return self._ask(JobInfo, "POST", _path("jobs", job_id, "cancel"), repeatable=True)

    def predict(
        self,
        /,
        model: str,
        data: Data,
        *,
        version: int | str | None = None,
        include: Sequence[Extra] = (),
        **fields: Any,
    ) -> Steps[Prediction]:
        request = body(data, model=model, version=version, include=include, **fields)
        return self._ask(Prediction, "POST", "/predict", repeatable=True, **request)

    def transform(
        self, /, model: str, data: Data, *, version: int | str | None = None, **fields: Any
    ) -> Steps[Transformation]:
        request = body(data, model=model, version=version, **fields)
        return self._ask(Transformation, "POST", "/transform", repeatable=True, **request)

    def evaluate(
        self,
        /,
        model: str,
        data: Data | None = None,
        labels: Iterable[Any] | None = None,
        *,
        version: int | str | None = None,
        **fields: Any,
    ) -> Steps[Evaluation]:
        url = (yield from self._version_path(model, version)) + "/evaluate"
        request = body(data, labels=labels, **fields)
        return (yield from self._ask(Evaluation, "POST", url, repeatable=True, **request))

    def _version_path(self, model: str, version: int | str | None) -> Steps[str]:
        if version is None:
            version = (yield from self.model(model)).serving_version
        if version is None:
            raise ClientError(
                f"No version of model {model!r} has been promoted; name a version, or promote one.",
                "no_serving_version",
            )
        return _path("models", model, "versions", version)

    def models(self) -> Steps[list[ModelInfo]]:
        return self._all(ModelInfo, "/models")

    def model(self, name: str) -> Steps[ModelInfo]:
        return self._ask(ModelInfo, "GET", _path("models", name))

    def versions(self, model: str) -> Steps[list[VersionInfo]]:
        return self._all(VersionInfo, _path("models", model, "versions"))

    def version(self, model: str, version: int | str | None = None) -> Steps[VersionInfo]:
        """By default the one that serves."""
        return (
            yield from self._ask(
                VersionInfo, "GET", (yield from self._version_path(model, version))
            )
        )

    def drift(
        self,
        model: str,
        *,
        version: int | str | None = None,
        hours: int = 24,
        days: int | None = None,
    ) -> Steps[Drift]:
        query = {"version": version, "hours": hours, "days": days}
        return self._ask(Drift, "GET", _path("models", model, "drift"), params=query)

    def promote(
        self, /, model: str, version: int, *, alias: str = "production", **fields: Any
    ) -> Steps[AliasInfo]:
        request = body(None, version=version, **fields)
        return self._ask(AliasInfo, "PUT", _path("models", model, "aliases", alias), **request)

    def rollback(
        self, model: str, *, alias: str = "production", force: bool = False
    ) -> Steps[AliasInfo]:
        url = _path("models", model, "aliases", alias, "rollback")
        return self._ask(AliasInfo, "POST", url, params={"force": force})

    def delete_model(self, name: str, *, force: bool = False) -> Steps[None]:
        yield from self._send("DELETE", _path("models", name), params={"force": force})

    def delete_version(
        self, model: str, version: int | str, *, force: bool = False
    ) -> Steps[Removal | None]:
        """If it was serving, the answer says which version does now."""
        url = _path("models", model, "versions", version)
        response = yield from self._send("DELETE", url, params={"force": force})
        return Removal.model_validate_json(response.content) if response.content else None

    def export(
        self, model: str, version: int | str | None = None, *, format: ExportFormat = "bundle"
    ) -> Steps[bytes]:
        url = (yield from self._version_path(model, version)) + "/export"
        return (yield from self._send("GET", url, params={"format": format})).content

    def plot(
        self,
        model: str,
        kind: str,
        version: int | str | None = None,
        *,
        format: Literal["svg", "png"] = "svg",
    ) -> Steps[bytes]:
        url = (yield from self._version_path(model, version)) + _path("plots", kind)
        return (yield from self._send("GET", url, params={"format": format})).content

    def import_model(
        self,
        name: str,
        *files: File,
        features: int | None = None,
        promote: Literal["never", "always"] | None = None,
    ) -> Steps[ImportedVersion]:
        """A bundle, a skops file, or a LIBSVM model with any range file."""
        request = form(files, name=name, features=features, promote=promote)
        return self._ask(ImportedVersion, "POST", "/models/import", **request)

    def create_dataset(
        self, /, data: Data, labels: Iterable[Any] | None = None, **fields: Any
    ) -> Steps[DatasetInfo]:
        request = body(data, labels=labels, **with_types(data, fields))
        return self._ask(DatasetInfo, "POST", "/datasets", **request)
