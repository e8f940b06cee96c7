"""A file that is scored in pieces gets the answer that it gets whole."""

import csv
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from bunrui.data import limits, schema, shelf, wording
from bunrui.data.readers import csv_file, csv_records, typed_table
from bunrui.local.models import LocalModel
from bunrui.model import file_scoring, model as model_module
from tests.training import Trained, refusal

ROWS = 300


def customers(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"{at:05}" for at in range(ROWS)],
            "town": random.choice(["Oslo", "Rome", "Lima"], ROWS),
            "since": pd.date_range("2024-01-01", periods=ROWS).strftime("%Y-%m-%d"),
            "note": [
                " ".join(random.choice(["late", "paid", "lost", "new"], 4)) for _ in range(ROWS)
            ],
            "spent": random.uniform(1, 900, ROWS).round(2),
            "calls": random.integers(1, 99, ROWS),
        }
    )
    return frame.assign(label=np.where(frame.spent > 6 * frame.calls, "stays", "leaves"))


@pytest.fixture(scope="module")
def model():
    trained = Trained("logistic", customers(0).to_csv(index=False))
    assert sorted(trained.types.values()) == ["category", "date", "number", "number", "text"]
    return LocalModel(trained.stored, trained.summary)


@pytest.fixture
def in_pieces(monkeypatch):
    """Makes a few hundred rows a large file. Gives the sizes of what was shelved."""
    shelved, put = [], shelf.Shelf.put
    monkeypatch.setattr(shelf.Shelf, "put", lambda *a: shelved.append(len(a[1])) or put(*a))
    for module, name, value in [
        (csv_records, "_PIECE", 500),
        (csv_file, "_BYTES_KEPT_AS_TEXT", 0),
        (typed_table, "_BYTES_HELD", 0),
        (shelf, "_RUN_ROWS", 70),
        (file_scoring, "_CELLS_AT_ONCE", 0),
        (file_scoring, "_LEAST_ROWS", 110),
    ]:
        monkeypatch.setattr(module, name, value)
    return shelved


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def with_cell(frame, row, column, cell):
    frame = frame.astype({column: object})
    frame.loc[row, column] = cell
    return frame


def as_parquet(frame, **options):
    return frame.to_parquet(row_group_size=80, **options)


def as_arrow(table, new=pa.ipc.new_stream, compression=None):
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with new(file := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table, 80)
    return file.getvalue()


NEW = customers(1).drop(columns="label")
TYPED = pa.Table.from_pandas(
    NEW.assign(since=pd.to_datetime(NEW.since)).astype({"town": "category"})
)
# Only the last rows show that these dates have the day first, and that 1.250 is over a thousand.
LATE_DAYS = ["01/02/2024"] * (ROWS - 1) + ["25/02/2024"]
LATE_MARKS = ["1.250"] * (ROWS - 2) + ["2.000,5", "7,25"]
TOTAL = f"Total,,,,{NEW.spent.sum():.2f},{NEW.calls.sum()}"
GAPS = with_cell(with_cell(NEW, 5, "spent", ""), 280, "calls", "NA")
FILES = {
    "plain": as_csv(NEW),
    "title and total": b"Report\n\n" + as_csv(NEW) + TOTAL.encode(),
    "joined": as_csv(NEW[:150]) + as_csv(NEW[150:]) + b"\nSource: the ledger\n",
    "decimal commas": as_csv(NEW, sep=";", decimal=","),
    "late date order": as_csv(NEW.assign(since=LATE_DAYS)),
    "late decimal mark": as_csv(NEW.assign(spent=LATE_MARKS), sep=";"),
    "late gaps and towns": as_csv(with_cell(GAPS, 290, "town", "=東京")),
    "json lines": NEW.to_json(orient="records", lines=True).encode(),
    "parquet": as_parquet(TYPED.to_pandas()),
    "parquet with an index": as_parquet(NEW.set_index("id")),
    "arrow": as_arrow(TYPED),
    "feather": as_arrow(TYPED, pa.ipc.new_file, "zstd"),
}


@pytest.mark.parametrize("kind", FILES)
def test_pieces_give_the_whole_answer(model, kind, tmp_path, request):
    fields = {"include": ["probabilities", "sets"], "keep": ["id", "town"], "min_probability": 0.7}
    whole = model.predict(FILES[kind], **fields)
    shelved = request.getfixturevalue("in_pieces")
    scored = model.predict_file(FILES[kind], tmp_path / "out.parquet", **fields)
    assert (scored.rows, scored.warnings) == (ROWS, whole.warnings)
    assert bool(shelved) == (kind != "json lines")
    found = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    shares = [found.pop(f"probability_{label}") for label in whole.classes]
    assert found == {**whole.kept, "label": whole.labels, "set": whole.sets}
    assert found["id"] == NEW.id.tolist()
    assert None in found["label"] or kind == "late decimal mark"
    np.testing.assert_allclose(np.transpose(shares), whole.probabilities, atol=1e-12)


