"""A process at the end of a pipe, which dies with its parent and can be killed at any time."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from bunrui.errors import BunruiError

# Forking ourselves would copy held locks. Other systems' libraries survive no fork at all.
_FROM_TEMPLATE = "forkserver" if sys.platform == "linux" else "spawn"


def preload(*modules: str) -> None:
    multiprocessing.set_forkserver_preload(list(modules))


class ChildDiedError(BunruiError):
    code = "worker_died"


class Child:
    def __init__(
        self,
        purpose: str,
        serve: Callable[[Connection], None],
        niceness: int,
        preloaded: bool = False,
    ) -> None:
        """A `preloaded` child is forked from a process that holds only what `preload` named."""
        self.purpose, (self.pipe, far_end) = purpose, multiprocessing.Pipe()

        def started(method: str) -> BaseProcess:
            context: Any = multiprocessing.get_context(method)
            process = context.Process(target=_main, args=(serve, far_end, niceness), daemon=True)
            process.start()
            return process

        with far_end:
            try:
                self.process = started(_FROM_TEMPLATE if preloaded else "spawn")
            except OSError:  # the template's socket needs room, and a short path, in TMPDIR
                self.process = started("spawn")

    def send(self, message: object) -> None:
        try:
            self.pipe.send(message)
        except OSError:
            raise self._died() from None

    def receive(self, timeout: float) -> Any:
        """None if nothing came in time."""
        try:
            return self.pipe.recv() if self.pipe.poll(timeout) else None
        except (EOFError, OSError):
            raise self._died() from None

    def memory(self) -> int:
        try:
            return psutil.Process(self.process.pid).memory_info().rss
        except psutil.Error:
            return 0

    def kill(self) -> None:
        self.process.kill()
        self.process.join()

    def _died(self) -> ChildDiedError:
        self.process.join(1)
        code = self.process.exitcode or 0
        how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
        hint = ", perhaps for lack of memory" if code == -9 else ""
        return ChildDiedError(f"The {self.purpose} process {how}{hint}.")


def exit_with_parent() -> None:
    """End this child process when its parent ends, even by SIGKILL."""
    parent = multiprocessing.parent_process()

    def watch() -> None:
        assert parent is not None
        parent.join()
        os._exit(1)

    if parent is not None:
        threading.Thread(target=watch, daemon=True).start()


def _main(serve: Callable[[Connection], None], pipe: Connection, niceness: int) -> None:
    # A terminal or a service manager signals the whole group; the parent decides when we stop.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    exit_with_parent()
    if hasattr(os, "nice"):
        os.nice(niceness)  # predictions come first; threads inherit this only if they start later
    with suppress(EOFError, ConnectionError):
        serve(pipe)
