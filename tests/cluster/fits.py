"""Work for Dask's workers, which import it by name."""

import os
import time

from distributed import get_worker


def pause(dask_worker):
    """From now on, Dask's own monitor finds the worker short of memory."""
    dask_worker.memory_manager.memory_pause_fraction = 1e-9


def process_id(_, seconds_paused, progress):
    if seconds_paused:
        pause(get_worker())
        time.sleep(seconds_paused)
    return os.getpid()
