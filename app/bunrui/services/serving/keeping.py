"""Holds the answers that came with ids, until a thread writes them in a batch."""

import logging
import threading
import time

import numpy as np

from bunrui.assessment.decision import Decision
from bunrui.errors import StorageError, count
from bunrui.numerics.arrays import Array
from bunrui.registry.answers import Answered, AnswerStore
from bunrui.registry.signals import Pulse
from bunrui.services.monitoring import Monitor
from bunrui.services.serving.judging import VersionJudge

FLUSH_SECONDS = 0.25
_LATEST_WRITE_SECONDS = 1.5
# In numbers held, of which an id is worth a dozen: about 200 MB, and a fraction of a second's work.
_MOST_WAITING, _QUICKLY_WRITTEN, _AN_ID = 25_000_000, 200_000, 12
NOT_KEPT = "These answers were not kept, because too many are waiting for the registry."
_log = logging.getLogger("bunrui")

Key = tuple[str, int, int]
"""A model, its version, and the version's rival in a trial or 0."""


class _Batch:
    """In parallel lists, as thousands of waiting tuples would set off garbage collections."""

    def __init__(self, pending: Decision | None) -> None:
        self.pending, self.weight = pending, 0
        self.ids: list[str] = []
        self.at_us: list[int] = []
        self.labels: list[Array] = []
        self.shares: list[Array] = []

    def joined(self) -> Answered:
        labels, shares = np.concatenate(self.labels), np.concatenate(self.shares)
        if self.pending is not None:
            shares = self.pending.decide(labels, shares)[1]
        return Answered(self.ids, self.at_us, labels, shares)


class Keeper:
    def __init__(self, store: AnswerStore[VersionJudge], monitor: Monitor, pulse: Pulse) -> None:
        """`pulse` beats while any process on this host has answers to write."""
        self.store, self.monitor, self.pulse = store, monitor, pulse
        self._batches: dict[tuple[Key, bool], _Batch] = {}
        self._unwritten: list[tuple[Key, _Batch]] = []
        self._waiting, self._lost, self._failing = 0, 0, False
        self._noting, self._flushing = threading.Lock(), threading.Lock()

    def note(
        self,
        key: Key,
        ids: list[str],
        at_us: int,
        labels: Array,
        shares: Array,
        pending: Decision | None = None,
    ) -> bool:
        """False if too many wait already, because the registry is away.

        With a `pending` decision, `shares` is its evidence. Calibrating one row costs as much as
        scoring it, and a whole batch little more.
        """
        self.pulse.beat()
        with self._noting:
            if self._waiting < _MOST_WAITING:
                kind, weight = (key, pending is None), shares.size + _AN_ID * len(ids)
                batch = self._batches.get(kind) or self._batches.setdefault(kind, _Batch(pending))
                batch.ids += ids
                batch.at_us += [at_us] * len(ids)
                batch.labels.append(labels)
                batch.shares.append(shares)
                batch.weight += weight
                self._waiting += weight
                return True
        self.lose(key[0], len(ids))
        return False

    def lose(self, name: str, answers: int) -> None:
        self._lost += answers
        self.monitor.lost_answers(name, answers)

    def catch_up(self, rows: int) -> None:
        """A large request waits here, so that no more than a second's work is ever unwritten."""
        deadline = time.monotonic() + rows / 10_000
        while (
            self._waiting > _QUICKLY_WRITTEN and not self._failing and time.monotonic() < deadline
        ):
            time.sleep(0.02)

    def others_have_written_by(self) -> float:
        """When, on the monotonic clock, the answers given so far by any worker will be stored."""
        since = 0 if self.store.database.is_shared else self.pulse.age()
        return time.monotonic() + _LATEST_WRITE_SECONDS - since

    def flush(self) -> None:
        """What the registry cannot take now stays for the next time."""
        with self._flushing:
            self._write()  # first, so that an outage leaves one batch and not thousands
            with self._noting:
                batches, self._batches = self._batches, {}
            self._unwritten = [(key, batch) for (key, _), batch in batches.items()]
            self._write()
            if lost := self._lost:
                self._lost -= lost
                _log.warning("Could not keep %s, as too many were waiting", count(lost, "answer"))

    def _write(self) -> None:
        while self._unwritten:
            key, batch = self._unwritten[-1]
            try:
                self.store.keep(*key, batch.joined())
            except StorageError:
                self._failing = True
                raise
            except Exception:
                _log.exception("A batch of answers could not be kept")
                self.monitor.lost_answers(key[0], len(batch.ids))
            self._unwritten.pop()
            with self._noting:
                self._waiting -= batch.weight
            self._failing = False
