"""What passes between a search and a method, which alone knows how it is best tuned."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from bunrui.numerics.arrays import Array
from bunrui.schemas.rows import InputKind
from bunrui.schemas.training import Metric, Scale

if TYPE_CHECKING:
    from bunrui.learners.base import Classifier

Params = dict[str, Any]
STRIDE = 1.5
"""Between the steps of a proposal."""
WITH_TIME_TO_SPARE = 100
"""Turns from this one on come after the leaders have been tuned."""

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
    width: float
    """The cells stored for a row."""
    sparse: bool
    classes: int
    metric: Metric
    compares: bool
    """False if the rows are too few for trials, so that the first setting will be used."""
    slowness: float
    """This machine's time over a reference core's."""


@dataclass(frozen=True)
class Proposal:
    """Something for `auto` to try, which its method's `settings` spells out."""

    method: "type[Classifier]"
    turn: float = field(compare=False)
    """Its place among the proposals of all methods."""
    scale: Scale = "standard"
    params: Params = field(default_factory=dict, hash=False)
    step: float | None = None
    """If it has one, the search tries the steps beside it for as long as that helps."""
    quick: bool = field(default=False, compare=False)
    """Whether to try it first on a large table, so as to have an answer in hand."""


class Setting(NamedTuple):
    params: Params
    handicap: float = 0.3
    """In standard errors. Of many near-equals the best is mostly lucky, so plain settings lead."""


class Trial(NamedTuple):
    scores: Array
    """Of the held-out rows."""
    kept_share: float | None = None
    """Of the training rows, by a method whose time depends on how many it keeps."""


class Timing(NamedTuple):
    """What a candidate's trials showed."""

    seconds: float
    rows: int
    searched_rows: int
    kept_share: float | None


def structured_proposals(method: "type[Classifier]", kind: InputKind) -> list[Proposal]:
    kernels = enumerate(_STRUCTURED_KERNELS[kind])
    return [Proposal(method, turn, "none", {"kernel": kernel}) for turn, kernel in kernels]
