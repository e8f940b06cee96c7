"""What is wrong with this server, for its probes, its metrics and its log."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from bunrui.errors import BunruiError, StorageError, count, quote
from bunrui.jobs.dispatcher import Dispatcher
from bunrui.services.monitoring.totals import Condition, Figures, Trouble
from bunrui.services.serving.inspection import Inspector

LOOK_SECONDS = 0.5
_DISK_FULL = Trouble(
    "The data directory's disk is full. Predictions and deletions work, and other writes do not.",
    "The data directory's disk has room again.",
)


class Readiness:
    def __init__(self, dispatcher: Dispatcher, inspector: Inspector) -> None:
        self.dispatcher, self.inspector = dispatcher, inspector
        self.watch = inspector.models.watch
        self.storage = self.watch.storage
        self._disk: Figures = {}
        self._threads = ThreadPoolExecutor(4, "readiness")  # which no other request can fill

    async def why_not_ready(self, only_predict: bool) -> str | None:
        """It names no model, as it is told to callers without a key."""
        if self.dispatcher.is_draining:
            return "The server is stopping."
        if only_predict:
            return None
        fault = await asyncio.wrap_future(self._threads.submit(self._storage_fault))
        reasons = fault, self._damage(), self.dispatcher.why_unable()
        return " ".join(filter(None, reasons)) or None

    def _storage_fault(self) -> str | None:
        try:
            self.storage.revision()
            self.storage.files.inputs.check()
            self.storage.files.artifacts.check()
            disk = self.storage.disk
            return _DISK_FULL.begun if disk and disk.is_full() else None
        except BunruiError as error:
            return error.detail

    def _damage(self) -> str | None:
        if damaged := sum(damage.is_in_use for damage in self.inspector.damage()):
            return (
                f"The artifact of {count(damaged, 'version')} in use is damaged or missing; "
                "the log and /metrics say which."
            )
        return None

    def look_at_disk(self) -> None:
        if (disk := self.storage.disk) is not None:
            with suppress(StorageError):  # which `is_full` then tells
                disk.keep_reserve()
            self._disk = {("disk_full",): disk.is_full(), ("disk_free_bytes",): disk.free_bytes()}

    def condition(self) -> Condition:
        damaged = self.inspector.damage()
        troubles = {_DISK_FULL} if self._disk.get(("disk_full",)) else set()
        states = self._disk | {
            ("trainer_up",): self.dispatcher.why_unable() is None,
            ("damaged_versions",): len(damaged),
        }
        for name, number, detail, _ in damaged:
            states["version_damaged", name, str(number)] = 1
            which = f"Version {number} of model {quote(name)}"
            troubles.add(Trouble(f"{which}: {detail}", f"{which} was mended or deleted."))
        return Condition(states, frozenset(troubles), frozenset(self.watch.snapshot.routes))
