"""Weka's ARFF. Its last attribute is the label."""

import re
from collections.abc import Iterator
from typing import Any

import arff
import numpy as np
from scipy import sparse

from bunrui.data.file_column import Column, text_levels
from bunrui.data.limits import check_size, check_values, check_width
from bunrui.data.readers.survey import initials, occurrences, survey
from bunrui.data.readers.text import TextFile
from bunrui.data.sparse_table import SparseTable
from bunrui.data.spelling import value_text
from bunrui.data.table import Levels, Table, moderate
from bunrui.data.text_table import TextTable
from bunrui.errors import InputError, shorten

_START = re.compile(r"(?:\s*%[^\r\n]*[\r\n])*+\s*@relation\s", re.IGNORECASE)
_DATE = re.compile(r"""^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+))\s+date\b.*""", re.IGNORECASE)
_INTEGER = re.compile(r"^(@attribute\s.*\s)integer$", re.IGNORECASE)
_KEYWORD = re.compile(r"^(@\w+)\s+")


def looks_like_arff(text: str) -> bool:
    return _START.match(text) is not None


class _Outline:
    """What the first characters of the lines show."""

    def __init__(self, file: TextFile) -> None:
        self.declarations, self.is_sparse = 0, True
        survey(self._counts(file), self._check)

    def _counts(self, file: TextFile) -> Iterator[tuple[int, int]]:
        for piece in file.pieces():
            firsts = initials(piece)
            rows = firsts.translate(None, b"\n%@")
            self.declarations += firsts.count(b"@")
            self.is_sparse &= not rows.strip(b"{")
            yield len(rows), len(rows) + occurrences(piece, b",")

    def _check(self, rows: int, values: int) -> None:
        check_width(columns := self.declarations - 2)  # all but @relation and @data
        if not self.is_sparse:
            check_size(rows, columns)
        check_values(rows, values if self.is_sparse else rows * columns)


def read_arff(file: TextFile) -> Table:
    is_sparse = _Outline(file).is_sparse
    lines = (_readable(line.strip()) for line in file.lines())
    try:
        parsed = arff.load(lines, return_type=arff.LOD if is_sparse else arff.DENSE)
    except InputError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        cause = shorten(str(error)) if isinstance(error, arff.ArffException) else "A line is wrong."
        line = f" at line {error.line}" if isinstance(error, arff.ArffException) else ""
        detail = f"The ARFF file cannot be read{line}: {cause.rstrip('.')}."
        raise InputError(detail, code="malformed_file") from error
    if not parsed["data"]:
        raise InputError("The file has no rows.", code="no_rows")
    names, kinds = map(list, zip(*parsed["attributes"], strict=True))
    table = _sparse_table(parsed["data"], names, kinds) if is_sparse else None
    if table is None:
        check_size(rows := len(parsed["data"]), len(names))
        check_values(rows, rows * len(names))
        columns = [_column(parsed["data"], at, kind) for at, kind in enumerate(kinds)]
        table = TextTable(columns, names, ".")
    table.label_column = len(names) - 1
    return table


def _readable(line: str) -> str:
    """liac-arff knows no dates, cuts the fraction from an integer, and needs plain spaces."""
    if not line.startswith("@"):
        return line
    return _INTEGER.sub(r"\1numeric", _DATE.sub(r"\1 string", _KEYWORD.sub(r"\1 ", line)))


def _column(rows: list[Any], position: int, kind: Any) -> Column:
    nominal = isinstance(kind, list)
    unstated = kind[0] if nominal and kind else 0
    cells = (
        row.get(position, unstated) if isinstance(row, dict) else row[position] for row in rows
    )
    if kind in ("NUMERIC", "REAL"):
        return Column.of([None if cell is None else float(cell) for cell in cells])
    texts = ["" if cell is None else value_text(cell) for cell in cells]
    return Column.of(texts, "category" if nominal else None)


def _sparse_table(rows: list[dict[int, Any]], names: list[str], kinds: list[Any]) -> Table | None:
    """If all but the label are numbers, with none missing."""
    last = len(names) - 1
    cells = [(at, *cell) for at, row in enumerate(rows) for cell in row.items() if cell[0] != last]
    if not set(map(str, kinds[:-1])) <= {"NUMERIC", "REAL"}:
        return None
    row, column, value = np.array(cells, float).reshape(-1, 3).T
    if np.isnan(value).any() or moderate(value) is None:
        return None
    matrix = sparse.csr_array((value, (row.astype(int), column.astype(int))), (len(rows), last))
    return _SparseArff(matrix, names, text_levels(_column(rows, last, kinds[-1]).texts))


class _SparseArff(SparseTable):
    def __init__(self, matrix: Any, names: list[str], labels: Levels) -> None:
        super().__init__(matrix)
        self.header, self.width, self.labels = names, len(names), labels

    def declared(self, position: int) -> Any:
        return "category" if position == self.width - 1 else "number"

    def levels(self, position: int) -> Levels:
        return self.labels if position == self.width - 1 else super().levels(position)
