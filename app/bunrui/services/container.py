"""The parts of one running service, as `bootstrap` wires them."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass

from bunrui.background import Repeating
from bunrui.errors import count
from bunrui.jobs.dispatcher import Dispatcher
from bunrui.registry import orphans
from bunrui.registry.models import Registry
from bunrui.registry.retention import Retention
from bunrui.registry.storage import Storage
from bunrui.services.access import Access
from bunrui.services.datasets.storing import Datasets
from bunrui.services.monitoring import Monitor
from bunrui.services.readiness import LOOK_SECONDS, Readiness
from bunrui.services.releases.aliases import Releases
from bunrui.services.releases.outcomes import EXPIRY_SECONDS, Outcomes
from bunrui.services.releases.performance import Performances
from bunrui.services.serving import agreement, keeping, traffic, watch
from bunrui.services.serving.cache import ModelCache
from bunrui.services.serving.inspection import INSPECT_SECONDS
from bunrui.services.serving.pictures import Pictures
from bunrui.services.serving.prediction import Predictions
from bunrui.services.training.submission import Trainer

IDLE_CHECK_SECONDS = 30
_log = logging.getLogger("bunrui")


@dataclass(frozen=True)
class Services:
    storage: Storage
    access: Access
    registry: Registry
    models: ModelCache
    releases: Releases
    dispatcher: Dispatcher
    trainer: Trainer
    predictions: Predictions
    datasets: Datasets
    pictures: Pictures
    monitor: Monitor
    readiness: Readiness
    outcomes: Outcomes
    performances: Performances
    retention: Retention

    @contextmanager
    def answering(self) -> Iterator[None]:
        """All that a side process needs. It hands its counts to its worker."""
        with (
            closing(self.storage.database),
            Repeating(self.models.watch.poll, watch.POLL_SECONDS),
            # It ends after the agreements, whose last flush hands it the rivals' answers.
            Repeating(self.predictions.keeper.flush, keeping.FLUSH_SECONDS, at_end=True),
            Repeating(self.predictions.agreements.flush, agreement.FLUSH_SECONDS, at_end=True),
        ):
            yield

    @contextmanager
    def running(self, trains: bool = True) -> Iterator[None]:
        self.readiness.look_at_disk()
        with ExitStack() as stack:
            for part in (
                self.answering(),
                closing(self.pictures),
                Repeating(self.pictures.end_idle, IDLE_CHECK_SECONDS),
                self.monitor.running(),
                Repeating(self.readiness.look_at_disk, LOOK_SECONDS),
                Repeating(self.readiness.inspector.inspect, INSPECT_SECONDS),
                Repeating(lambda: self.monitor.cache_holds(*self.models.tidy()), 0.5),
                Repeating(self.predictions.traffic.flush, traffic.FLUSH_SECONDS, at_end=True),
                Repeating(self._sweep, orphans.GRACE_SECONDS),
                Repeating(self._expire, EXPIRY_SECONDS),
                self.dispatcher if trains else nullcontext(),
            ):
                stack.enter_context(part)
            yield

    def _sweep(self) -> None:
        if self.dispatcher.is_leading and (swept := orphans.sweep(self.storage)):
            _log.info("Deleted %s", count(len(swept), "orphaned file"))

    def _expire(self) -> None:
        if self.dispatcher.is_leading:
            self.outcomes.expire()
            self.retention.prune(EXPIRY_SECONDS)
