"""Hands families of candidates to their methods, with the rows and matrices that they share."""

import math
import threading
import time
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from bunrui.data.encoder import Encoder
from bunrui.data.folds import Split
from bunrui.data.selection import LabelledData
from bunrui.errors import InputError
from bunrui.fitting.executor import Progress
from bunrui.fitting.search.candidates import Candidate
from bunrui.learners.task import Task
from bunrui.learners.trial_rows import SharedMatrices, TrialRows
from bunrui.learners.tuning import HeldOut, Trial
from bunrui.numerics.arrays import Array, Matrix
from bunrui.schemas.training import Encoding, Scale

How = tuple[Scale, Encoding]
_KEPT_CELLS = 60_000_000


class TrialOrder(NamedTuple):
    family: list[Candidate]
    splits: list[Split]
    seconds: float = math.inf
    """For each split."""


class EncodedRows(NamedTuple):
    encoder: Encoder
    task: Task
    seconds: float


class TrialRunner:
    """An encoding that sees no label is fitted once, on all the rows: it only steers the choice."""

    def __init__(
        self, data: LabelledData, seed: int, groups: Array | None, final_size: int | None
    ) -> None:
        """`groups` are as `HeldOut` has them."""
        self.data, self.seed, self.groups, self.final_size = data, seed, groups, final_size
        self._shared = SharedMatrices()
        self._in_use = threading.Lock()  # one family at a time, as each overwrites the Gram matrix
        self._encoded: dict[How, EncodedRows] = {}
        self._folds: dict[tuple[How, bytes], tuple[Matrix, Matrix]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds its own matrices."""
        return TrialRunner, (self.data, self.seed, self.groups, self.final_size)

    def encoded(self, how: How) -> EncodedRows:
        if how not in self._encoded:
            if sum(known.task.rows.size for known in self._encoded.values()) > _KEPT_CELLS:
                self._encoded.clear()
            data, started = self.data, time.perf_counter()
            encoder, rows = Encoder.fit(data.cells, data.schema, *how, data.targets)
            task = Task(
                rows,
                data.targets,
                data.classes,
                positions=data.positions,
                seed=self.seed,
                full_report=False,
                final_size=self.final_size,
                weights=data.weights,
            )
            self._encoded[how] = EncodedRows(encoder, task, time.perf_counter() - started)
        return self._encoded[how]

    def rows(self, how: How, progress: Progress, seconds: float = math.inf) -> TrialRows:
        """Work on them calls `progress` with 0, to be stopped. Each fold gets `seconds`."""
        encoder, task, _ = self.encoded(how)
        whole, saw_labels = (
            replace(task, progress=lambda _: progress(0.0)),
            encoder.statistics is not None,
        )
        fold = partial(self._fold, how, whole, saw_labels, seconds)
        return TrialRows(how, whole, saw_labels, fold, self._shared)

    def _fold(
        self, how: How, whole: Task, saw_labels: bool, seconds: float, split: tuple[Array, Array]
    ) -> tuple[Task, HeldOut]:
        (train, test), data = split, self.data
        task, held = whole.part(train), whole.rows[test]
        if saw_labels:
            if (key := (how, train.tobytes())) not in self._folds:
                own, rows = Encoder.fit(data.cells.take(train), data.schema, *how, task.targets)
                self._folds[key] = rows, own.encode(data.cells.take(test))
            task, held = replace(task, rows=self._folds[key][0]), self._folds[key][1]
        groups = None if self.groups is None else self.groups[test]
        return replace(task, deadline=time.monotonic() + seconds), HeldOut(
            held, data.targets[test], groups
        )

    def run(self, order: TrialOrder, progress: Progress) -> list[list[Trial]] | InputError:
        """[split][candidate]."""
        first, learners = order.family[0], [candidate.learner for candidate in order.family]
        with self._in_use:
            if sum(rows.size for rows, _ in self._folds.values()) > _KEPT_CELLS:
                self._folds.clear()
            try:
                rows = self.rows(first.encoding, progress, order.seconds)
                return first.learner.trials(learners, rows, order.splits)
            except InputError as error:  # such as a rate that diverges; other families may do
                return error
