"""An undirected graph with labels on its nodes and edges."""

from typing import Any, NamedTuple

from bunrui.errors import quote
from bunrui.kernels.items import ItemError
from bunrui.numerics.hashing import label_hash

GRAPH_KEYS = {"nodes", "edges"}
_LABEL_TYPES = {str, int, float, bool, type(None)}


class Graph(NamedTuple):
    """Labels are 64-bit hashes of their text."""

    labels: list[int]
    neighbours: list[dict[int, int]]
    """For each node: neighbour → the edge's label."""


def parse_graph(item: Any) -> Graph:
    if not isinstance(item, dict) or item.keys() - GRAPH_KEYS:
        raise ItemError('is not a graph such as {"nodes": ["C", "O"], "edges": [[0, 1, "double"]]}')
    nodes, edges = item.get("nodes"), item.get("edges") or []
    if not (isinstance(nodes, list | tuple) and nodes and isinstance(edges, list | tuple)):
        raise ItemError("needs a list of one or more nodes, and a list of edges")
    size = len(nodes)
    neighbours: list[dict[int, int]] = [{} for _ in nodes]
    for edge in edges:
        if not (isinstance(edge, list | tuple) and 2 <= len(edge) <= 3):
            raise ItemError(f"has the edge {quote(edge)}; give two nodes and at most a label")
        a, b, label = edge[0], edge[1], _label(edge[2] if len(edge) == 3 else None)
        if not (type(a) is type(b) is int and 0 <= a < size and 0 <= b < size and a != b):
            raise ItemError(
                f"has the edge {quote(edge)}, which does not join two of its nodes 0 to {size - 1}"
            )
        if neighbours[a].setdefault(b, label) != label:
            raise ItemError(f"has two labels for the edge between {a} and {b}")
        neighbours[b][a] = label
    return Graph([_label(node) for node in nodes], neighbours)


def _label(value: Any) -> int:
    if type(value) is float and value.is_integer():
        value = int(value)
    if type(value) not in _LABEL_TYPES:
        raise ItemError(f"has the label {quote(value)}, which is not a string or a number")
    return label_hash("" if value is None else str(value))
