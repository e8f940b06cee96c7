"""Files in S3. Credentials, the region and the endpoint come from the usual AWS_* variables."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any

from bunrui.errors import StorageError, UnavailableError, needs_extra, writing_in
from bunrui.registry.files import Draft, FileStore, MissingFileError

with needs_extra("s3", "BUNRUI_STORAGE_URL"):
    from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
    from obstore.store import S3Store

_log = logging.getLogger("bunrui")


@cache
def _store(url: str) -> S3Store:
    return S3Store.from_url(
        url,
        # Plain HTTP only happens if the endpoint was given as http://.
        client_options={
            "allow_http": True,
            "connect_timeout": "3s",
            "timeout": "600s",
            "read_timeout": "20s",
        },
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
    )


class Bucket(FileStore):
    def __init__(self, url: str) -> None:
        self.url = url
        self._last_failure = ""

    @contextmanager
    def _using(self, key: str | None = None) -> Iterator[S3Store]:
        try:
            yield _store(self.url)
        except (BaseError, OSError) as error:
            if key is not None and isinstance(error, FileNotFoundError):
                raise MissingFileError(key) from None
            if (kind := type(error).__name__) != self._last_failure:
                self._last_failure = kind
                _log.warning("S3: %s", str(error).partition("\n")[0])
            if isinstance(error, PermissionDeniedError | UnauthenticatedError):
                raise StorageError("The object store refused the server's credentials.") from error
            raise UnavailableError("The object store is not available; the log has why.") from error

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        def keep(key: str) -> None:
            file.seek(0)
            with self._using() as store:
                store.put(key, file)

        file: Any
        with writing_in("temporary directory"), tempfile.TemporaryFile() as file:
            yield Draft(file, keep)

    def content(self, key: str) -> bytes:
        with self._using(key) as store:
            return store.get(key).bytes().to_bytes()

    def exists(self, key: str) -> bool:
        try:
            with self._using(key) as store:
                store.head(key)
        except MissingFileError:
            return False
        return True

    def delete(self, key: str) -> None:
        with suppress(StorageError), self._using(key) as store:
            store.delete(key)

    def written_at(self) -> dict[str, float]:
        with self._using() as store:
            return {
                item["path"]: item["last_modified"].timestamp()
                for page in store.list()
                for item in page
            }

    def check(self) -> None:
        with self._using() as store:  # unlike a missing key, a missing bucket fails a listing
            store.list("nothing").collect()
