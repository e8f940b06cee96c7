import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For making an answer's many objects, which would set off walks of the caller's whole heap."""
    # If another thread has paused it, pausing too could come just after that one resumes it.
    if was_running := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
