import contextlib
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

from bunrui.data import limits
from bunrui.errors import InputError
from tests.data.forms import FORMS, STATS_FORMS, zipped
from tests.training import Trained, refusal

FRAME = pd.DataFrame({"size": [1.5, 2.5, 8.0, 9.0], "label": ["a", "a", "b", "b"]})


def workbook(far_cell=None, **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if far_cell:
            sheet[far_cell] = 1
    book.save(file)
    return file.getvalue()


def test_one_sheet_of_several_is_chosen_only_by_name():
    table = [["size", "kind"], [1, "a"], [2, "b"]]
    with_notes = workbook(Notes=[["Read me"]], Data=table)
    assert Trained(file=with_notes, target="kind")["reading"]["sheet"] == "Data"
    labelled = workbook(Notes=[["Read me"]], Data=[["size", "label"], *table[1:]])
    assert Trained(file=labelled)["reading"]["sheet"] == "Data"
    two = workbook(Old=table, New=[*table, [3, "b"]])
    assert "'Old', 'New'" in refusal(Trained, file=two, target="kind").detail
    assert [Trained(file=two, target="kind", sheet=s)["rows"] for s in ("old", -1)] == [2, 3]


def test_a_workbooks_bad_cell_is_named_by_its_row():
    rows = [
        ["Title"],
        ["a", "size", "label"],
        *([at % 3, at / 2, at % 2] for at in range(9)),
        [1, "x", 0],
    ]
    model = Trained(file=workbook(Data=rows[:-1]))
    assert "(sheet row 12), column 'size'" in refusal(model.read, file=workbook(Data=rows)).detail


def test_arff_declarations_are_kept():
    model = Trained(
        file="@relation r\n@attribute grade {1,2}\n@attribute day date 'yyyy-MM-dd'\n"
        "@attribute n integer\n@attribute play {no,yes}\n@data\n1,2026-01-31,1.5,no\n2,?,3,yes\n",
        scale="none",
    )
    assert model.types == {"grade": "category", "day": "date", "n": "number"}
    assert (model["target"], model["fit"]["prototypes"]["no"][0]) == ("play", 1.5)


def test_sparse_arff_stays_sparse():
    words = "".join(f"@attribute w{at} numeric\n" for at in range(3000))
    file = f"@relation r\n{words}@attribute class {{ham,spam}}\n@data\n{{5 2}}\n{{9 1,3000 spam}}\n"
    model = Trained("linear_svm", file)
    assert sparse.issparse(model.stored.encoders[0].encode(model.read(file=file)[0]))
    assert model.labels(file=file) == ["ham", "spam"]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ('{"a": 1, "label": 0}\n\n{"a": 2, "label": \n', "Line 3"),
        ('{"a": 1, "label": 0}\n{"a": 1e200, "label": 1}\n', "Line 2 cannot be read: at a"),
        ("@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n1,z\n", "line 5"),
        (gzip.compress(b"a,label\n1,2\n" * 99)[:-12], "cut short"),
        (workbook(far_cell="XFD1048576", Data=[[1]]), "stray cell"),
        (b"PK\x03\x04 and nothing", "zip archive"),
        ("a,label\n1," + "x" * 1_000_001 + "\n2,y\n", "1,000,000 characters"),
        ("a,label\n" + "1,x\n" * 20_000 + "1," + "x" * 1_000_001, "1,000,000 characters"),
        ("a," * 50_001, "50,000 columns"),
        ("a;label\n1.234;x\n2.345;y\n", "set decimal"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_refusal_names_the_cause(file, cause):
    assert cause in refusal(Trained, file=file).detail


def test_limits_on_rows_and_expansion(monkeypatch):
    file = b"a,label\n" + b"1,x\n2,y\n" * 500
    monkeypatch.setattr(limits, "MAX_ROWS", 999)
    assert "more than 999 rows" in refusal(Trained, file=file).detail
    monkeypatch.setattr(limits, "MAX_EXPANDED_BYTES", 100)
    packed = [FORMS[form](FRAME) for form in ("xlsx", "xls", "ods", "parquet")]
    for content in (
        gzip.compress(file),
        zipped({"a.csv": file}),
        STATS_FORMS["SPSS"](FRAME),
        *packed,
    ):
        assert "expands to more than" in refusal(Trained, file=content).detail


@pytest.mark.parametrize("form", FORMS | STATS_FORMS)
def test_a_damaged_file_trains_or_is_refused(form):
    random, saved = np.random.default_rng(0), (FORMS | STATS_FORMS)[form](FRAME)
    content, refused = saved.encode() if isinstance(saved, str) else saved, 0
    for _ in range(40):
        start = random.integers(len(content))
        damaged = (
            content[:start]
            + random.bytes(random.integers(3))
            + content[start + random.integers(9) :]
        )
        refused += 1
        with contextlib.suppress(InputError):
            assert Trained(file=damaged, validation="none")["rows"] <= 6
            refused -= 1
    assert refused > 0
