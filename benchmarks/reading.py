"""From a CSV file to the matrix that a learner gets, beside pandas reading it."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from benchmarks.measure import Table, in_new_process, timed
from benchmarks.small_inputs import refusing, scoring
from bunrui.data.encoder import Encoder
from bunrui.data.readers import Expected, read_file
from bunrui.data.selection import select
from bunrui.schemas.training import TableOptions


def numbers(random, rows):
    return {f"f{at}": random.normal(size=rows).round(6) for at in range(20)}


def customers(random, rows):
    return {
        "id": [f"C{at:08}" for at in random.permutation(rows)],
        "zip": [f"{code:05}" for code in random.integers(500, 40_000, rows)],
    } | numbers(random, rows)


def write_table(path, rows, columns=numbers):
    random = np.random.default_rng(0)
    table = pa.table(columns(random, rows) | {"label": random.choice(["no", "yes"], rows)})
    pyarrow.csv.write_csv(table, path)


def encoded(path):
    data = select(read_file(path, TableOptions(), Expected()), TableOptions(), "vector")
    return Encoder.fit(data.cells, data.schema, "standard")[1].nbytes / 2**20


def once(action, path):
    before = psutil.Process().memory_info().rss / 2**20
    return before, *timed(lambda: action(path), 1)


def reading(path, columns, title):
    table = Table(
        f"Reading and encoding a CSV of {title} and a label",
        *("Rows", "Bunrui (s)", "pandas.read_csv (s)", "Ratio", "Matrix (MB)", "Memory added (MB)"),
    )
    seconds = []
    for rows in (100_000, 1_000_000):
        write_table(path, rows, columns)
        (before, _, matrix), peak = in_new_process(once, encoded, path)
        ours, theirs = timed(lambda: encoded(path), 3)[0], timed(lambda: pd.read_csv(path), 3)[0]
        table.row(f"{rows:,}", ours, theirs, ours.median / theirs.median, matrix, peak - before)
        seconds.append(ours.median)
    table.expect(ours.median <= theirs.median, "no slower than pandas")
    table.expect(peak - before <= 4 * matrix, "within 4 × the matrix's memory")
    table.expect(seconds[1] <= 13 * seconds[0], "linear growth")
    return table


def run():
    with tempfile.TemporaryDirectory() as directory:
        yield reading(Path(directory, "table.csv"), numbers, "20 numbers")
        yield reading(Path(directory, "table.csv"), customers, "ids, zip codes, 20 numbers")
        yield refusing(Path(directory, "table.csv"))
        yield scoring()
