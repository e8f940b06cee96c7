"""A data frame saved in the forms that people send, by other libraries' writers."""

import gzip
import io
import tempfile
import unicodedata
import zipfile
from pathlib import Path

import pandas as pd
import pyreadstat
import xlwt


def _csv(frame, **options):
    return frame.to_csv(index=False, **options)


def _xlsx(frame, **options):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as workbook:
        pd.DataFrame().to_excel(workbook, sheet_name="Empty")
        frame.to_excel(workbook, index=False, sheet_name="Data", **options)
        if options:
            workbook.sheets["Data"]["A1"] = "Quarterly report"
    return file.getvalue()


def _xls(frame):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate([list(frame), *frame.to_numpy(object).tolist()]):
        for at, cell in enumerate(cells):
            if not pd.isna(cell):
                sheet.write(row, at, cell)
    book.save(file)
    return file.getvalue()


def _ods(frame):
    file = io.BytesIO()
    frame.to_excel(file, index=False, engine="odf")
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def stats_file(frame, kind, **options):
    with tempfile.TemporaryDirectory() as directory:
        getattr(pyreadstat, f"write_{kind}")(frame, path := Path(directory, "table"), **options)
        return path.read_bytes()


def _with_units(frame):
    units = ["[kg]" if kind.kind in "if" else "[-]" for kind in frame.dtypes]
    return _csv(frame[:0]) + ",".join(units) + "\n" + _csv(frame, header=False)


def _with_footer(frame):
    totals = frame.select_dtypes("number").sum().reindex(frame.columns).astype(object)
    for name in frame.select_dtypes(exclude="number").columns[:1]:
        totals[name] = "Total"
    total = _csv(totals.to_frame().T, header=False) if frame.select_dtypes("number").size else ""
    return f"{_csv(frame)}{total}\nSource: our own count\n"


def _arff(frame):
    def quoted(text):
        escaped = str(text).replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
        return f"'{escaped}'"

    numeric = [kind.kind in "if" for kind in frame.dtypes]
    lines = ["% exported", "@RELATION table"]
    for name, is_number in zip(frame, numeric, strict=True):
        lines.append(f"@ATTRIBUTE {quoted(name)} {'REAL' if is_number else 'STRING'}")
    lines.append("@DATA")
    for row in frame.itertuples(index=False):
        cells = zip(row, numeric, strict=True)
        lines.append(",".join("?" if pd.isna(v) else str(v) if n else quoted(v) for v, n in cells))
    return "\n".join(lines)


def _grouped(frame):
    numbers = frame.select_dtypes("float")
    return _csv(frame.assign(**numbers.map(lambda value: f"{value:,}", na_action="ignore")))


def _renamed(frame):
    return _csv(frame.rename(columns=lambda n: unicodedata.normalize("NFD", f" {n.upper()} ")))


FORMS = {
    "tsv": lambda frame: _csv(frame, sep="\t"),
    "pipes": lambda frame: _csv(frame, sep="|"),
    "decimal commas": lambda frame: _csv(frame, sep=";", decimal=","),
    "thousands": _grouped,
    "all quoted": lambda frame: _csv(frame, quoting=1),
    "#N/A": lambda frame: _csv(frame, na_rep="#N/A"),
    "CRLF and BOM": lambda frame: _csv(frame, lineterminator="\r\n").encode("utf-8-sig"),
    "CR": lambda frame: _csv(frame, lineterminator="\r", quoting=2),
    "UTF-16": lambda frame: _csv(frame, sep="\t").encode("utf-16"),
    "title and notes": lambda frame: f"Report\n# note\n\n{_csv(frame)}\n\n# end\n",
    "other names' spelling": _renamed,
    "gzip": lambda frame: gzip.compress(_csv(frame).encode()),
    "xlsx": _xlsx,
    "xlsx with a title": lambda frame: _xlsx(frame, startrow=2, startcol=1),
    "xls": lambda frame: _xls(frame) if frame.shape[1] <= 256 else _xlsx(frame),
    "ods": _ods,
    "zip": lambda frame: zipped({"t/table.csv": _csv(frame), "__MACOSX/t/._table.csv": b"\0"}),
    "R's row names": lambda frame: frame.to_csv(index_label=False),
    "units": _with_units,
    "totals and a source": _with_footer,
    "joined files": lambda frame: _csv(frame[: len(frame) // 2]) + _csv(frame[len(frame) // 2 :]),
    "code fence": lambda frame: f"```csv\n{_csv(frame)}```\n",
    "parquet": lambda frame: frame.set_axis(frame.index[::-1].to_numpy() ** 2).to_parquet(),
    "jsonl": lambda frame: frame.to_json(orient="records", lines=True, double_precision=15),
    "arff": _arff,
}

STATS_FORMS = {
    "SPSS": lambda frame: stats_file(frame, "sav", compress=True),
    "Stata": lambda frame: stats_file(frame, "dta"),
    "SAS": lambda frame: stats_file(frame, "xport"),
}
"""For frames whose names are plain words, which is all that these formats allow."""
