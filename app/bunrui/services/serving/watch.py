"""What is served and who may call, kept in step with the registry without a query a request."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import select

from bunrui.errors import StorageError, UnavailableError
from bunrui.registry.keys import Caller, callers
from bunrui.registry.lookups import routes_of
from bunrui.registry.routes import ModelRoutes
from bunrui.registry.storage import Storage
from bunrui.registry.tables import revision

POLL_SECONDS = 0.4


class Snapshot(NamedTuple):
    revision: int
    routes: dict[str, ModelRoutes]
    callers: dict[str, Caller | None]


class Watch:
    def __init__(self, storage: Storage) -> None:
        self.storage, self._signal = storage, storage.signals.models
        self._refreshing = threading.Lock()
        self._seen, self._thread = self._signal.read(), ThreadPoolExecutor(1, "watch")
        self.snapshot = self._read()
        self._signal.announce = self._announce

    def _announce(self) -> None:
        """Reads this process's change before raising the signal, so no request here waits for it.

        Its caller has not been answered yet, so until then the old snapshot is as good.
        """
        with self._refreshing:
            known: bytes | None = self._signal.read()
            try:
                self.snapshot = self._read()
            except StorageError:
                known = None
            finally:
                before, after = self._signal.swap()
            if before == known:  # or another process has a change of its own
                self._seen = after

    @property
    def is_current(self) -> bool:
        return self._seen == self._signal.read()

    def current(self) -> Snapshot:
        """While the database is away, the last snapshot stands."""
        if not self.is_current:
            with self._refreshing:
                signal = self._signal.read()  # first, so that a later change is not missed
                if signal != self._seen:
                    with suppress(UnavailableError):
                        self.snapshot = self._read()
                    self._seen = signal
        return self.snapshot

    async def caught_up(self) -> None:
        """On a thread of its own, as every request waits for this."""
        await asyncio.wrap_future(self._thread.submit(self.current))

    def poll(self) -> None:
        """Catches other hosts, and a writer that died between its commit and its signal."""
        if self.storage.revision() != self.snapshot.revision:
            with self._refreshing:
                self.snapshot = self._read()

    def hurry(self) -> None:
        """Does not wait for the next poll to hear of a change that has not been signalled."""
        if not self.storage.database.is_away:
            self.poll()

    def _read(self) -> Snapshot:
        with self.storage.database.read() as connection:
            number = connection.execute(select(revision.c.number)).scalar_one()
            return Snapshot(number, routes_of(connection), callers(connection))
