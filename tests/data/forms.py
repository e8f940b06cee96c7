"""A data frame saved in the forms that people send, by other libraries' writers."""

import gzip
import io
import unicodedata

import pandas as pd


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
    "parquet": lambda frame: frame.set_axis(frame.index[::-1].to_numpy() ** 2).to_parquet(),
    "jsonl": lambda frame: frame.to_json(orient="records", lines=True, double_precision=15),
    "arff": _arff,
}
