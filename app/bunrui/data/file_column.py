"""One column of a file: its cells as they were stored, and as numbers if all plainly are."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bunrui.data.json_table import levels_of
from bunrui.data.shelf import Shelved, whole
from bunrui.data.spelling import MISSING_NUMBERS, value_text
from bunrui.data.table import Levels, moderate
from bunrui.numerics.arrays import Array
from bunrui.schemas.rows import Cell, ColumnType

Texts: TypeAlias = Any
"""An Arrow array of trimmed strings."""
_TRIED_FIRST = 100


@dataclass(eq=False)
class Column:
    size: int
    load: Callable[[], Texts | Shelved]
    numbers: Array | Shelved | None = None
    """The values, if all cells are missing or plain numbers with a decimal point."""
    exact: bool = False
    """Whether the file stores `numbers` as numbers, so that no decimal mark is in doubt."""
    declared: ColumnType | None = None
    tick: float | None = None
    """For durations, the seconds in the unit that the file counts them in."""
    cells: Sequence[Cell] | None = None
    """Where each cell has a type of its own, as in a workbook."""

    @classmethod
    def of(cls, cells: Sequence[Cell], declared: ColumnType | None = None) -> Self:
        """From trimmed texts, numbers, booleans and None."""

        def load() -> Texts:
            texts = ["" if c is None else c if isinstance(c, str) else value_text(c) for c in cells]
            return pa.chunked_array([texts], pa.string())

        plain = {float, type(None)}.issuperset(map(type, cells))
        numbers = moderate(np.array(cells, float)) if plain else None
        return cls(len(cells), load, numbers, True, declared, cells=cells)

    @cached_property
    def stored(self) -> Texts | Shelved:
        return self.load()

    @property
    def texts(self) -> Texts:
        return whole(self.stored)

    def levels(self) -> Levels:
        return text_levels(self.texts) if self.cells is None else levels_of(self.cells)

    def is_blank(self) -> bool:
        if self.numbers is not None and not np.isnan(whole(self.numbers)).all():
            return False
        return bool(pc.max(pc.binary_length(self.texts)).as_py() == 0)


def text_levels(cells: Texts) -> Levels:
    parts = cells.dictionary_encode().chunks  # they share the last one's dictionary
    codes = np.concatenate([part.indices.to_numpy() for part in parts], dtype=np.intp)
    return Levels(codes, parts[-1].dictionary.to_pylist())


def fill_with_numbers(room: Array, cells: Any) -> bool:
    """The usual case, which needs no pattern matching. False unless all are plain or missing."""
    if (is_text := cells.type == pa.string()) and _has_padded(cells):
        return False
    for gaps in (False, True):
        with suppress(pa.ArrowInvalid):
            # First a few, as Arrow words an error for each cell that fails.
            for some in (cells[:_TRIED_FIRST], cells) if is_text else (cells,):
                values = pc.cast(_without_missing(some) if gaps else some, pa.float64())
            parts = [part.to_numpy(zero_copy_only=False) for part in values.chunks]
            return moderate(np.concatenate([room[:0], *parts], out=room)) is not None
    return False


def _has_padded(cells: Texts) -> bool:
    """02134 may be a code."""
    zeros = cells.filter(pc.and_(pc.starts_with(cells, "0"), pc.ascii_is_decimal(cells)))
    return (pc.max(pc.binary_length(zeros)).as_py() or 0) > 1


def _without_missing(cells: Texts) -> Texts:
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING_NUMBERS)), None, cells)
