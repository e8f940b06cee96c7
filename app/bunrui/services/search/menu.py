"""What `auto` tries, most promising first, and what kind of rows it is looking at."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from bunrui.data.structured import fields_of
from bunrui.data.table import Table
from bunrui.learners import CLASSIFIERS
from bunrui.schemas.fields import CLOSED
from bunrui.schemas.rows import InputKind
from bunrui.schemas.training import Scale


@dataclass(kw_only=True)
class Auto:
    """Searches the classifiers, their parameters and the scaling within `budget`."""

    __pydantic_config__ = CLOSED

    algorithms: Annotated[
        Annotated[list[Literal[*CLASSIFIERS]], Field(min_length=1)] | None,  # type: ignore[valid-type]
        Field(description="The methods to choose from. By default those that usually win."),
    ] = None


class Line(NamedTuple):
    """A family of candidates. With a `step`, its kernel's gamma is 2^step / the mean distance."""

    algorithm: str
    scale: Scale = "standard"
    kernel: str | None = None
    step: float | None = None
    variant: tuple[tuple[str, Any], ...] = ()
    """Further parameters: the kernel's, if it has one."""


COSTS = (0.3, 1.0, 3.0, 10.0, 40.0)
NEIGHBOURS = (1, 3, 7, 15, 31)

_FOR_VECTORS = [
    Line("svm", "standard", "rbf", 0),
    Line("svm", "rank", "laplacian", 0),
    Line("fisher"),
    Line("svm", "none", "rbf", 1),
    Line("svm", "minmax", "laplacian", 0),
    Line("svm", "minmax", "rbf", 0),
    Line("svm", "rank", "rbf", 0),
    Line("linear_svm", variant=(("C", 0.1), ("tolerance", 0.01))),
    Line("knn", variant=(("weights", "distance"),)),
]
_WITH_TIME_TO_SPARE = [Line("mlp"), Line("linear_svm", "none", variant=(("tolerance", 0.01),))]
_KERNELS: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "sequence": [
        *[("spectrum", {"k": k}) for k in (3, 5, 2, 4, 1, 6)],
        ("spectrum", {"mismatches": 1}),
        ("profile", {}),
        ("local_alignment", {}),
        ("rna", {}),
    ],
    "tree": [("subset_tree", {"decay": decay}) for decay in (0.4, 0.15, 0.8)],
    "graph": [
        *[("weisfeiler_lehman", {"iterations": depth}) for depth in (3, 1, 5)],
        ("weisfeiler_lehman", {"iterations": 2, "normalize": False}),
        ("weisfeiler_lehman", {"iterations": 2, "edge_labels": True}),
        ("cyclic_pattern", {}),
        ("marginalized_graph", {}),
    ],
}


def opening_lines(kind: InputKind, allowed: list[str] | None) -> tuple[list[Line], list[Line]]:
    """The lines to try before tuning any, and those to try last."""
    if kind != "vector":
        methods = [name for name in allowed or ["svm"] if hasattr(CLASSIFIERS[name], "kernel")]
        kernels = _KERNELS[kind]
        return [Line(m, "none", k, None, tuple(p.items())) for k, p in kernels for m in methods], []
    first, last = (
        [line for line in lines if line.algorithm in (allowed or CLASSIFIERS)]
        for lines in (_FOR_VECTORS, _WITH_TIME_TO_SPARE)
    )
    for name in allowed or ():
        kernel, step = ("rbf", 1) if name == "kernel_fisher" else (None, None)
        scales: tuple[Scale, ...] = () if name == "svm" else ("standard", "none")
        first += [line for s in scales if (line := Line(name, s, kernel, step)) not in first]
    return first, last


def kind_of_rows(table: Table, columns: list[int]) -> InputKind:
    """`columns` are those left to learn from."""
    items = table.own_items
    for kind in ("graph", "sequence"):
        if len(columns) > 1 and set(columns) == set(fields_of(table, kind)):
            return kind
    if items is None and len(columns) == 1:
        items = table.first_cells(columns[0], 200)
    present = [item for item in items or () if item not in (None, "")]
    if any(
        isinstance(item, list) or (isinstance(item, dict) and "nodes" in item) for item in present
    ):
        return "graph"
    if table.own_items is not None or any(isinstance(item, dict) for item in present):
        return "sequence"
    if not present or not all(isinstance(item, str) for item in present):
        return "vector"
    if all(item.lstrip().startswith("(") and item.rstrip().endswith(")") for item in present):
        return "tree"
    one_case = (
        all(item.isalpha() for item in present)
        and sum(map(str.istitle, present)) < len(present) / 2
    )
    varied = 2 * len(set(present)) > len(present) and sum(map(len, present)) >= 5 * len(present)
    return "sequence" if one_case and varied else "vector"
