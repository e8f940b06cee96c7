"""Where a training's independent fits run."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Output = TypeVar("Output")
Progress: TypeAlias = Callable[[float], None]
"""Takes the share done, and raises if the work is to stop."""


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
