"""Tells those who wait for jobs of each change. One task reads the jobs for them all."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from bunrui.errors import StorageError
from bunrui.registry.signals import Signal
from bunrui.schemas.jobs import JobInfo

_SHORTEST_GLANCE, _POLL = 0.004, 0.2


class Follower:
    def __init__(self, job: JobInfo) -> None:
        self.job, self.changed = job, asyncio.Event()

    async def pause(self, seconds: float) -> None:
        """Ends early if the job changes."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.changed.wait()
        self.changed.clear()


class Following:
    def __init__(self, read: Callable[[set[str]], dict[str, JobInfo]], signal: Signal) -> None:
        self._read, self._signal = read, signal
        self._followers: set[Follower] = set()
        self._task: asyncio.Task[None] | None = None
        self._joined_at = 0.0

    @contextmanager
    def of(self, job: JobInfo) -> Iterator[Follower]:
        self._followers.add(follower := Follower(job))
        self._joined_at = time.monotonic()
        if self._task is not None:
            self._task.cancel()  # it may be in a long sleep
        self._task = asyncio.create_task(self._watch())
        try:
            yield follower
        finally:
            self._followers.remove(follower)

    async def _watch(self) -> None:
        while self._followers:
            seen, followers = self._signal.read(), list(self._followers)
            with suppress(StorageError):
                jobs = await asyncio.to_thread(self._read, {one.job.id for one in followers})
                for follower in followers:
                    if (job := jobs.get(follower.job.id, follower.job)) != follower.job:
                        follower.job = job
                        follower.changed.set()
            until = time.monotonic() + _POLL  # for other hosts, which cannot raise the signal
            while self._followers and (now := time.monotonic()) < until:
                # Nobody who has waited a while notices a twentieth more.
                await asyncio.sleep(min(max((now - self._joined_at) / 20, _SHORTEST_GLANCE), _POLL))
                if self._signal.read() != seen:
                    break
