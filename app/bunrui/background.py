"""A thread that does one thing at intervals."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from bunrui.errors import BunruiError

_log = logging.getLogger("bunrui")


class Repeating:
    """Runs while it is entered. A failure is logged once, however long it lasts."""

    def __init__(self, action: Callable[[], object], seconds: float, at_end: bool = False) -> None:
        self.action, self.seconds, self.at_end = action, seconds, at_end
        self._stopping, self._failure = threading.Event(), ""
        self._thread = threading.Thread(target=self._repeat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _repeat(self) -> None:
        while not self._stopping.wait(self.seconds):
            self._act()
        if self.at_end:
            self._act()

    def _act(self) -> None:
        earlier, self._failure = self._failure, ""
        try:
            self.action()
        except BunruiError as error:
            self._failure = error.detail
            if error.detail != earlier:
                _log.warning(error.detail)
        except Exception:
            _log.exception("A background task failed, and will run again")
