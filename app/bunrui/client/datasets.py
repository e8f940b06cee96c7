"""The calls for stored data sets."""

from collections.abc import Iterable
from typing import Any

from bunrui.client.exchange import Steps
from bunrui.client.payloads import Data, appending_body, json_or_file, needs_parquet, training_body
from bunrui.client.requests import Requests, path
from bunrui.schemas.datasets import DatasetInfo, DatasetSummary


class DatasetOperations(Requests):
    def create_dataset(
        self, /, data: Data, labels: Iterable[Any] | None = None, **fields: Any
    ) -> Steps[DatasetInfo]:
        request = training_body(data, True, labels=labels, **fields)
        return self._ask(DatasetInfo, "POST", "/datasets", **request)

    def preview_dataset(
        self, /, data: Data, labels: Iterable[Any] | None = None, **fields: Any
    ) -> Steps[DatasetSummary]:
        """See how a table is read, and store nothing."""
        request = training_body(data, True, labels=labels, **fields)
        return self._ask(DatasetSummary, "POST", "/datasets/preview", repeatable=True, **request)

    def append_rows(
        self, /, dataset_id: str, data: Data, labels: Iterable[Any] | None = None, **fields: Any
    ) -> Steps[DatasetInfo]:
        """If any row does not fit, none is added."""
        # A data set that began as JSON has typed cells, which a file's would not match.
        if (
            needs_parquet(data)
            and "format" in (now := (yield from self.dataset(dataset_id))).reading
        ):
            request = appending_body(data, labels, now.target, **fields)
        else:
            request = json_or_file(data, labels=labels, **fields)
        url = path("datasets", dataset_id, "rows")
        return (yield from self._ask(DatasetInfo, "POST", url, **request))

    def datasets(self) -> Steps[list[DatasetInfo]]:
        return self._all(DatasetInfo, "/datasets")

    def dataset(self, dataset_id: str) -> Steps[DatasetInfo]:
        return self._ask(DatasetInfo, "GET", path("datasets", dataset_id))

    def delete_dataset(self, dataset_id: str) -> Steps[None]:
        yield from self._send("DELETE", path("datasets", dataset_id))
