from collections import Counter
from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import expm, logm

from tests.kernels.brute_force import inner_products, plain
from tests.kernels.samples import RING, random_graph

_random = np.random.default_rng(1)
ROWS = [random_graph(_random) for _ in range(25)]


def as_networkx(row):
    graph = nx.Graph()
    graph.add_nodes_from((at, {"label": label}) for at, label in enumerate(row["nodes"]))
    graph.add_edges_from((a, b, {"label": label}) for a, b, label in row["edges"])
    return graph


GRAPHS = [as_networkx(row) for row in ROWS]


@pytest.mark.parametrize("edge_labels", [False, True])
def test_weisfeiler_lehman(edge_labels):
    def pattern(graph, node, depth):
        if depth == 0:
            return graph.nodes[node]["label"]
        around = [
            (edge_labels and e["label"], pattern(graph, n, depth - 1))
            for n, e in graph[node].items()
        ]
        return pattern(graph, node, depth - 1), *sorted(around)

    features = [Counter((d, pattern(g, node, d)) for node in g for d in range(3)) for g in GRAPHS]
    gram = plain("weisfeiler_lehman", ROWS, iterations=2, edge_labels=edge_labels)
    assert np.array_equal(gram, inner_products(features))


@pytest.mark.parametrize("tottering", [True, False])
def test_marginalized_graph(tottering):
    def features(graph):
        chances = Counter()

        def walk(before, node, reading, chance):
            onward = [n for n in graph[node] if tottering or n != before]
            chances[reading] += chance * (0.7 if onward else 1)
            for after in onward if len(reading) < 13 else []:
                read = graph[node][after]["label"] + graph.nodes[after]["label"]
                walk(node, after, reading + read, chance * 0.3 / len(onward))

        for node, label in graph.nodes("label"):
            walk(None, node, label, 1 / len(graph))
        return chances

    gram = plain("marginalized_graph", ROWS[:10], stop=0.7, tottering=tottering)
    assert np.allclose(gram, inner_products([features(g) for g in GRAPHS[:10]]), rtol=0, atol=1e-7)


def test_cyclic_pattern():
    def canonical(graph):
        return min(
            (
                tuple(graph.nodes[node]["label"] for node in order),
                tuple(graph[a].get(b, {"label": ""})["label"] for a in order for b in order),
            )
            for order in permutations(graph)
        )

    def features(graph):
        rings = [zip(c, [*c[1:], c[0]], strict=True) for c in nx.simple_cycles(graph)]
        forest = graph.edge_subgraph(nx.bridges(graph))
        parts = [graph.edge_subgraph(ring) for ring in rings]
        parts += [forest.subgraph(nodes) for nodes in nx.connected_components(forest)]
        return dict.fromkeys(map(canonical, parts), 1)

    expected = inner_products([features(graph) for graph in GRAPHS])
    assert np.array_equal(plain("cyclic_pattern", ROWS), expected)


def test_diffusion_by_hand():
    fading = np.exp(-2 * 0.3)
    gram = plain("diffusion", ["a", "b"], edges=[["a", "b"], ["b", "a"]], beta=0.3)
    assert np.allclose(gram, np.array([[1 + fading, 1 - fading], [1 - fading, 1 + fading]]) / 2)


def test_diffusion():
    network = nx.Graph(RING)
    expected = expm(-0.7 * nx.laplacian_matrix(network).toarray())
    assert np.allclose(plain("diffusion", list(network), edges=RING, beta=0.7), expected)


def test_constrained_diffusion_meets_the_conditions_for_the_most_entropy():
    """Feasible, with log K a Laplacian whose weights are positive only where the limit binds."""
    network = nx.Graph(RING)
    gram = plain("constrained_diffusion", list(network), edges=RING, limit=0.4)
    linked, weights = nx.to_numpy_array(network) > 0, logm(gram)
    slack = 0.4 - (gram.diagonal()[:, None] - 2 * gram + gram.diagonal())
    assert gram.trace() == pytest.approx(12)
    assert slack[linked].min() > -1e-4
    assert weights[linked].min() > -1e-6
    assert np.abs(weights * slack)[linked].max() < 1e-4
    assert np.abs(weights[~linked & ~np.eye(12, dtype=bool)]).max() < 1e-6
    assert np.ptp(weights.sum(axis=1)) < 1e-6
