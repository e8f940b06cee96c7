"""Timing, memory and the tables that report them."""

import compileall
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


class Sample(list):
    """Repeated measurements of one quantity."""

    @property
    def median(self):
        return statistics.median(self)

    def __str__(self):
        spread = (max(self) - min(self)) / 2 / (self.median or 1)
        return figure(self.median) + (f" ±{spread:.0%}" if len(self) > 1 else "")


def figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def timed(action, most=5, seconds=15):
    """The times of up to `most` runs within about `seconds`, and the last result."""
    times = Sample()
    while len(times) < most and sum(times) < seconds:
        started = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - started)
    return times, result


def peak_megabytes(status=Path("/proc/self/status")):
    """Linux's high-water mark, which unlike getrusage's starts afresh in a new process."""
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024


def _with_peak(action, arguments):
    return action(*arguments), peak_megabytes()


def in_new_process(action, *arguments):
    """The action's result, and the peak megabytes of the process that ran it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, action, arguments).result()


def as_if_installed():
    """pip writes the peers' bytecode, and a checkout may have none."""
    compileall.compile_dir(Path(__file__).parents[1] / "app", quiet=1)


def chosen(parts, *groups):
    """Of each group of names, those among `parts`, or all if there is none."""
    known = [name for group in groups for name in group]
    if unknown := set(parts) - set(known):
        raise SystemExit(f"There is no part {min(unknown)}; choose from {', '.join(known)}.")
    return [[name for name in group if name in parts] or list(group) for group in groups]


class Table:
    """Prints Markdown as the rows arrive, and remembers the targets missed."""

    def __init__(self, title, *columns):
        self.title, self.misses = title, []
        print(f"\n### {title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells):
        texts = (figure(cell) if isinstance(cell, float) else str(cell) for cell in cells)
        print("|", " | ".join(texts), "|", flush=True)

    def expect(self, met, target):
        if not met:
            self.misses.append(f"{self.title}: {target}")
