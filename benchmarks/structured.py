"""Accuracy and time on sequences, trees, graphs and a network, through the training service."""

import gzip
import io
import json
import re
import subprocess
import zipfile

import networkx as nx
import numpy as np

from benchmarks.measure import Sample, Table, in_new_process, timed
from benchmarks.peer_environment import peer_python
from bunrui.data.readers.tu_files import read_tu
from bunrui.fitting.warm_up import load_compiled_code
from bunrui.kernels import parse_kernel
from tests.public_data import public
from tests.training import Trained

SEQUENCE_KERNELS = [
    {"type": "spectrum"},
    {"type": "spectrum", "mismatches": 1},
    {"type": "profile"},
    {"type": "local_alignment"},
    {"type": "marginalized_sequence"},
]
GRAPH_KERNELS = [
    {"type": "weisfeiler_lehman"},
    {"type": "marginalized_graph"},
    {"type": "marginalized_graph", "tottering": False},
    {"type": "cyclic_pattern"},
]


def mutag():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in public("structured/MUTAG").iterdir():
            archive.write(path, path.name)
    return packed.getvalue()


def trec(name):
    lines = gzip.decompress(public(f"structured/trec/{name}.coarse.klp.gz").read_bytes())
    found = re.findall(r"^(\w+) .*?\|BT:grct\|(.*?)\|ET\|", lines.decode("latin-1"), re.MULTILINE)
    return {"rows": [tree.strip() for _, tree in found], "labels": [label for label, _ in found]}


def validated_cases():
    """(data, kernels, C, request, the figure to compare with)."""
    file = public("structured/promoters.data").read_bytes()
    fields = {"file": file, "target": 0, "ignore": [1]}
    yield "promoters", SEQUENCE_KERNELS, 10, fields, "92.5% backpropagation, 87.7% 3-NN"
    for organ in ("breast", "lung"):
        fields = {"file": public(f"structured/peptides-{organ}.csv").read_bytes()}
        yield f"peptides, {organ}", SEQUENCE_KERNELS, 10, fields, "none"
    yield "MUTAG", GRAPH_KERNELS, 100, {"file": mutag()}, "about 86% Weisfeiler-Lehman"
    books = nx.read_gml(public("structured/polbooks.gml"), label="id")
    kernels = [{"type": t, "edges": [*books.edges]} for t in ("diffusion", "constrained_diffusion")]
    fields = {"rows": [*books], "labels": [side for _, side in books.nodes("value")]}
    yield "polbooks", kernels, 1, fields, "none"


def accuracies():
    table = Table("Structured data", "Data", "Kernel", "C", "Accuracy", "Seconds", "Published")
    best = {}
    for data, kernels, cost, fields, published in validated_cases():
        for kernel in kernels:
            params = {"kernel": kernel, "C": cost}
            times, model = timed(
                lambda p=params, f=fields: Trained("svm", params=p, validation=10, **f), 1
            )
            accuracy = model["metrics"]["accuracy"]
            best[data] = max(best.get(data, 0), accuracy)
            name = ", ".join(
                v if k == "type" else f"{k} {v}".lower() for k, v in kernel.items() if k != "edges"
            )
            table.row(data, name, cost, f"{accuracy:.1%}", times, published)
    table.expect(best["MUTAG"] >= 0.83, "83% on MUTAG")

    test, params = trec("TREC_10"), {"kernel": "subset_tree", "C": 10}
    times, model = timed(
        lambda: Trained("svm", **trec("train_5500"), params=params, validation="none"), 1
    )
    accuracy = np.mean(np.array(model.labels(test["rows"])) == test["labels"])
    table.row("TREC, its test set", "subset_tree", 10, f"{accuracy:.1%}", times, "91.4%")
    table.expect(accuracy >= 0.88, "88% on TREC")
    return table


def beside_grakel():
    python, graphs = peer_python("grakel", "grakel==0.1.11"), read_tu(mutag()).own_items
    table = Table("MUTAG Gram matrices (seconds)", "Kernel", "Graphs", "Bunrui", "GraKeL", "Ratio")
    # GraKeL's labelled walks are weighted differently, and slow enough to time on a part.
    for name, rows in [("weisfeiler_lehman", graphs), ("marginalized_graph", graphs[:40])]:
        kernel = parse_kernel({"type": name, "normalize": False})
        ours, gram = timed(lambda k=kernel, r=rows: k(r, r))
        command = [python, "-W", "ignore", "-m", "benchmarks.peers.grakel_gram", name]
        peer = json.loads(subprocess.check_output(command, input=json.dumps(rows).encode()))
        theirs = Sample(peer["times"])
        table.row(name, len(rows), ours, theirs, theirs.median / ours.median)
        table.expect(ours.median <= theirs.median, f"as fast as GraKeL on {name}")
        if name == "weisfeiler_lehman":
            table.expect(np.array_equal(gram, peer["gram"]), "GraKeL's Weisfeiler-Lehman matrix")
    return table


def fit_many_rows(algorithm):
    rows = np.random.default_rng(0).normal(size=(50_000, 20))
    labels = {"labels": (rows[:, 0] * rows[:, 1] > 0).tolist()} if "fisher" in algorithm else {}
    return timed(lambda: Trained(algorithm, rows=rows.tolist(), **labels)["fit"]["landmarks"], 1)


def run():
    load_compiled_code()
    yield accuracies()
    yield beside_grakel()
    table = Table(
        "50,000 rows of 20 features", "Method", "Landmarks", "Seconds", "Peak memory (MB)"
    )
    for algorithm in ("kernel_pca", "kernel_fisher"):
        (times, landmarks), megabytes = in_new_process(fit_many_rows, algorithm)
        table.row(algorithm, landmarks, times, megabytes)
        table.expect(megabytes < 2000, f"{algorithm} under 2 GB")
    yield table
