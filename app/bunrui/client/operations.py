"""Every call that the clients offer, written once."""

import json
import uuid
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from bunrui.client.datasets import DatasetOperations
from bunrui.client.exchange import ClientError, JobFailedError, Steps
from bunrui.client.files import FileOperations
from bunrui.client.payloads import Data, File, body, form, training_body
from bunrui.client.progress import progress_bar
from bunrui.client.protocols import ProtocolOperations
from bunrui.client.requests import path
from bunrui.frames.answers import delivered
from bunrui.schemas.drift import Drift
from bunrui.schemas.evaluation import Evaluation, Mistakes
from bunrui.schemas.interchange import ExportFormat, ImportedVersion, OnnxDtype
from bunrui.schemas.jobs import JobInfo, JobStatus
from bunrui.schemas.models import ModelInfo, Thresholds, VersionInfo
from bunrui.schemas.pictures import PlotKind
from bunrui.schemas.prediction import Extra, Prediction, Transformation
from bunrui.schemas.releases import AliasInfo, AliasMove, Removal

_FIRST_WAIT = 1


class Operations(DatasetOperations, FileOperations, ProtocolOperations):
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
        request = training_body(data, False, name=name, labels=labels, **{"wait": 0, **fields})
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
        return self._ask(JobInfo, "GET", path("jobs", job_id))

    def jobs(
        self, status: JobStatus | None = None, *, limit: int | None = 1000
    ) -> Steps[list[JobInfo]]:
        """The newest first."""
        return self._all(JobInfo, "/jobs", limit, status=status)

    def cancel(self, job_id: str) -> Steps[JobInfo]:
        return self._ask(JobInfo, "POST", path("jobs", job_id, "cancel"), repeatable=True)

    def predict(
        self,
        /,
        model: str,
        data: Data,
        *,
        version: int | str | None = None,
        include: Sequence[Extra] = (),
        as_frame: bool = False,
        **fields: Any,
    ) -> Steps[Prediction | Any]:
        """With `as_frame`, a data frame that has the input's index."""
        request = body(data, model=model, version=version, include=include, **fields)
        answer = yield from self._ask(Prediction, "POST", "/predict", repeatable=True, **request)
        return delivered(answer, data, as_frame)

    def transform(
        self,
        /,
        model: str,
        data: Data,
        *,
        version: int | str | None = None,
        as_frame: bool = False,
        **fields: Any,
    ) -> Steps[Transformation | Any]:
        request = body(data, model=model, version=version, **fields)
        answer = yield from self._ask(
            Transformation, "POST", "/transform", repeatable=True, **request
        )
        return delivered(answer, data, as_frame)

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

    def mistakes(
        self, model: str, version: int | str | None = None, *, limit: int | None = None
    ) -> Steps[Mistakes]:
        """The held-out rows that it got most confidently wrong."""
        url = (yield from self._version_path(model, version)) + "/mistakes"
        return (yield from self._ask(Mistakes, "GET", url, params={"limit": limit}))

    def thresholds(self, model: str, version: int | str | None = None) -> Steps[Thresholds]:
        url = (yield from self._version_path(model, version)) + "/thresholds"
        return (yield from self._ask(Thresholds, "GET", url))

    def models(self) -> Steps[list[ModelInfo]]:
        return self._all(ModelInfo, "/models")

    def model(self, name: str) -> Steps[ModelInfo]:
        return self._ask(ModelInfo, "GET", path("models", name))

    def versions(self, model: str) -> Steps[list[VersionInfo]]:
        return self._all(VersionInfo, path("models", model, "versions"))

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
        return self._ask(Drift, "GET", path("models", model, "drift"), params=query)

    def promote(
        self,
        /,
        model: str,
        version: int,
        *,
        alias: str = "production",
        if_revision: str | None = None,
        **fields: Any,
    ) -> Steps[AliasInfo]:
        request = body(None, version=version, **fields)
        url, query = path("models", model, "aliases", alias), {"if_revision": if_revision}
        return self._ask(AliasInfo, "PUT", url, params=query, **request)

    def rollback(
        self,
        model: str,
        *,
        alias: str = "production",
        force: bool = False,
        if_revision: str | None = None,
    ) -> Steps[AliasInfo]:
        url = path("models", model, "aliases", alias, "rollback")
        return self._ask(
            AliasInfo, "POST", url, params={"force": force, "if_revision": if_revision}
        )

    def alias(self, model: str, alias: str = "production") -> Steps[AliasInfo]:
        """Its version, and how well any canary or shadow agrees with that."""
        return self._ask(AliasInfo, "GET", path("models", model, "aliases", alias))

    def alias_history(self, model: str, alias: str = "production") -> Steps[list[AliasMove]]:
        return self._all(AliasMove, path("models", model, "aliases", alias, "history"))

    def delete_alias(
        self, model: str, alias: str, *, force: bool = False, if_revision: str | None = None
    ) -> Steps[Removal | None]:
        return self._removal(path("models", model, "aliases", alias), force, if_revision)

    def delete_model(
        self, name: str, *, force: bool = False, if_revision: str | None = None
    ) -> Steps[None]:
        yield from self._removal(path("models", name), force, if_revision)

    def delete_version(
        self, model: str, version: int | str, *, force: bool = False, if_revision: str | None = None
    ) -> Steps[Removal | None]:
        """If it was serving, the answer says which version does now."""
        return self._removal(path("models", model, "versions", version), force, if_revision)

    def _removal(self, url: str, force: bool, if_revision: str | None) -> Steps[Removal | None]:
        query = {"force": force, "if_revision": if_revision}
        response = yield from self._send("DELETE", url, params=query)
        if (serving := response.headers.get("Bunrui-Version")) is None:
            return None
        warnings = json.loads(response.headers["Bunrui-Warnings"])
        return Removal(
            serving_version=None if serving == "none" else int(serving), warnings=warnings
        )

    def export(
        self,
        model: str,
        version: int | str | None = None,
        *,
        format: ExportFormat = "bundle",
        training_rows: bool = False,
        dtype: OnnxDtype | None = None,
    ) -> Steps[bytes]:
        """With `training_rows`, a bundle also has those that the model can predict without."""
        url = (yield from self._version_path(model, version)) + "/export"
        query = {"format": format, "training_rows": training_rows or None, "dtype": dtype}
        return (yield from self._send("GET", url, params=query)).content

    def plots(self, model: str, version: int | str | None = None) -> Steps[list[PlotKind]]:
        """The kinds that it has."""
        url = (yield from self._version_path(model, version)) + "/plots"
        return (yield from self._send("GET", url)).json()["items"]

    def plot(
        self,
        model: str,
        kind: str,
        version: int | str | None = None,
        *,
        format: Literal["svg", "png"] = "svg",
        theme: Literal["light", "dark"] = "light",
    ) -> Steps[bytes]:
        url = (yield from self._version_path(model, version)) + path("plots", kind)
        return (
            yield from self._send("GET", url, params={"format": format, "theme": theme})
        ).content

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
