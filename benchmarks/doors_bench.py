"""What the features are tried on: one server, and tables and models that are made on first use."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import bunrui
from benchmarks.doors_inputs import mixed_table, peer_encoder

MAIN = "from bunrui.cli import main; main()"


class Beside(NamedTuple):
    """A peer or a limit: something to time, or seconds."""

    name: str
    action: Callable | float


class Ways(NamedTuple):
    """A feature at one size, through each door that it has."""

    python: Callable | None = None
    http: Callable | None = None
    client: Callable | None = None
    cli: Callable | None = None
    beside: dict = {}  # noqa: RUF012
    """By door. Without one, a door stands beside the one that it is built on."""


class Feature(NamedTuple):
    name: str
    ways: Callable
    """Of a number of rows."""
    rows: int | None = None
    """The smaller size, if it has sizes."""
    power: float = 1
    """Its work grows as this power of the rows."""
    repeats: bool = True


class Bench:
    def __init__(self, directory, server, client, meter):
        self.directory, self.server, self.client, self.meter = directory, server, client, meter
        for name in ("table", "file", "served", "local", "peer"):
            setattr(self, name, cache(getattr(self, name)))

    def table(self, rows, new=False):
        """`new` rows are those that no model trains on."""
        return mixed_table(rows, seed=2 * rows + new)

    def file(self, rows, new=False, suffix="csv"):
        path = self.directory / f"{rows}-{new}.{suffix}"
        getattr(self.table(rows, new), f"to_{suffix}")(path, index=False)
        return path

    def served(self, algorithm, rows):
        """The name of such a model."""
        fields = {"budget": 2} if algorithm == "auto" else {"validation": 2}
        self.server.train(name := f"{algorithm}-{rows}", algorithm, file=self.file(rows), **fields)
        return name

    def local(self, algorithm, rows):
        return bunrui.load(self.client.export(self.served(algorithm, rows), training_rows=True))

    def peer(self, estimator, rows):
        """Its labels are numbers, as XGBoost needs."""
        table = self.table(rows)
        codes = table["label"].factorize(sort=True)[0]
        return make_pipeline(peer_encoder(), clone(estimator)).fit(table, codes)

    def get(self, path, **query):
        return lambda: self.server.http.get(path, params=query).raise_for_status()

    def post(self, path, file=None, **fields):
        return lambda: self.server.post(path, file, **fields).raise_for_status()

    def command(self, *arguments):
        return partial(self.meter.python, MAIN, *arguments, "--url", self.server.url)
