"""Workbooks, archives, Parquet and the statistics packages' files, as tables."""

import io
import os
import sys
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlwt

from bunrui.data import limits
from bunrui.data.readers import isolation, stats_file as stats_reader, workbook_file
from tests.data.forms import FORMS, STATS_FORMS, stats_file, zipped
from tests.data.reading import read, rows_of
from tests.data.test_formats import FRAME, workbook
from tests.training import Trained, refusal

CELLS = [["1.5", "a"], ["2.5", "a"], ["8", "b"], ["9", "b"]]


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def merged(rows, *ranges):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Data=rows)))
    for cells in ranges:
        book["Data"].merge_cells(cells)
    return saved(book.save)


def edited(content, member, old, new):
    archive = zipfile.ZipFile(io.BytesIO(content))
    files = {name: archive.read(name) for name in archive.namelist()}
    assert old in files[member]
    return zipped(files | {member: files[member].replace(old, new)})


def parquet(columns, **options):
    return saved(lambda file: pyarrow.parquet.write_table(pa.table(columns), file, **options))


def test_a_workbooks_cells_keep_their_types():
    row = [" 1,5 ", 2.5, True, None, date(2026, 3, 1), datetime(2026, 3, 1, 9, 30), time(9, 5)]
    row += [timedelta(hours=30, seconds=1.5), "#DIV/0!"]
    table = read(workbook(Data=[list("abcdefghi"), row]), header=True)
    assert [column.cells[0] for column in table.columns] == [
        *("1,5", 2.5, True, None, "2026-03-01", "2026-03-01 09:30:00", "09:05:00"),
        *("30:00:01.5", "#DIV/0!"),
    ]
    assert table.decimal == ","


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_a_merged_value_fills_its_range(engine):
    frame = FRAME.assign(area=["n", "n", "s", "s"], shop=list("pqpq")).set_index(["area", "shop"])
    table = read(saved(lambda file: frame.to_excel(file, engine=engine, startrow=2, startcol=1)))
    assert table.columns[0].texts.to_pylist() == ["n", "n", "s", "s"]


def test_merged_titles_headers_and_notes_are_not_data():
    rows = [["Stock"], ["Size", None, "label"], ["width", "depth"], [1, None, "a"], [3, 4, "b"]]
    rows += [[5, 6, "a"], ["Source: our count"]]
    table = read(merged(rows, "A1:C1", "A2:B2", "C2:C3", "A4:B4", "A7:C8"))
    assert table.header == ["width", "depth", "label"]
    assert rows_of(table) == [["1", "1", "a"], ["3", "4", "b"], ["5", "6", "a"]]


def test_a_merged_range_ends_where_the_table_does():
    file = merged([["size", "label"], [1, "a"], [2]], "B2:B3")
    file = edited(file, "xl/worksheets/sheet2.xml", b'"B2:B3"', b'"B2:XFD1048576"')
    assert rows_of(read(file)) == [["1", "a"], ["2", "a"]]


def test_a_sheet_that_spans_too_much_is_refused(monkeypatch):
    repeated = b'<table:table-row table:number-rows-repeated="1000000">'
    wide = b'<table:table-cell table:number-columns-repeated="20" '
    ods = edited(FORMS["ods"](FRAME), "content.xml", b"<table:table-row>", repeated)
    ods = edited(ods, "content.xml", b"<table:table-cell ", wide)
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 2_000_000)
    for file in (ods, workbook(far_cell="CA1000000", Data=[[1]])):
        assert "stray cell" in refusal(read, file).detail
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    sheet.write(0, 0, 1), sheet.write(999, 99, 1)
    monkeypatch.setattr(workbook_file, "MAX_SHEET_CELLS", 99_999)
    assert "1,000 rows and 100 columns" in refusal(read, saved(book.save)).detail


def test_a_parser_that_died_is_replaced():
    read(file := FORMS["xls"](FRAME))
    process = isolation._idle[0].process
    assert process.pid != os.getpid()
    process.kill(), process.wait()
    assert rows_of(read(file)) == CELLS


