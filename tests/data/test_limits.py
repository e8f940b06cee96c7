"""Limits hold before a file is parsed, and reading it in pieces changes nothing."""

import csv
import gzip
import io
import json
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from sklearn.datasets import dump_svmlight_file

from bunrui.data import limits
from bunrui.data.readers import text
from tests.data.reading import read, rows_of
from tests.training import refusal

ARFF = "@relation r\n@attribute a numeric\n@attribute label {x,y}\n@data\n"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 23)


def zipped(method=zipfile.ZIP_DEFLATED, **files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, file in files.items():
            archive.writestr(f"{name}.txt", file)
    return content.getvalue()


def parquet(values):
    pyarrow.parquet.write_table(pa.table({"a": values}), content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    "pack", [str.encode, lambda of: gzip.compress(of.encode("utf-16")), lambda of: zipped(t=of)]
)
@pytest.mark.parametrize(
    ("limit", "most", "start", "row", "end", "bad_row"),
    [
        ("MAX_ROWS", 70, "a,label\n", '1,"x\ny"\n\n , \n', "", '1,"x"\n'),
        ("MAX_CELLS", 140, "a,label\r", '1,5" nail\r', "", "1,2,3\r"),
        ("MAX_ROWS", 70, "# note\n", "1 1:1\n \n", "", "1 1:x\n"),
        ("MAX_VALUES", 140, "", "1 1:1 2:1\n", "", "1 1:x\n"),
        ("MAX_ROWS", 70, "// note\n", '{"a": 1}\n\n', "", "{x}\n"),
        ("MAX_VALUES", 140, "", "[1, 2]\n", "", "[x]\n"),
        ("MAX_ROWS", 71, "[", '{"a": "],[", "b": [1, 2]},', "{}]", "{x},"),
        ("MAX_ROWS", 70, ARFF, "1,x\n% note\n", "", "1,z\n"),
        ("MAX_VALUES", 140, ARFF, "1,x\n", "", "1,z\n"),
        ("MAX_ROWS", 70, ARFF, "{0 1}\n", "", "{9 z}\n"),
    ],
)
def test_the_limit_is_exact_and_comes_first(
    monkeypatch, pack, limit, most, start, row, end, bad_row
):
    monkeypatch.setattr(limits, limit, most)
    assert read(pack(start + row * 70 + end)).size == 70 + bool(end)
    # A parser would stumble over the bad row before it came to the limit.
    refused = refusal(read, pack(start + row * 60 + bad_row + row * 10 + end))
    assert (refused.code, f"more than {most} " in refused.detail) == ("too_large", True)


@pytest.mark.parametrize(
    "file",
    [
        ">x\nAC\n" * 4,
        "\n\n\n  0  0  0  0  0  0  0  0  0  0999 V2000\nM  END\n$$$$\n" * 4,
        zipped(t_A="1,1\n", t_graph_indicator="1\n2\n3\n4\n"),
    ],
    ids=["fasta", "sdf", "tu"],
)
def test_records_have_a_limit(monkeypatch, file):
    monkeypatch.setattr(limits, "MAX_ITEMS", 4)
    assert read(file).size == 4
    monkeypatch.setattr(limits, "MAX_ITEMS", 3)
    assert "more than 3 records" in refusal(read, file).detail


def test_lines_have_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINES", 100)
    monkeypatch.setattr(limits, "MAX_LINE_LENGTH", 100)
    assert "more than 100 lines" in refusal(read, "1 1:1" + "\n" * 101).detail
    for file in ("1" + " 1:1" * 99, json.dumps([1] * 99), json.dumps([[1] * 99])):
        assert "longer than 100" in refusal(read, file).detail
    assert read(json.dumps([[1]] * 99)).size == 99


def test_runs_in_a_parquet_file_count_in_full(monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 1000)
    monkeypatch.setattr(limits, "MAX_EXPANDED_BYTES", 100_000)
    assert read(parquet([[0] * 1000])).size == 1
    assert "more than 1,000 values" in refusal(read, parquet([[0] * 1001])).detail
    fixed = pa.array([b"x" * 1000] * 101, pa.binary(1000))
    assert "expands to more than" in refusal(read, parquet(fixed)).detail


def test_tu_files_must_be_packed_so_that_they_unpack_within_bounds():
    file = zipped(zipfile.ZIP_BZIP2, t_A="1,1\n", t_graph_indicator="1\n")
    assert "use Deflate" in refusal(read, file).detail


def awkward_texts(size):
    random = np.random.default_rng(0)
    marks = ["[", "]", "{", "}", ",", '"', "\\", "#", "//", "\n", "é", "NaN", "a"]
    return ["a" + "".join(random.choice(marks, random.integers(9))) + "z" for _ in range(size)]


@pytest.mark.parametrize(
    "written",
    [
        json.dumps,
        lambda rows: "# a [ note\n" + json.dumps(rows, indent=1, ensure_ascii=False),
        lambda rows: "\r\n".join(map(json.dumps, rows)),
    ],
)
def test_json_is_cut_only_between_rows(written):
    rows = [{"a": cell, "b": [at % 2, {"c": cell}]} for at, cell in enumerate(awkward_texts(200))]
    assert read(written(rows)).rows == rows


def test_json_rows_have_one_shape_in_all_pieces():
    assert repr(read("[1, 2]\n" * 20 + '[1, "x"]\n').cells(0)) == repr([1] * 21)
    assert "all be objects" in refusal(read, "[1, 2]\n" * 20 + '{"a": 1}\n').detail


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ('{"a": 1}\n\n' * 20 + "{x}\n", "Line 41 cannot be read"),
        ("[\n" + "[1],\n" * 20 + "[x]]", "Row 21 (line 22) cannot be read"),
        ("[\n" + "[1],\n" * 20 + "]", "Row 21 (line 22) is empty"),
        ("[\n" + "[1],\n" * 20 + "[1]", "never closes"),
        ("[\n" + "[1],\n" * 20 + "[1]}", "never closes"),
        ("[[1]]\n" * 20, "more follows its list"),
        ("1 1:1\n\n" * 20 + "1 1:x\n", "Line 41: '1:x'"),
        (ARFF + "1,x\n" * 20 + "1,z\n", "at line 25"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_fault_in_a_later_piece_is_placed(file, cause):
    assert cause in refusal(read, file).detail


def test_quoted_line_ends_are_no_rows(monkeypatch):
    rows = [[f"n{at}", cell] for at, cell in enumerate(awkward_texts(100))]
    csv.writer(file := io.StringIO()).writerows([["name", "label"], *rows])
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    assert rows_of(read(file.getvalue(), delimiter=",", header=True)) == rows


def test_libsvm_in_pieces():
    random = np.random.default_rng(0)
    rows, labels = random.integers(3, size=(50, 6)) / 2, random.integers(3, size=50)
    dump_svmlight_file(rows, labels, file := io.BytesIO())
    table = read(file.getvalue())
    assert np.array_equal(table.matrix.toarray(), rows)
    assert [int(table.labels.values[code]) for code in table.labels.codes] == labels.tolist()