def test_every_output_holds_the_same(model, in_pieces, tmp_path):
    file = FILES["late gaps and towns"]
    fields = {"include": ["scores", "novelty", "reasons"], "keep": ["*"], "max_reasons": 1}
    whole = model.predict(file, as_frame=True, **fields)
    for name in ("out.csv", "out.feather", "out.arrows"):
        model.predict_file(file, tmp_path / name, **fields)
    table = pyarrow.feather.read_table(tmp_path / "out.feather")
    assert table == pa.ipc.open_stream(tmp_path / "out.arrows").read_all()
    pd.testing.assert_frame_equal(table.to_pandas(), whole, check_dtype=False)
    # The first cell that is not ASCII comes in the last piece.
    text = (tmp_path / "out.csv").read_bytes().decode()
    assert text.startswith("\ufeffid,town,")
    header, *rows = csv.reader(io.StringIO(text[1:]))
    spelt = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    assert spelt["town"] == whole.town.replace("=東京", "'=東京").tolist()
    assert [*map(float, spelt["score_stays"])] == table["score_stays"].to_pylist()


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"Report\n" + as_csv(with_cell(NEW, 289, "calls", "many")), "Row 290 (line 292), column"),
        (
            as_csv(NEW[:280]) + b"1,2\n" + as_csv(NEW[280:], header=False),
            "Row 281 (line 282) has 2",
        ),
        (as_parquet(with_cell(NEW, 299, "since", "soon")), "Row 300, column 'since'"),
        (FILES["arrow"][:-200], "The Arrow data cannot be read"),
    ],
    ids=["cell", "width", "parquet", "cut short"],
)
def test_a_late_fault_leaves_the_old_output(model, in_pieces, tmp_path, file, cause):
    (output := tmp_path / "out.csv").write_text("yesterday's")
    detail = refusal(model.predict_file, file, output).detail
    assert cause in detail and detail == refusal(model.predict, file).detail
    assert ([*tmp_path.iterdir()], output.read_text()) == ([output], "yesterday's")


def test_an_overflow_in_a_late_piece_names_its_row(in_pieces, tmp_path):
    kernel = {"type": "polynomial", "degree": 5}
    trained = Trained("svm", "x,label\n1,a\n2,a\n8,b\n9,b\n", params={"kernel": kernel})
    file, local = b"x\n" + b"3\n" * 250 + b"1e99\n", LocalModel(trained.stored, trained.summary)
    refused = refusal(local.predict_file, file, tmp_path / "out.parquet", include=["scores"])
    assert refused.detail.startswith("Row 251 holds") and not [*tmp_path.iterdir()]


def test_a_file_with_no_rows_has_its_columns(model, tmp_path):
    output = tmp_path / "out.parquet"
    assert model.predict_file(as_csv(NEW[:0]), output, include=["scores"], keep=["id"]).rows == 0
    columns = pyarrow.parquet.read_schema(output)
    assert [str(kind) for kind in columns.types] == ["string", "string", "double", "double"]


def test_texts_are_counted_in_pieces(model, monkeypatch):
    fields = {"include": ["scores", "novelty"], "as_frame": True}
    whole, sizes, counts = model.predict(NEW, **fields), [], wording.ngram_counts
    monkeypatch.setattr(
        wording, "ngram_counts", lambda of: sizes.append(len(of.codes)) or counts(of)
    )
    for module in (schema, model_module):
        monkeypatch.setattr(module, "MOST_ROWS_COUNTED", 100)
    fresh = LocalModel(model_module.replace(model.model), model.report)
    pd.testing.assert_frame_equal(fresh.predict(NEW, **fields), whole)
    assert sizes[:4] == [99, 99, 99, 3]


def test_arrow_texts_may_be_views(model):
    views = TYPED.set_column(3, "note", TYPED["note"].cast(pa.string_view()))
    assert model.predict(as_arrow(views)) == model.predict(FILES["arrow"])


@pytest.mark.parametrize(
    "column",
    [
        pa.array(np.zeros(500_000)),
        pa.DictionaryArray.from_arrays(np.zeros(70, np.int8), ["long " * 10_000]),
    ],
    ids=["compressed", "coded"],
)
def test_small_arrow_data_that_unpacks_to_much_is_refused(model, monkeypatch, column):
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    table = pa.table({"x": column})
    with pa.ipc.new_stream(file := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table)
    monkeypatch.setattr(limits, "MAX_EXPANDED_BYTES", 1 << 20)
    assert len(file.getvalue()) < 5000
    assert refusal(model.predict, file.getvalue()).code == "too_large"