@pytest.mark.parametrize("form", ["xlsx", "xls", "parquet", "gzip", "SPSS", "Stata", "SAS"])
def test_a_zip_of_one_table_is_that_table(form):
    content = (FORMS | STATS_FORMS)[form](FRAME)
    table = read(zipped({"d/": "", "d/t_a.txt": content, "d/.DS_Store": "x", "README.txt": "x"}))
    assert table.columns[0].numbers.tolist() == FRAME["size"].tolist()
    assert table.reading == read(content).reading


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"may.csv": "a", "june.csv": "a"}, "'may.csv', 'june.csv'"),
        ({"paper.pdf": "a"}, "no table"),
        ({"inner.zip": zipped({"t.csv": "a"})}, "holds another, 'inner.zip'"),
    ],
)
def test_a_zip_of_anything_else_is_refused(files, cause):
    assert cause in refusal(read, zipped(files)).detail


def test_the_types_of_a_parquet_file_are_believed():
    moment = datetime.fromisoformat("2026-03-01T09:30:00.25+09:00")
    columns = {
        "price": [Decimal("1.10"), None],
        "zip": pa.array([2134, None]).dictionary_encode(),
        "name": ["7", None],
        "day": [date(2026, 3, 1), None],
        "seen": pa.array([moment, None], pa.timestamp("ms", "Asia/Tokyo")),
        "opens": [time(9, 5), None],
        "wait": pa.array([-108_001_500, None], pa.duration("ms")),
        "size": [{"box": {"width": 2.5}, "unit": "m"}, None],
        "tags": [["x", "é"], None],
    }
    table = read(parquet(columns))
    assert table.header[7:] == ["size.box.width", "size.unit", "tags"]
    assert rows_of(table) == [
        [
            *("1.10", "2134", "7", "2026-03-01", "2026-03-01 09:30:00.25+09:00", "09:05:00"),
            *("-30:00:01.5", "2.5", "m", '["x", "é"]'),
        ],
        [""] * 10,
    ]
    assert [of.declared for of in table.columns[:5]] == [None, "category", None, "date", "date"]
    assert (table.columns[0].numbers[0], table.columns[6].tick) == (1.1, 0.001)


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_texts(encoding):
    file = parquet({"a": ["x", "xy"]}, use_dictionary=False, column_encoding=encoding)
    assert rows_of(read(file)) == [["x"], ["xy"]]


def test_a_text_stored_once_counts_in_every_row(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXPANDED_BYTES", 100_000)
    texts = ["x" * 100] * 2000
    for file in (
        parquet({"a": texts}),
        parquet({"a": [{"b": [text]} for text in texts]}),
        parquet({"a": texts}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
        stats_file(
            pd.DataFrame({"a": [1] * 2000}), "sav", variable_value_labels={"a": {1: texts[0]}}
        ),
    ):
        assert "expands to more than" in refusal(read, file).detail


def test_a_frames_index_is_a_column_only_when_asked_for():
    file = FRAME.set_axis(pd.Index([7, 3, 9, 4], name="customer")).to_parquet()
    assert read(file).header == ["size", "label"]
    assert read(file, target="customer").header == ["size", "label", "customer"]


@pytest.mark.parametrize("form", STATS_FORMS)
def test_a_statistics_file_gives_the_clean_files_predictions(form):
    frame = FRAME.assign(town=["Köln", None, "Bonn", "Köln"], depth=[0.1, None, 3, 2])
    clean, file = frame.to_csv(index=False), STATS_FORMS[form](frame)
    expected = Trained(file=clean).scores(file=clean)
    assert Trained(file=file).scores(file=clean) == pytest.approx(expected)
    assert Trained(file=clean).scores(file=file) == pytest.approx(expected)


def test_a_statistics_files_labels_dates_and_times():
    frame = pd.DataFrame({"sex": [1, 2, None], "age": [30, 41, 99], "wait": [108_000, 5, None]})
    file = stats_file(
        frame.assign(day=date(2026, 3, 1), opens=time(9, 5)),
        "sav",
        variable_value_labels={"sex": {1: "male", 2: "female"}, "age": {99: "refused"}},
        variable_format={"wait": "DTIME11"},
    )
    table = read(file)
    assert rows_of(table)[0] == ["male", "30", "30:00:00", "2026-03-01", "09:05:00"]
    assert [of.declared for of in table.columns] == ["category", None, None, "date", None]


@pytest.mark.parametrize("form", STATS_FORMS)
def test_a_statistics_file_has_a_limit_and_needs_its_extra(form, monkeypatch):
    file = STATS_FORMS[form](FRAME)
    monkeypatch.setattr(stats_reader, "MAX_VALUES", 7)
    assert refusal(read, file).code == "too_large"
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "stats extra" in refusal(read, file).detail
