"""Builds an ONNX graph from expressions that read like NumPy's, with floats of one type.

Its nodes are plain values, so a predictor can describe itself without the optional `onnx`.
"""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from bunrui.errors import InputError
from bunrui.numerics.arrays import Array

FLOAT, DOUBLE = 1, 11
"""ONNX's numbers for float32 and float64."""


class Node(NamedTuple):
    kind: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Body(NamedTuple):
    """Of a loop, from one vector to another."""

    nodes: list[Node]
    given: str
    made: str


def out_of_range() -> InputError:
    detail = "The model holds numbers beyond float32's range; export it with the dtype float64."
    return InputError(detail, code="unsupported")


class OnnxBuilder:
    def __init__(self, taken: frozenset[str] = frozenset(), dtype: str = "float64") -> None:
        """`taken` are the names of its inputs and outputs, which made-up ones must avoid."""
        self.dtype, self.is_single = np.dtype(dtype), dtype == "float32"
        self.real = FLOAT if self.is_single else DOUBLE
        self.far = 1e37 if self.is_single else 1e300
        """Beyond any score, and still finite."""
        self.nodes: list[Node] = []
        self.constants: dict[str, Array] = {}
        self._names = (name for at in count() if (name := f"v{at}") not in taken)

    def value(self, given: Any) -> "Value":
        if isinstance(given, Value):
            return given
        array = np.asarray(given)
        if array.dtype.kind == "f":
            if (np.abs(array[np.isfinite(array)]) > np.finfo(self.dtype).max).any():
                raise out_of_range()
            array = array.astype(self.dtype)
        elif array.dtype.kind == "i":
            array = array.astype(np.int64)
        self.constants[name := next(self._names)] = array
        return Value(self, name)

    def tolerance(self, in_float64: float) -> float:
        """A relative margin that this graph's rounding does not swallow."""
        return max(in_float64, 4e-6) if self.is_single else in_float64

    def op(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> "Value":
        """Gives its first output."""
        names = [next(self._names) for _ in range(outputs)]
        sources = [self.value(given).name for given in inputs]
        self.nodes.append(Node(kind, sources, names, attributes))
        return Value(self, names[0])

    def where(self, condition: "Value", then: Any, otherwise: Any) -> "Value":
        return self.op("Where", condition, then, otherwise)

    def join(self, parts: list["Value"], axis: int = 1) -> "Value":
        return self.op("Concat", *parts, axis=axis)

    def each_row(self, rows: "Value", compute: Callable[["Value"], "Value"]) -> "Value":
        """A loop, for work that would take too much memory on all rows at once."""
        outer, self.nodes = self.nodes, []
        row = Value(self, next(self._names))
        made = compute(row)
        body, self.nodes = Body(self.nodes, row.name, made.name), outer
        return self.op("Scan", rows, body=body, num_scan_inputs=1)


def _operator(kind: str) -> Callable[["Value", Any], "Value"]:
    return lambda self, other: self.graph.op(kind, self, other)


class Value:
    __array_ufunc__ = None

    def __init__(self, graph: OnnxBuilder, name: str) -> None:
        self.graph, self.name = graph, name
        self.usual: Array | None = None
        """A row near those that it will hold, if they may be far from zero."""

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__, __matmul__, __and__ = _operator("Div"), _operator("MatMul"), _operator("And")
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")

    def then(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *others, **attributes)

    def number(self) -> "Value":
        return self.then("Cast", to=self.graph.real)

    def less(self, origin: Array | None) -> "Value":
        """The digits of `origin` that float32 drops are subtracted too, from the small rest."""
        if origin is None:
            return self
        moved = self - origin
        dropped = origin - origin.astype(self.graph.dtype)
        return moved - dropped if dropped.any() else moved

    def affine(self, weights: Array, biases: Array) -> "Value":
        """Centred first where the products would cancel in float32."""
        if self.usual is None or not self.graph.is_single:
            return self @ weights + biases
        return self.less(self.usual) @ weights + (biases + self.usual @ weights)

    def sum(self, axis: int = 1, keep: bool = True) -> "Value":
        return self.then("ReduceSum", [axis], keepdims=keep)

    def max(self, axis: int = 1, keep: bool = True) -> "Value":
        return self.then("ReduceMax", axes=[axis], keepdims=keep)

    def min(self, axis: int = 1, keep: bool = True) -> "Value":
        return self.then("ReduceMin", axes=[axis], keepdims=keep)

    def columns(self, start: int, stop: int) -> "Value":
        return self.then("Slice", [start], [stop], [1])

    def first_largest(self) -> "Value":
        """Rows × 1."""
        return self.then("ArgMax", axis=1)

    def one_hot(self, width: int) -> "Value":
        """From rows × 1 positions, as booleans."""
        return self.then("Equal", np.arange(width))
