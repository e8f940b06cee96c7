"""Seeded rows and a description for every kernel."""

import numpy as np

NEWICK = "((a:0.1,b:0.2)ab,(c,'d e',f));"
RING = [[f"n{at}", f"n{(at + step) % 12}"] for at in range(12) for step in (1, 5)][:17]


def random_tree(random, depth=3):
    label = random.choice(list("AB"))
    if depth == 0 or random.random() < 0.2:
        return f"({label} {random.choice(list('xy'))})"
    below = " ".join(random_tree(random, depth - 1) for _ in range(random.integers(1, 3)))
    return f"({label} {below})"


def random_graph(random, most=6):
    size = int(random.integers(1, most + 1))
    pairs = [(a, b) for a in range(size) for b in range(a) if random.random() < 0.45]
    edges = [[a, b, str(random.choice(["s", "s", "d"]))] for a, b in pairs]
    return {"nodes": random.choice(["C", "C", "O"], size).tolist(), "edges": edges}


def random_sequence(random, shortest=6, longest=14, letters="ACGU"):
    return "".join(random.choice(list(letters), random.integers(shortest, longest + 1)))


def sample(name, size=24):
    """(kernel, rows)."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(size, 3))
    sequences = [random_sequence(random) for _ in range(size)]
    nodes = [f"n{at % 12}" for at in range(size)]
    graphs = [random_graph(random) for _ in range(size)]
    params, rows = {
        "sum": ({"kernels": ["rbf", "linear"]}, vectors.tolist()),
        "product": ({"kernels": ["rna", {"type": "spectrum", "k": 1}]}, sequences),
        "precomputed": ({}, (vectors @ vectors.T).tolist()),
        "spectrum": ({"k": 3, "mismatches": 1}, sequences),
        **dict.fromkeys(["marginalized_sequence", "profile", "rna"], ({}, sequences)),
        "local_alignment": ({}, [random_sequence(random, letters="AWLKDX") for _ in range(size)]),
        "subset_tree": ({}, [random_tree(random) for _ in range(size)]),
        "phylogenetic_profile": ({"tree": NEWICK}, random.integers(2, size=(size, 5)).tolist()),
        **dict.fromkeys(["diffusion", "constrained_diffusion"], ({"edges": RING}, nodes)),
        **dict.fromkeys(
            ["marginalized_graph", "cyclic_pattern", "weisfeiler_lehman"], ({}, graphs)
        ),
    }.get(name, ({}, vectors.tolist()))
    return {"type": name, **params}, rows
