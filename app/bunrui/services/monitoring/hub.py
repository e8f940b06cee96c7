"""Keeps the totals of several workers in their parent, at the end of a socket of its own."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import AuthenticationError, current_process
from multiprocessing.connection import (
    Client,
    Connection,
    Listener,
    answer_challenge,
    deliver_challenge,
)

from bunrui.errors import UnavailableError
from bunrui.services.monitoring.totals import Figures, Report, Totals

REPORT_SECONDS = 0.5
_PATIENCE_SECONDS = 1.0
_ADDRESS = "_BUNRUI_METRICS_HUB"
_ABSTRACT = "@"  # stands for NUL, which no environment variable can hold


@contextmanager
def adding_up_workers() -> Iterator[None]:
    """The workers started inside report to this process. They alone inherit its key."""
    # Linux's abstract sockets have no file, so they need no disk and leave nothing behind.
    name = f"\0bunrui-{os.urandom(16).hex()}" if sys.platform == "linux" else None
    with Listener(name, "AF_UNIX", backlog=128) as listener:
        os.environ[_ADDRESS] = str(name or listener.address).replace("\0", _ABSTRACT)
        hub = _Hub(listener)
        threading.Thread(target=hub.accept, name="metrics", daemon=True).start()
        try:
            yield
        finally:
            hub.closed.set()
            del os.environ[_ADDRESS]


class _Hub:
    def __init__(self, listener: Listener) -> None:
        self.listener, self.totals, self.closed = listener, Totals(), threading.Event()
        self._owes_report: dict[Connection, bool] = {}
        self._heard, self._scraping = threading.Condition(), threading.Lock()

    def accept(self) -> None:
        while not self.closed.is_set():
            try:
                peer = self.listener.accept()
            except OSError:
                self.closed.wait(REPORT_SECONDS)
            else:
                threading.Thread(target=self._serve, args=(peer,), daemon=True).start()

    def _serve(self, peer: Connection) -> None:
        with peer, suppress(EOFError, OSError, AuthenticationError):
            # Not left to the listener, where a silent peer would keep all others waiting.
            deliver_challenge(peer, current_process().authkey)
            answer_challenge(peer, current_process().authkey)
            if peer.recv() == "scrape":
                peer.send(self._fresh_figures())
            else:
                self._listen_to(peer)

    def _listen_to(self, worker: Connection) -> None:
        try:
            while True:
                was_asked, report = worker.recv()
                self.totals.add(worker, report)
                with self._heard:
                    owes = self._owes_report.get(worker, False)
                    self._owes_report[worker] = owes and not was_asked
                    self._heard.notify_all()
        finally:
            self.totals.leave(worker)
            with self._heard:
                self._owes_report.pop(worker, None)
                self._heard.notify_all()

    def _fresh_figures(self) -> Figures:
        """A worker that is stuck delays one scrape, and then counts as it last reported."""
        with self._scraping, self._heard:
            asked = [worker for worker, owes in self._owes_report.items() if not owes]
            for worker in asked:
                self._owes_report[worker] = True
                with suppress(OSError):
                    worker.send(None)
            self._heard.wait_for(
                lambda: not any(map(self._owes_report.get, asked)), _PATIENCE_SECONDS
            )
            return self.totals.figures()


class Link:
    """A worker's end."""

    def __init__(self, address: str) -> None:
        self.address = "\0" + address[1:] if address.startswith(_ABSTRACT) else address

    @classmethod
    def to_parent(cls) -> "Link | None":
        return cls(os.environ[_ADDRESS]) if _ADDRESS in os.environ else None

    @contextmanager
    def reporting(self, report: Callable[[], Report]) -> Iterator[None]:
        """At intervals, whenever the hub asks, and last of all."""

        def repeat() -> None:
            with suppress(EOFError, OSError):  # the parent has ended, and we are about to
                while not stopping.is_set():
                    if was_asked := hub.poll(REPORT_SECONDS):
                        hub.recv()
                    hub.send((was_asked, report()))

        stopping, thread = threading.Event(), threading.Thread(target=repeat, daemon=True)
        with self._connected("report") as hub:
            hub.send((False, report()))
            thread.start()
            try:
                yield
            finally:
                stopping.set()
                thread.join()

    def figures(self) -> Figures:
        try:
            with self._connected("scrape") as hub:
                return hub.recv()
        except (EOFError, OSError) as error:
            raise UnavailableError("The workers' metrics cannot be added up just now.") from error

    def _connected(self, purpose: str) -> Connection:
        hub = Client(self.address, "AF_UNIX", current_process().authkey)
        hub.send(purpose)
        return hub
