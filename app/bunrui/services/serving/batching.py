"""Does together the small requests that are in the event loop at once.

One row costs nearly as much as sixteen, because the time goes into calling NumPy. No request waits
for others to come, only a turn of the loop, which lets in those that have just been read.
"""

import asyncio
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    def __init__(self, work: Callable[[list[Item]], list[Result]]) -> None:
        self.work = work
        self._waiting: dict[Hashable, list[tuple[Item, asyncio.Future[Result]]]] = {}

    def submit(self, key: Hashable, item: Item) -> asyncio.Future[Result]:
        """Items with the same key may go together."""
        loop = asyncio.get_running_loop()
        if key not in self._waiting:
            self._waiting[key] = []
            loop.call_soon(loop.call_soon, lambda: self._finish(self._waiting.pop(key)))
        self._waiting[key].append((item, future := loop.create_future()))
        return future

    def _finish(self, waiting: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        waiting = [entry for entry in waiting if not entry[1].cancelled()]
        try:
            results = self.work([item for item, _ in waiting]) if waiting else []
        except Exception as error:
            if len(waiting) == 1:
                return waiting[0][1].set_exception(error)
            for entry in waiting:  # only the request at fault may fail
                self._finish([entry])
        else:
            for (_, future), result in zip(waiting, results, strict=True):
                future.set_result(result)
        return None
