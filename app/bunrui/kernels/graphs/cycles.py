from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bunrui.kernels.embeddings import Embedding, SparseFeatures
from bunrui.kernels.graphs.graph import Graph, parse_graph
from bunrui.kernels.items import ItemError, Pool, within_limit
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.hashing import bytes_hash

_MAX_NODES = 1000
_MAX_EFFORT = 1_000_000


@dataclass(frozen=True, kw_only=True)
class CyclicPattern(ItemKernel):
    """How many kinds of cycle and of bridge tree two graphs share (Horváth et al. 2004)."""

    _takes = "graph"

    type: Literal["cyclic_pattern"] = "cyclic_pattern"

    def _embed(self, pool: Pool) -> Embedding:
        patterns = pool.each(_patterns, pool.parsed(parse_graph))
        item = np.repeat(np.arange(len(patterns)), [len(found) for found in patterns])
        keys = np.array([key for found in patterns for key in found], np.uint64)
        return SparseFeatures(len(patterns), item, keys)


def _key(*parts: object) -> int:
    return bytes_hash(repr(parts).encode())


def _patterns(graph: Graph) -> set[int]:
    within_limit(len(graph.labels), _MAX_NODES, "nodes", "cyclic_pattern")
    bridges, patterns = [dict(around) for around in graph.neighbours], set()
    for cycle in _simple_cycles(graph):
        reading = []
        for a, b in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
            reading += [graph.labels[a], graph.neighbours[a][b]]
            bridges[a].pop(b, None)
            bridges[b].pop(a, None)
        patterns.add(_cycle_key(reading))
    return patterns.union(_tree_keys(graph.labels, bridges))


def _simple_cycles(graph: Graph) -> Iterator[list[int]]:
    """Each once: from its lowest node, towards the lower of that node's two neighbours."""
    effort = 0
    for start, around in enumerate(graph.neighbours):
        path = {start: iter(around)} if sum(node > start for node in around) > 1 else {}
        while path:
            node = next(path[next(reversed(path))], None)
            if node is None:
                path.popitem()
            elif node > start and node not in path:
                path[node] = iter(graph.neighbours[node])
            elif node == start and (cycle := list(path))[1] < cycle[-1]:
                effort += len(cycle)
                yield cycle
            if (effort := effort + 1) > _MAX_EFFORT:
                raise ItemError("has too many cycles for the cyclic_pattern kernel", "too_large")


def _cycle_key(reading: list[int]) -> int:
    """From the least of the cycle's readings, which alternate node and edge labels."""
    ways = reading, reading[:1] + reading[:0:-1]
    return _key(min(way[at:] + way[:at] for way in ways for at in range(0, len(way), 2)))


def _tree_keys(labels: list[int], forest: list[dict[int, int]]) -> Iterator[int]:
    """Peels leaves until each tree's centre, a node or an edge, holds its whole shape."""
    below: list[list[tuple[int, int]]] = [[] for _ in labels]
    leaves = [node for node, around in enumerate(forest) if len(around) == 1]
    while leaves:
        shapes = {leaf: _key(labels[leaf], sorted(below[leaf])) for leaf in leaves}
        parents = set()
        for leaf, shape in shapes.items():
            parent, bond = forest[leaf].popitem()
            if parent in shapes:
                yield _key("edge", bond, sorted([shape, shapes[parent]]))
            else:
                del forest[parent][leaf]
                below[parent].append((bond, shape))
                parents.add(parent)
        yield from (_key(labels[node], sorted(below[node])) for node in parents if not forest[node])
        leaves = [node for node in parents if len(forest[node]) == 1]
