"""Builds an ONNX graph from expressions that read like NumPy's. Everything is float64."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from bunrui.errors import InputError

DOUBLE, TEXT = TensorProto.DOUBLE, TensorProto.STRING
OPSETS = {"": 17, "ai.onnx.ml": 3}


def cannot(what: str) -> InputError:
    return InputError(f"ONNX export cannot express {what}; export a bundle.", code="unsupported")


class Graph:
    def __init__(self, taken: frozenset[str] = frozenset()) -> None:
        """`taken` are the names of its inputs and outputs, which made-up ones must avoid."""
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = (name for at in count() if (name := f"v{at}") not in taken)

    def value(self, given: Any) -> "Value":
        if isinstance(given, Value):
            return given
        array = np.asarray(given)
        array = array.astype({"f": np.float64, "i": np.int64}.get(array.dtype.kind, array.dtype))
        self.constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return Value(self, name)

    def op(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> "Value":
        """Gives its first output."""
        names = [next(self._names) for _ in range(outputs)]
        sources = [self.value(given).name for given in inputs]
        self.nodes.append(helper.make_node(kind, sources, names, **attributes))
        return Value(self, names[0])

    def where(self, condition: "Value", then: Any, otherwise: Any) -> "Value":
        return self.op("Where", condition, then, otherwise)

    def join(self, parts: list["Value"], axis: int = 1) -> "Value":
        return self.op("Concat", *parts, axis=axis)

    def each_row(self, rows: "Value", compute: Callable[["Value"], "Value"]) -> "Value":
        """A loop, for work that would take too much memory on all rows at once."""
        outer, self.nodes = self.nodes, []
        row = Value(self, next(self._names))
        given, made = (
            [helper.make_tensor_value_info(v.name, DOUBLE, [None])] for v in (row, compute(row))
        )
        body, self.nodes = helper.make_graph(self.nodes, "row", given, made), outer
        return self.op("Scan", rows, body=body, num_scan_inputs=1)


def _operator(kind: str) -> Callable[["Value", Any], "Value"]:
    return lambda self, other: self.graph.op(kind, self, other)


class Value:
    __array_ufunc__ = None

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__, __matmul__, __and__ = _operator("Div"), _operator("MatMul"), _operator("And")
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")

    def then(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *others, **attributes)

    def number(self) -> "Value":
        return self.then("Cast", to=DOUBLE)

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
