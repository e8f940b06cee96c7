"""Small inputs that stand for huge tables or answers, each tried under a cap on memory."""

import gzip
import io
import resource
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet

from benchmarks.measure import Table, in_new_process
from bunrui.data.readers import Expected, read_file
from bunrui.data.sources import Source, table_for
from bunrui.errors import InputError
from bunrui.fitting.from_request import train
from bunrui.model.answers import Need, answer_fields, bounded_vectors
from bunrui.model.marking import Truth, metrics_by_group
from bunrui.schemas.prediction import PredictRequest
from bunrui.schemas.training import TableOptions, TrainRequest

MOST_SECONDS, MOST_MEGABYTES = 5, 500
ARFF = b"@relation r\n@attribute a numeric\n@attribute label {x,y}\n@data\n"
MOLECULE = b"\n\n\n  0  0  0  0  0  0  0  0  0  0999 V2000\nM  END\n$$$$\n"


def gzipped(row, times, start=b"", end=b""):
    run = min(times, max(2**22 // len(row), 1))
    runs, rest = divmod(times, run)
    return gzip.compress(start) + gzip.compress(row * run) * runs + gzip.compress(row * rest + end)


def zipped(**files):
    """Each is a row and its number."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, (row, times) in files.items():
            with archive.open(f"{name}.txt", "w") as file:
                for _ in range(100):
                    file.write(row * (times // 100))
    return content.getvalue()


def parquet(values, groups, **options):
    table, content = pa.table({"a": values}), io.BytesIO()
    with pyarrow.parquet.ParquetWriter(content, table.schema, compression="zstd", **options) as to:
        for _ in range(groups):
            to.write_table(table)
    return content.getvalue()


WIDE_ROW, LONG_TEXT = b"1," * 39_999 + b"1\n", "x" * 10_000
DELTAS = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
PAST_A_LIMIT = {
    "gzip of 4 GB": lambda: gzipped(b"1," * 99 + b"1\n", 20_000_000),
    "CSV, 25,000,000 rows": lambda: b"1,2\n" * 25_000_000,
    "CSV, one line of 200 MB": lambda: b"1," * 100_000_000,
    "CSV, a cell of 100 MB": lambda: b'a,label\n1,"' + b"long\n" * 20_000_000,
    "CSV, 8,000 × 40,000 cells": lambda: gzipped(WIDE_ROW, 8000),
    "CSV, 16,000,000 × 20 cells": lambda: gzipped(b"1," * 19 + b"1\r", 16_000_000),
    "CSV, 21,000,000 quoted rows": lambda: gzipped(b'1,"x"\n', 21_000_000),
    "Zipped CSV, 8,000 × 40,000 cells": lambda: zipped(table=(WIDE_ROW, 8000)),
    "LIBSVM, 21,000,000 rows": lambda: gzipped(b"1 1:1\n", 21_000_000),
    "LIBSVM, 1,000,000,000 empty lines": lambda: gzipped(b"\n", 10**9, b"1 1:1\n"),
    "JSON Lines, 21,000,000 rows": lambda: gzipped(b'{"a":1,"label":"x"}\n', 21_000_000),
    "JSON Lines, 320,000,000 cells": lambda: gzipped(b"[" + WIDE_ROW[:-1] + b"]\n", 8000),
    "JSON list, 21,000,000 rows": lambda: gzipped(b'{"a":1},', 21_000_000, b"[", b"{}]"),
    "ARFF, 21,000,000 rows": lambda: gzipped(b"1,x\n", 21_000_000, ARFF),
    "Sparse ARFF, 21,000,000 rows": lambda: gzipped(b"{0 1}\n", 21_000_000, ARFF),
    "FASTA, 21,000,000 records": lambda: gzipped(b">x\nAC\n", 21_000_000),
    "SDF, 10,000,000 molecules": lambda: gzipped(MOLECULE, 10_000_000),
    "TU, 90,000,000 nodes": lambda: zipped(
        t_A=(b"1,2\n", 100), t_graph_indicator=(b"1\n", 9 * 10**7)
    ),
    "Parquet, a run of 21,000,000 rows": lambda: parquet(np.zeros(10**6), 21),
    "Parquet, lists of 200,000,000 values": lambda: parquet(
        pa.ListArray.from_arrays([0, 10**7], np.zeros(10**7, np.int32)), 20
    ),
    "Parquet, a dictionary's 2 GB of text": lambda: parquet([LONG_TEXT] * 10_000, 20),
    "Parquet, 2 GB of text as deltas": lambda: parquet([LONG_TEXT] * 10_000, 20, **DELTAS),
    "Parquet, 2 GB of fixed-length bytes": lambda: parquet(
        pa.array([LONG_TEXT.encode()] * 10_000, pa.binary(len(LONG_TEXT))), 20
    ),
}


def _megabytes(field):
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def _capped(action):
    """The outcome, the CPU seconds, and the megabytes that the process had before."""
    pa.set_memory_pool(pa.system_memory_pool())  # the usual one reserves what it never uses
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    cap = int(_megabytes("VmData") + MOST_MEGABYTES) << 20
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    before, started = _megabytes("VmRSS"), time.process_time()
    try:
        action()
        outcome = "answered"
    except InputError as error:
        outcome = error.code
    except MemoryError:
        outcome = "out of memory"
    return outcome, time.process_time() - started, before


def _read(path):
    return _capped(partial(read_file, path, TableOptions(), Expected()))


def refusing(path):
    table = Table(
        "Refusing a file past a limit", "File", "Size (KB)", "CPU (s)", "Memory added (MB)"
    )
    for name, content in PAST_A_LIMIT.items():
        size = path.write_bytes(content())
        (outcome, seconds, before), peak = in_new_process(_read, path)
        table.row(name, size / 1024, seconds, peak - before)
        expected = "malformed_file" if "a cell of" in name else "too_large"
        table.expect(outcome == expected, f"refusing {name}")
        table.expect(seconds <= MOST_SECONDS, f"{name} within {MOST_SECONDS} s")
        table.expect(peak - before < MOST_MEGABYTES, f"{name} within {MOST_MEGABYTES} MB")
    return table


def _many_classes(random, size):
    labels = np.arange(size) % 300
    places = np.column_stack([labels // 20, labels % 20]) + random.normal(0, 0.3, (size, 2))
    return "a,b,label\n" + "".join(
        f"{a:.2f},{b:.2f},c{c}\n" for (a, b), c in zip(places, labels, strict=True)
    )


def _many_features(random, size):
    return "".join(
        f"{at % 2} {at // 2 % 999 + 1}:{random.random():.2f} 1000:{at % 2}\n" for at in range(size)
    )


def _predicted(model, table, **fields):
    request, (cells, warnings) = PredictRequest(model="m", **fields), model.read(table)
    outputs = Need.of(model, request).outputs(model, cells)
    answer = answer_fields(model, request, table, cells, outputs, warnings, False)
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)


def _evaluated(model, table):
    truth = Truth.of(table, TableOptions(), model)
    cells = model.read(table, target=truth.column)[0]
    return metrics_by_group(model, cells, truth, [("new rows", np.arange(cells.size))], None)


def _transformed(model, table):
    return bounded_vectors(model, model.read(table)[0])


def _asking(**fields):
    return partial(_predicted, **fields)


_CLASSES, _FEATURES = (_many_classes, "fisher", {}), (_many_features, "logistic", {})
SCORINGS = {
    "300 classes, labels": (_CLASSES, 300_000, _asking(), "answered"),
    "300 classes, min_probability": (_CLASSES, 300_000, _asking(min_probability=0.5), "answered"),
    "300 classes, sets": (_CLASSES, 300_000, _asking(include=["sets"]), "answered"),
    "300 classes, reasons": (_CLASSES, 100_000, _asking(include=["reasons"]), "answered"),
    "300 classes, evaluation": (_CLASSES, 300_000, _evaluated, "answered"),
    "300 classes, the most probabilities": (
        _CLASSES,
        33_333,
        _asking(include=["probabilities"]),
        "answered",
    ),
    "300 classes, probabilities": (
        _CLASSES,
        300_000,
        _asking(include=["probabilities"]),
        "too_large",
    ),
    "1,000 sparse features, labels": (_FEATURES, 100_000, _asking(), "answered"),
    "1,000 sparse features, novelty": (_FEATURES, 100_000, _asking(max_novelty=0.9), "answered"),
    "1,000 sparse features to 300": (
        (_many_features, "pca", {"components": 300}),
        100_000,
        _transformed,
        "too_large",
    ),
}


def _score(name):
    (make, algorithm, params), size, action, _ = SCORINGS[name]
    random, request = (
        np.random.default_rng(0),
        TrainRequest(name="m", algorithm=algorithm, params=params),
    )
    model = train(request, Source.of(request, make(random, 6000).encode()))[0].fit.model
    file = make(random, size).encode()
    return _capped(lambda: action(model, table_for(model.schema, TableOptions(), None, file)))


def scoring():
    table = Table("Scoring many rows", "Request", "Rows", "Outcome", "CPU (s)", "Memory added (MB)")
    for name, (_, size, _, expected) in SCORINGS.items():
        (outcome, seconds, before), peak = in_new_process(_score, name)
        table.row(name, f"{size:,}", outcome, seconds, peak - before)
        table.expect(outcome == expected, f"{name}: {expected}")
        table.expect(
            outcome == "answered" or seconds <= MOST_SECONDS, f"{name} within {MOST_SECONDS} s"
        )
        table.expect(peak - before < MOST_MEGABYTES, f"{name} within {MOST_MEGABYTES} MB")
    return table
