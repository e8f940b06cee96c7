"""Files in S3. Credentials, the region and the endpoint come from the usual AWS_* variables."""

import asyncio
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any, BinaryIO, NamedTuple

from bunrui.errors import StorageError, UnavailableError, needs_extra, writing_in
from bunrui.registry.files import Draft, FileStore, MissingFileError

with needs_extra("s3", "BUNRUI_STORAGE_URL"):
    from obstore.exceptions import BaseError
    from obstore.store import S3Store

_log = logging.getLogger("bunrui")


class _Patience(NamedTuple):
    silence: float
    """Seconds from a request's first byte to its answer's, and between the bytes after that."""
    retrying: float
    """Seconds from the first try, after which there is no other."""
    retries: int = 20


_BRIEF = _Patience(silence=3, retrying=1, retries=1)
_USUAL = _Patience(silence=20, retrying=10)
_PART_BYTES, _MOST_PARTS, _PARTS_AT_ONCE = 5 * 2**20, 10_000, 4
_SLOWEST_BYTES_A_SECOND = 1000
_BETWEEN_PROBES = 2


@cache
def _store(url: str, patience: _Patience) -> S3Store:
    return S3Store.from_url(
        url,
        client_options={
            "allow_http": True,  # which only happens if the endpoint was given as http://
            "connect_timeout": "3s",
            "read_timeout": timedelta(seconds=patience.silence),
            "timeout": "365d",  # of a whole transfer; it cannot be turned off
        },
        retry_config={
            "max_retries": patience.retries,
            "retry_timeout": timedelta(seconds=patience.retrying),
            "backoff": {
                "init_backoff": timedelta(seconds=0.5),
                "max_backoff": timedelta(seconds=2),
                "base": 3,
            },
        },
    )


def _answer(error: Exception) -> str | None:
    """The status and the code, if the store answered. The rest can echo a session token."""
    status = re.search(r"status code: (\d{3})", str(error))
    code = re.search(r"<Code>([\w.]+)</Code>", str(error))
    return " ".join(found[1] for found in (status, code) if found) or None


def _silence(error: Exception) -> str:
    """Where the request went, and why it had no answer."""
    said, _, details = str(error).partition("\n")
    causes = re.findall(r'(?:message|error): "([^"]+)"|(TimedOut)', details)
    where = re.sub(r" in [\d.]+\w+(, after .*?)? +- ", ": ", re.sub(r"//[^/\s]*@", "//", said))
    return ": ".join([where, *map("".join, causes[-1:])])


class Bucket(FileStore):
    def __init__(self, url: str) -> None:
        self.url = url
        self._last_failure, self._is_away = "", False

    @contextmanager
    def _using(
        self, key: str | None = None, patience: _Patience | None = None
    ) -> Iterator[S3Store]:
        if self._is_away and patience is not _BRIEF:
            self.check()  # so that callers do not each wait out the retries
        try:
            yield _store(self.url, patience or _USUAL)
        except (BaseError, OSError) as error:
            answer = _answer(error)
            is_missing = isinstance(error, FileNotFoundError) and answer != "404 NoSuchBucket"
            if key is not None and is_missing:
                raise MissingFileError(key) from None
            raise self._failure(error, answer) from None
        self._last_failure, self._is_away = "", False

    def _failure(self, error: Exception, answer: str | None) -> StorageError:
        self._is_away = answer is None
        if (kind := answer or type(error).__name__) != self._last_failure:
            self._last_failure = kind
            _log.warning("S3: %s: %s", self.url, answer or _silence(error))
        if kind.startswith(("401", "403")):
            return StorageError("The object store refused the server's credentials.")
        return UnavailableError("The object store is not available; the log has why.")

    def _upload(self, key: str, file: BinaryIO) -> None:
        """The client cannot tell a slow upload from a silent store, so a probe does that."""
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        part = max(_PART_BYTES, size // _MOST_PARTS + 1)
        silence = 2 * _USUAL.silence
        while silence < _USUAL.silence + min(size, part * _PARTS_AT_ONCE) / _SLOWEST_BYTES_A_SECOND:
            silence *= 8  # in steps, as each value takes a client of its own

        async def put(store: S3Store) -> None:
            await store.put_async(key, file, chunk_size=part, max_concurrency=_PARTS_AT_ONCE)

        async def race(store: S3Store) -> None:
            tasks = map(asyncio.create_task, (put(store), self._raise_when_silent(key)))
            done, _ = await asyncio.wait([*tasks], return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()

        # A part may be refused long after its first byte. Its signature lasts five minutes.
        with self._using(patience=_Patience(silence, retrying=280, retries=12)) as store:
            asyncio.run(race(store))

    async def _raise_when_silent(self, key: str) -> None:
        while True:
            await asyncio.sleep(_BETWEEN_PROBES)
            try:
                await _store(self.url, _USUAL).head_async(key)
            except (BaseError, OSError) as error:
                if _answer(error) is None:
                    raise

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        file: Any
        with writing_in("temporary directory"), tempfile.TemporaryFile() as file:
            yield Draft(file, lambda key: self._upload(key, file))

    def content(self, key: str) -> bytes:
        with self._using(key) as store:
            return store.get(key).bytes().to_bytes()

    def exists(self, key: str) -> bool:
        try:
            with self._using(key) as store:
                store.get(key)  # its body is left unread; an answer to HEAD has no error code
        except MissingFileError:
            return False
        return True

    def delete(self, key: str) -> None:
        with suppress(StorageError), self._using(key, _BRIEF) as store:
            store.delete(key)

    def written_at(self) -> dict[str, float]:
        with self._using() as store:
            return {
                item["path"]: item["last_modified"].timestamp()
                for page in store.list()
                for item in page
            }

    def check(self) -> None:
        with self._using(patience=_BRIEF) as store:
            store.list("nothing").collect()
