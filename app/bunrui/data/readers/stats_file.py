"""The files of SPSS, Stata and SAS."""

from importlib.util import find_spec
from typing import IO, Any

import pyarrow as pa

from bunrui.data.file_column import Column
from bunrui.data.limits import MAX_VALUES, check_expanded, check_size
from bunrui.data.readers import parser_process
from bunrui.data.readers.arrow_columns import arrow_column
from bunrui.data.readers.isolation import Isolated
from bunrui.data.spelling import value_text
from bunrui.data.table import EmptyTableError, Table
from bunrui.data.text_table import TextTable
from bunrui.errors import InputError, needs_extra, quote
from bunrui.schemas.rows import ReadOptions

PACKAGES = {"sav": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xpt": "SAS"}
_DAY = 86_400


def read_stats(file: IO[bytes], kind: str, options: ReadOptions) -> Table:
    with needs_extra("stats", f"Reading {PACKAGES[kind]} files"):
        if find_spec("pyreadstat") is None:  # only the parser's process imports it
            raise ModuleNotFoundError("pyreadstat")
    content = file.read()
    check_expanded(len(content))
    variables = Isolated(content, kind, len(content), "save it as Parquet or CSV").read(
        parser_process.variables, kind, options.encoding, MAX_VALUES
    )
    if not (variables and variables[0][1]):
        raise EmptyTableError("The file has no rows.")
    check_size(len(variables[0][1]), len(variables))
    check_expanded(sum(_spelt_size(values, labels) for _, values, _, labels in variables))
    columns = [_column(*variable) for variable in variables]
    return TextTable(columns, [(variable[0] or "").strip() for variable in variables], ".")


def _spelt_size(values: list[Any], labels: dict[Any, str]) -> int:
    """A long label or text is stored once, and can stand in every row."""
    if not (labels or str in map(type, values[:1])):
        return 0
    return sum(len(str(labels.get(value, value))) for value in values)


def _column(name: str, values: list[Any], storage: str, labels: dict[Any, str]) -> Column:
    # A measurement may have a label or two, such as 99 for "refused", and is still a measurement.
    distinct = set(values) - {None, ""} if labels else set()
    if labels and 2 * len(distinct & labels.keys()) >= len(distinct):
        names = {value: labels.get(value) or value_text(value) for value in distinct}
        return arrow_column(pa.chunked_array([list(map(names.get, values))], pa.string()), True)
    try:
        if storage == "seconds":
            return _time_column(values)
        return arrow_column(
            pa.chunked_array([values], pa.float32() if storage == "float" else None)
        )
    except (pa.ArrowException, OverflowError, ValueError) as error:
        raise InputError(f"Variable {quote(name)} is damaged.", code="malformed_file") from error


def _time_column(seconds: list[float | None]) -> Column:
    of_day = all(value is None or 0 <= value < _DAY for value in seconds)
    ticks = [None if value is None else round(value * 1e6) for value in seconds]
    column = arrow_column(pa.chunked_array([ticks], (pa.time64 if of_day else pa.duration)("us")))
    column.tick = None if of_day else 1.0
    return column
