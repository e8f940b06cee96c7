"""Run in GraKeL's environment: graphs and a kernel's name in, times and its Gram matrix out."""

import json
import sys
import time

from grakel import Graph
from grakel.kernels import RandomWalkLabeled, WeisfeilerLehman


def gram(rows, name):
    graphs = []
    for row in rows:
        edges = {(a, b): 1 for a, b, _ in row["edges"]}
        graphs.append(Graph(edges, node_labels=dict(enumerate(row["nodes"]))))
    kernel = WeisfeilerLehman(n_iter=3) if name == "weisfeiler_lehman" else RandomWalkLabeled()
    return kernel.fit_transform(graphs)


if __name__ == "__main__":
    rows, times = json.load(sys.stdin), []
    while len(times) < 5 and sum(times) < 5:
        started = time.perf_counter()
        matrix = gram(rows, sys.argv[1])
        times.append(time.perf_counter() - started)
    json.dump({"times": times, "gram": matrix.tolist()}, sys.stdout)
