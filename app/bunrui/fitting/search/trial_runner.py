"""Hands families of candidates to their methods, with the matrices that they share."""

import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from bunrui.data.encoder import Encoder
from bunrui.data.folds import Split
from bunrui.data.selection import LabelledData
from bunrui.errors import InputError
from bunrui.fitting.executor import Progress
from bunrui.fitting.search.candidates import Candidate
from bunrui.learners.shared_matrices import SharedMatrices
from bunrui.learners.task import Task
from bunrui.learners.tuning import Trial
from bunrui.schemas.training import Scale


class FamilyTrials(NamedTuple):
    trials: list[list[Trial]]
    """[split][candidate]."""
    seconds: float


class TrialRunner:
    """Scaling is fitted once, on all of the rows: it sees no label, and only steers the choice."""

    def __init__(
        self, data: LabelledData, seed: int, check_time: Callable[[], None] = lambda: None
    ) -> None:
        self.data, self.seed, self.check_time = data, seed, check_time
        self.shared, self._in_use = SharedMatrices(), threading.Lock()
        self._tasks: dict[Scale, Task] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds its own matrices."""
        return TrialRunner, (self.data, self.seed)

    def task(self, scale: Scale) -> Task:
        if scale not in self._tasks:
            data = self.data
            self._tasks[scale] = Task(
                Encoder.fit(data.cells, data.schema, scale).encode(data.cells),
                data.targets,
                data.classes,
                lambda _: self.check_time(),
                positions=data.positions,
                seed=self.seed,
                full_report=False,
            )
        return self._tasks[scale]

    def run(
        self, order: tuple[list[Candidate], list[Split]], progress: Progress
    ) -> FamilyTrials | InputError:
        (family, splits), first = order, order[0][0]
        with self._in_use:
            started, own = time.perf_counter(), self.check_time
            self.check_time = lambda: progress(0.0)
            try:
                learners = [candidate.learner for candidate in family]
                trials = first.learner.trials(learners, self.task(first.scale), splits, self.shared)
            except InputError as error:  # such as a rate that diverges; other families may do
                return error
            finally:
                self.check_time = own
            return FamilyTrials(trials, time.perf_counter() - started)
