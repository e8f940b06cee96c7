"""What passes between a search and a method, which alone knows how it is best tuned."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bunrui.numerics.arrays import Array, Matrix
from bunrui.numerics.network import row_losses
from bunrui.schemas.rows import InputKind
from bunrui.schemas.training import Scale

if TYPE_CHECKING:
    from bunrui.learners.base import Classifier

Params = dict[str, Any]
STRIDE = 1.5
"""Between the steps of a proposal."""
_PATIENCE = 2

_STRUCTURED_KERNELS: dict[str, list[Params]] = {
    "sequence": [
        *[{"type": "spectrum", "k": k} for k in (3, 5, 2, 4, 1, 6)],
        {"type": "spectrum", "mismatches": 1},
        *[{"type": name} for name in ("profile", "local_alignment", "rna")],
    ],
    "tree": [{"type": "subset_tree", "decay": decay} for decay in (0.4, 0.15, 0.8)],
    "graph": [
        *[{"type": "weisfeiler_lehman", "iterations": depth} for depth in (3, 1, 5)],
        {"type": "weisfeiler_lehman", "iterations": 2, "normalize": False},
        {"type": "weisfeiler_lehman", "iterations": 2, "edge_labels": True},
        *[{"type": name} for name in ("cyclic_pattern", "marginalized_graph")],
    ],
}


class Outlook(NamedTuple):
    """The job that `auto` has before it."""

    kind: InputKind
    rows: int
    """Of one trial's fit."""
    width: float
    """About how many cells the plain encoding stores for a row."""
    numbers: int
    sparse: bool
    classes: int
    compares: bool
    """False if the rows are too few for trials, so that the first setting will be used."""
    seconds: float
    """What one trial's fit should take at most."""
    final_rows: int
    final_seconds: float

    @property
    def is_vast(self) -> bool:
        """Whether time, and not the table, is what a model will run short of."""
        return self.final_rows * (self.width + self.outputs) > 1e6 * self.final_seconds

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes


@dataclass(frozen=True)
class Proposal:
    """Something for `auto` to try, which its method's `settings` spells out."""

    method: "type[Classifier]"
    turn: float = field(compare=False)
    """Its place among the proposals of all methods. The first should be quick and robust."""
    scale: Scale = "standard"
    params: Params = field(default_factory=dict, hash=False)
    step: float | None = None
    """If it has one, the search tries the steps beside it for as long as that helps."""
    follows_up: bool = field(default=False, compare=False)
    """Whether it is worth trying only where its method has already done well."""
    again: bool = False
    """Whether it has had a first try, which ran out of time while it was still gaining."""


class HeldOut(NamedTuple):
    rows: Matrix
    targets: Array
    groups: Array | None
    """A path may end where every group has stopped gaining. With None it is followed to its end."""


class Trial(NamedTuple):
    scores: Array
    """Of the held-out rows."""
    seconds: float
    """That a fit of this learner alone would take."""
    cost: float
    """Its predictor's."""


def staged(stages: Iterable[tuple[Array, float]], held: HeldOut) -> list[Trial]:
    """Trials from the scores and costs along a path, followed only while they improve.

    Each group's scores stay as they were when it gave up, so that no group's labels have a say in
    another's scores.
    """
    trials: list[Trial] = []
    given, patience = (
        (0 * held.targets, math.inf) if held.groups is None else (held.groups, _PATIENCE)
    )
    groups, started = np.unique(given, return_inverse=True)[1], time.perf_counter()
    least, waited = np.full(groups.max() + 1, np.inf), np.zeros(groups.max() + 1)
    for scores, cost in stages:
        if trials:
            scores = np.where(waited[groups, None] < patience, scores, trials[-1].scores)
        trials.append(Trial(scores, time.perf_counter() - started, cost))
        losses = np.bincount(groups, row_losses(scores, held.targets))
        least, waited = np.minimum(least, losses), np.where(losses < least, 0, waited + 1)
        if waited.min() >= patience:
            break
    return trials


def geometric(first: float, last: float, ratio: float = 1.5) -> list[int]:
    steps = max(round(math.log(last / first, ratio)), 0)
    return sorted({max(round(last / ratio**at), 1) for at in range(steps + 1)})


def structured_proposals(method: "type[Classifier]", kind: InputKind) -> list[Proposal]:
    kernels = enumerate(_STRUCTURED_KERNELS[kind])
    return [Proposal(method, turn, "none", {"kernel": kernel}) for turn, kernel in kernels]
