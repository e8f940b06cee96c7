"""Where a training's independent fits run."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from bunrui.numerics.compiling import seconds_compiling

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Output = TypeVar("Output")
Progress: TypeAlias = Callable[[float], None]
"""Takes the share done, and raises if the work is to stop."""


class Deadline:
    """On the monotonic clock of whichever machine it is sent to. Compiling puts it off."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._at = time.monotonic() - seconds_compiling() + seconds

    @property
    def at(self) -> float:
        return self._at + seconds_compiling()

    @property
    def left(self) -> float:
        return self.at - time.monotonic()

    def __reduce__(self) -> tuple[Any, ...]:
        return Deadline, (self.left,)


class OutOfTimeError(Exception):
    pass


class Executor:
    """This one runs them here, one after another, each on all the cores."""

    width = 1

    def is_able(self) -> bool:
        return True

    def map(
        self,
        work: Callable[[Shared, Item, Progress], Output],
        shared: Shared,
        items: Sequence[Item],
        begin: Callable[[], Progress],
    ) -> list[Output]:
        """`begin` is called as each item's turn comes. The rest must be able to be pickled."""
        return [work(shared, item, begin()) for item in items]

    def forget(self) -> None:
        """Frees what the last job shared."""
