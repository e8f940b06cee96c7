"""Each feature through each door, at two sizes, beside a peer or a limit.

`scripts/bench doors:plots,export,http` picks parts and doors; `cpu` counts processor time.
"""

import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

from benchmarks import doors_training as training, doors_using as using
from benchmarks.doors_bench import Bench
from benchmarks.doors_meter import Cost, Meter
from benchmarks.measure import Table, as_if_installed, chosen, figure
from bunrui.client import Client
from tests.server import Server

PARTS = {
    part.__name__: part
    for part in (
        *(using.start, using.read, training.train, training.auto, using.predict),
        *(using.include, using.evaluate, using.plots, using.export),
    )
}
DOORS = {"python": "Python", "http": "HTTP", "client": "client", "cli": "CLI"}
_BUILT_ON = {"http": "python", "client": "http", "cli": "client"}
_NOISE, _SLACK = Cost(seconds=0.01, megabytes=10), 2
_NOTICED_SECONDS, _MOST_GAPS = 0.03, 25


class Trial(NamedTuple):
    cost: Cost
    beside: str = ""
    their_seconds: float | None = None


class Gap(NamedTuple):
    ratio: float
    lost_ms: float
    feature: str
    door: str
    beside: str


def trials_of(feature, rows, doors, meter, bare_start):
    ways, trials = feature.ways(rows), {}
    is_small = rows and rows == feature.rows and feature.power

    def cost(action, door):
        if is_small and (door == "python" or (door == "http" and feature.repeats)):
            action()  # pays for imports and loading
        return meter.cost(action, feature.repeats and door != "cli")

    for door in (door for door in doors if getattr(ways, door)):
        ours, inner = cost(getattr(ways, door), door), _BUILT_ON.get(door)
        if door in ways.beside:
            name, action = ways.beside[door]
            trials[door] = Trial(
                ours, name, cost(action, door).seconds if callable(action) else action
            )
        elif inner in trials:
            name, start = (" and an interpreter's start", bare_start) if door == "cli" else ("", 0)
            trials[door] = Trial(ours, DOORS[inner] + name, trials[inner].cost.seconds + start)
        else:
            trials[door] = Trial(ours)
    return trials


def outgrowing(small, large, power):
    """Which of time and memory grew faster than the work."""
    allowed = 10**power, 10 ** max(power, 1)  # a budget holds the time still, but not the rows
    each = zip(("time", "memory"), small, large, _NOISE, allowed, strict=True)
    return [name for name, was, now, noise, most in each if now > _SLACK * most * max(was, noise)]


def _both(values):
    return " → ".join("" if value is None else figure(value) for value in values).strip(" →")


def part_table(part, bench, doors, gaps):
    columns = "Feature", "Door", "Rows", "Time (ms)", "Added (MB)", "Beside", "Its time (ms)", "×"
    table = Table(f"Doors: {part}", *columns)
    bare_start = bench.meter.cost(lambda: bench.meter.python("pass")).seconds
    for feature in PARTS[part](bench):
        sizes = [feature.rows, 10 * feature.rows] if feature.rows else [None]
        by_size = [trials_of(feature, rows, doors, bench.meter, bare_start) for rows in sizes]
        # A server reuses what earlier work freed, so any one door may seem to need nothing.
        held = max(
            (trial.cost.megabytes for at, trial in by_size[0].items() if at != "cli"), default=0
        )
        for door in by_size[0]:
            trials = [of[door] for of in by_size]
            ours, beside, theirs = trials[-1]
            table.row(
                feature.name,
                DOORS[door],
                _both(sizes),
                _both(1000 * trial.cost.seconds for trial in trials),
                _both(round(trial.cost.megabytes) for trial in trials),
                beside,
                _both(trial.their_seconds and 1000 * trial.their_seconds for trial in trials),
                ours.seconds / theirs if theirs else "",
            )
            small = Cost(trials[0].cost.seconds, max(trials[0].cost.megabytes, held))
            for what in outgrowing(small, ours, feature.power):
                table.expect(False, f"{feature.name}, {DOORS[door]}: {what} that grows as its work")
            if theirs and (lost := ours.seconds - theirs) > _NOTICED_SECONDS:
                gaps.append(
                    Gap(ours.seconds / theirs, 1000 * lost, feature.name, DOORS[door], beside)
                )
    return table


def run(*wanted):
    (parts, doors, _), gaps = chosen(wanted, PARTS, DOORS, ["cpu"]), []
    as_if_installed()
    with (
        tempfile.TemporaryDirectory() as directory,
        Server(Path(directory, "models")) as server,
        Client(server.url, trust_env=False) as client,
        warnings.catch_warnings(action="ignore"),
    ):
        bench = Bench(Path(directory), server, client, Meter(Path(directory), "cpu" in wanted))
        bench.served("logistic", 200)  # so that the training process has started
        for part in parts:
            yield part_table(part, bench, doors, gaps)
    table = Table(
        "The worst gaps, at the larger size", "×", "Lost (ms)", "Feature", "Door", "Beside"
    )
    for gap in sorted(gaps, reverse=True)[:_MOST_GAPS]:
        table.row(*gap)
    yield table
