import threading

import pytest

from bunrui.numerics.threads import spread, thread_count, use_threads


@pytest.fixture(autouse=True)
def three_threads():
    use_threads(3)
    yield
    use_threads(1)


def test_work_runs_side_by_side_and_comes_back_in_order():
    together = threading.Barrier(3, timeout=30)

    def work(item):
        together.wait()
        return item, thread_count()

    assert spread(work, range(6)) == [(item, 1) for item in range(6)]
    assert thread_count() == 3


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        spread(lambda item: 1 / (item - 40), range(100))
