"""From a file of rows to a file of answers, beside scripts that walk the same trees in LightGBM."""

import json
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import bunrui
from benchmarks.measure import Sample, Table, in_new_process, timed
from benchmarks.peer_environment import peer_python
from bunrui.client import Client
from bunrui.learners.tree_arrays import Nodes, assembled
from bunrui.learners.tree_inputs import Inputs
from bunrui.local.models import LocalModel
from tests.server import Server
from tests.training import Trained

ROWS, COLUMNS, REPEATS = 1_000_000, 20, 3
SCRIPT = Path(__file__).parent / "peers" / "batch_script.py"
FIELDS = {"include": ["probabilities"], "keep": ["id"]}


def rows_of(size, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(COLUMNS, size)).round(6)
    signal = x[0] * x[1] + np.sin(2 * x[2]) + x[3:].sum(axis=0) / 4 + random.normal(size=size) / 2
    return {f"f{at}": column for at, column in enumerate(x)}, np.where(signal > 0, "yes", "no")


def flattened(node, rows):
    """Appends a LightGBM tree's nodes in the order of `Nodes`' fields, and gives its root's."""
    at = len(rows)
    if "leaf_value" in node:
        rows.append((-1, -1, 0, 0, False, node["leaf_count"], [node["leaf_value"]]))
        return at
    rows.append(None)
    children = [flattened(node[side], rows) for side in ("left_child", "right_child")]
    cut = node["split_feature"], node["threshold"], node["default_left"]
    rows[at] = (*children, *cut, node["internal_count"], [0.0])
    return at


def write_models(python, directory):
    """LightGBM's trees at its defaults, as its own file and as a bundle."""
    (columns, labels), source = rows_of(20_000, 0), directory / "train.csv"
    pyarrow.csv.write_csv(pa.table(columns | {"label": labels}), source)
    trees = []
    for tree in script(python, "train", source, directory / "trees.txt"):
        flattened(tree["tree_structure"], rows := [])
        trees.append(rows)
    nodes = Nodes(*map(np.array, zip(*(row for rows in trees for row in rows), strict=True)))
    nodes, sizes = nodes._replace(cuts=nodes.cuts.astype(np.float32)), np.array([*map(len, trees)])
    inputs = Inputs.plain(np.array([*columns.values()]).T)
    predictor = assembled(nodes, sizes, 0 * sizes, np.zeros(2), inputs)
    shell = Trained("logistic", source.read_bytes(), scale="none")
    members = (replace(shell.stored.members[0], predictor=predictor),)
    report = shell.summary.model_copy(update={"algorithm": "boosted_trees"})
    LocalModel(replace(shell.stored, members=members), report).save(directory / "trees.bunrui")


def write_rows(directory, size):
    table = pa.table({"id": np.arange(size)} | rows_of(size, 1)[0])
    pyarrow.csv.write_csv(table, directory / f"{size}.csv")
    pyarrow.parquet.write_table(table, directory / f"{size}.parquet")


def script(python, *arguments):
    return json.loads(subprocess.check_output([python, SCRIPT, *arguments]))


def in_python(bundle, source, output):
    """The libraries load before the clock starts, as the scripts' do. Their memory counts."""
    model, before = bunrui.load(bundle), psutil.Process().memory_info().rss / 2**20
    model.predict_file(source.with_stem("1000"), output, **FIELDS)
    started = time.perf_counter()
    model.predict_file(source, output, **FIELDS)
    return time.perf_counter() - started, before


def compare(table, python, server, source):
    directory, kind = source.parent, source.suffix[1:]
    ours, theirs = (directory / f"{name}.{kind}" for name in ("ours", "theirs"))
    seconds, added = {way: Sample() for way in ("pandas", "polars", "bunrui.load")}, {}
    for _ in range(REPEATS):
        for way in ("polars", "pandas"):
            took, added[way] = script(python, "score", way, directory / "trees.txt", source, theirs)
            seconds[way].append(took)
        (took, before), peak = in_new_process(in_python, directory / "trees.bunrui", source, ours)
        seconds["bunrui.load"].append(took)
        added["bunrui.load"] = peak - before
    with Client(server.url, trust_env=False) as client:
        client.predict_file("trees", source, ours, **FIELDS)  # starts the side process
        seconds["client"] = timed(lambda: client.predict_file("trees", source, ours, **FIELDS), 3)[
            0
        ]
    command = "predict", "trees", source, "-i", "probabilities", "--keep", "id", "-o", ours
    seconds["bunrui predict, with its start"] = timed(lambda: server.cli(*command), 1)[0]
    for way, sample in seconds.items():
        table.row(kind, way, sample, seconds["pandas"].median / sample.median, added.get(way, ""))
    labels = [getattr(pd, f"read_{kind}")(path)["label"] for path in (ours, theirs)]
    # Our cuts are in float32, and LightGBM's in float64.
    table.expect((labels[0] == labels[1]).mean() > 0.9999, f"{kind}: the same labels")
    table.expect(added["bunrui.load"] < 300, f"{kind}: under 300 MB added")
    for way in ("bunrui.load", "client"):
        table.expect(2 * seconds[way].median <= seconds["pandas"].median, f"{kind}, {way}: 2 ×")


def run():
    python = peer_python("batch", "lightgbm", "scikit-learn", "pandas", "pyarrow", "polars")
    with tempfile.TemporaryDirectory() as name, Server(Path(name, "models")) as server:
        write_models(python, directory := Path(name))
        for size in (1000, ROWS):
            write_rows(directory, size)
        with Client(server.url, trust_env=False) as client:
            client.import_model("trees", directory / "trees.bunrui")
        table = Table(
            f"{ROWS:,} rows of {COLUMNS} numbers through 100 trees, to ids and probabilities",
            *("Files", "Way", "Seconds", "× pandas + LightGBM", "Memory added (MB)"),
        )
        for kind in ("csv", "parquet"):
            compare(table, python, server, directory / f"{ROWS}.{kind}")
        yield table
