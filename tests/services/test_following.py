import asyncio
from contextlib import ExitStack
from types import SimpleNamespace

from bunrui.registry.signals import Signals
from bunrui.services.training.following import Following


def test_one_reading_serves_all_who_wait_and_wakes_only_those_concerned(tmp_path):
    jobs, readings = {at: SimpleNamespace(id=at, status="queued") for at in range(50)}, []

    def read(wanted):
        readings.append(wanted)
        return jobs

    async def follow():
        following = Following(read, signal := Signals(tmp_path / "signals").jobs)
        with ExitStack() as stack:
            followers = [stack.enter_context(following.of(job)) for job in jobs.values()]
            jobs[7] = SimpleNamespace(id=7, status="running")
            signal.bump()
            await followers[7].pause(60)
            assert followers[7].job.status == "running"
            assert not any(follower.changed.is_set() for follower in followers)

    asyncio.run(follow())
    assert readings
    assert all(wanted == jobs.keys() for wanted in readings)
