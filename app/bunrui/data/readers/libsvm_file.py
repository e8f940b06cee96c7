"""LIBSVM's sparse format: `label index:value …`, one row a line."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from bunrui.data.file_column import Texts, text_levels
from bunrui.data.limits import MAX_COLUMNS, check_values
from bunrui.data.readers.layout import Expected
from bunrui.data.readers.survey import filled_lines, occurrences, survey
from bunrui.data.readers.text import TextFile
from bunrui.data.sparse_table import SparseTable
from bunrui.data.table import Levels, Table
from bunrui.errors import InputError, quote
from bunrui.numerics.arrays import Array, Matrix
from bunrui.schemas.fields import LARGEST
from bunrui.schemas.rows import ReadOptions

_LINE = re.compile(r"\s*(?:[^\s,;:]+\s+)?(?:qid:\d+\s+)?\d+:[^\s,;:]+(?:\s+\d+:[^\s,;:]*)*\s*")
_PAIR = r"^[0-9]{1,9}:[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"


def looks_like_libsvm(text: str) -> bool:
    lines = (line.partition("#")[0] for line in text[: 1 << 16].splitlines()[:50])
    # A row of zeros is its label alone, which says nothing either way.
    telling = [line[:2000].rpartition(" ")[0] if len(line) > 2000 else line for line in lines]
    telling = [line for line in telling if ":" in line or not _is_bare_label(line)]
    return bool(telling) and _LINE.fullmatch(telling[0]) is not None


def _is_bare_label(line: str) -> bool:
    return re.fullmatch(r"\s*[^\s,;]*\s*", line) is not None


class _LibsvmTable(SparseTable):
    def __init__(self, matrix: Matrix, labels: Levels, lines: Array, first_index: int) -> None:
        super().__init__(matrix)
        self.labels, self.lines, self.first_index = labels, lines, first_index

    def where(self, row: int) -> str:
        return f"Line {self.lines[row]}"

    def own_labels(self) -> Levels:
        return self.labels


class _Rows(NamedTuple):
    lines: Array
    sizes: Array
    """How many pairs each has."""
    indices: Array
    values: Array


def read_libsvm(file: TextFile, options: ReadOptions, expected: Expected) -> Table:
    counts = ((filled_lines(piece, b"#"), occurrences(piece, b":")) for piece in file.pieces())
    survey(counts, check_values)
    (lines, sizes, index, value), labels = _all_rows(
        file, 0 if expected.known else options.first_index or 0
    )
    first_index = _first_index(index, options, expected)
    width = expected.features or int(index.max(initial=first_index)) + 1 - first_index
    index -= first_index
    outside = (index < 0) | (index >= width)
    unknown = len(np.unique(index[outside & (value != 0)]))
    index[outside], value[outside] = 0, 0
    ends = np.append(np.int32(0), sizes.cumsum(dtype=np.int32))
    matrix = sparse.csr_array((value, index, ends), shape=(len(lines), width))
    matrix.eliminate_zeros()
    matrix.sort_indices()
    table = _LibsvmTable(matrix, labels, lines, first_index)
    if unknown:
        table.notes = [f"Ignored {unknown:,} of the file's indices, which have no column."]
    return table


def _all_rows(file: TextFile, least_index: int) -> tuple[_Rows, Levels]:
    parts, line = [], 1
    for piece in file.pieces():
        lines = pc.split_pattern(pa.array([piece], pa.string()), "\n").flatten()
        lines = pc.replace_substring_regex(lines, r"#.*|\sqid:[0-9]+", "")
        lines = pc.utf8_trim_whitespace(lines)
        if len(filled := np.flatnonzero(pc.binary_length(lines).to_numpy())):
            parts.append(_rows(lines.take(filled), (line + filled).astype(np.int32), least_index))
        line += len(lines) - 1
    if not parts:
        raise InputError("The file has no rows.", code="no_rows")
    rows, labels = zip(*parts, strict=True)
    joined = _Rows(*map(np.concatenate, zip(*rows, strict=True)))
    return joined, text_levels(pa.chunked_array(labels))


def _rows(lines: Texts, numbers: Array, least_index: int) -> tuple[_Rows, Texts]:
    """With their labels."""
    tokens = pc.utf8_split_whitespace(lines)
    row, flat = pc.list_parent_indices(tokens).to_numpy(), tokens.flatten()
    firsts = pc.list_element(tokens, 0)
    labelled = pc.invert(pc.match_substring(firsts, ":"))
    is_pair = np.ones(len(flat), bool)
    is_pair[tokens.offsets.to_numpy()[:-1]] = ~labelled.to_numpy(zero_copy_only=False)
    row, pairs = row[is_pair], flat.filter(is_pair)

    def refuse(bad: Any, complaint: str) -> None:
        if len(at := np.flatnonzero(bad)):
            raise InputError(
                f"Line {numbers[row[at[0]]]}: {quote(pairs[at[0]].as_py())} {complaint}.",
                code="bad_cell",
            )

    refuse(pc.invert(pc.match_substring_regex(pairs, _PAIR)), "is not index:number")
    parts = pc.split_pattern(pairs, ":")
    index = pc.cast(pc.list_element(parts, 0), pa.int64()).to_numpy()
    value = pc.cast(pc.list_element(parts, 1), pa.float64()).to_numpy()
    refuse(np.abs(value) > LARGEST, f"is beyond ±{LARGEST:g}")
    refuse(index > MAX_COLUMNS, f"has an index past the limit of {MAX_COLUMNS:,}")
    refuse(_repeats(row, index), "repeats an index of its line")
    refuse(index < least_index, "comes before first_index")
    sizes = np.bincount(row, minlength=len(numbers)).astype(np.int32)
    return _Rows(numbers, sizes, index.astype(np.int32), value), pc.if_else(labelled, firsts, "")


def _repeats(row: Array, index: Array) -> Array:
    keys = row.astype(np.int64) * (MAX_COLUMNS + 1) + index
    order = np.argsort(keys, kind="stable")
    repeats = np.zeros(len(keys), bool)
    repeats[order[1:]] = np.diff(keys[order]) == 0
    return repeats


def _first_index(index: Array, options: ReadOptions, expected: Expected) -> int:
    """The training file's numbering holds, unless this file looks shifted against it."""
    if options.first_index is not None:
        return options.first_index
    seen = int(index.min(initial=1))
    if expected.first_index is None or expected.features is None:
        return seen
    last, highest = expected.first_index + expected.features - 1, int(index.max(initial=0))
    if (seen < expected.first_index and highest < last) or (
        seen > expected.first_index and highest == last + 1
    ):
        raise InputError(
            f"The model's features are numbered {expected.first_index} to {last} and this file's "
            f"{seen} to {highest}; set first_index to the number of its first feature.",
            code="ambiguous_index",
        )
    return expected.first_index
