"""A job's progress bar, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bunrui.schemas.jobs import JobInfo


@contextmanager
def progress_bar(shown: bool | None) -> Iterator[Callable[[JobInfo], None]]:
    """With None, it is shown on a terminal and in a notebook."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules if shown is None else shown):
        yield lambda _: None
        return

    def show(job: JobInfo) -> None:
        filled = round(30 * job.progress)
        line = f"[{'#' * filled:-<30}] {job.progress:4.0%} {job.stage or job.status:<12}"
        print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        print(file=sys.stderr)
