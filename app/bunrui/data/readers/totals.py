"""Rows of totals and subtotals, told from data by their sums."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bunrui.data.readers.body import Row, Shape
from bunrui.data.readers.layout import is_word
from bunrui.data.shelf import whole
from bunrui.data.spelling import DecimalMark
from bunrui.numerics.arrays import Array

_SUMS = (
    r"(?:(?:grand|sub|sous)[ -]?)?tota(?:l|ls|le|al)(?::? [^ ]+){0,3}|(?:[^ ]+ ){1,3}(?:sub)?total"
    r"|sum|summe|zwischensumme|gesamt|gesamtergebnis|insgesamt|somme|suma|soma|razem|итого|всего"
    r"|.{0,20}(?:合計|小計|総計|集計|合计|小计|总计|합계|소계)|計"
)
_STATISTICS = r"average|avg|mean|median|min|max|minimum|maximum|count|sd|std|stdev|mittelwert|平均"
_MARKER = rf"(?i)^(?:{_SUMS}|{_STATISTICS})[:.]?$"
_is_marker = re.compile(_MARKER).match
_MOST_COLUMNS = 30
"""That are added up. They are evidence enough."""


class Totals:
    def __init__(
        self, shape: Shape, skipped: Collection[Row], decimal: DecimalMark | None, scoring: bool
    ) -> None:
        self.shape, self.body, self.decimal, self.scoring = shape, shape.body, decimal, scoring
        self.skipped = {row.position for row in skipped if not row.ragged}
        self.tail = [row for row in self.body.tail if row not in skipped]
        self.values = lru_cache(2)(self._values)

    def find(self) -> set[Row]:
        marked = self._marked()
        found = self._proven(marked)
        for row in reversed(self.tail):
            if not (row in found or self._closes_the_table(row, marked, bool(found))):
                break
            found.add(row)
        return found

    def _marked(self) -> dict[Row, str]:
        """Subtotals leave a marker near an end, so a clean file is never searched."""
        ends = [*self.body.rows([0]), *self.tail]
        columns = {at for row in ends for at, cell in _texts(row) if _is_marker(cell)}
        test = partial(pc.match_substring_regex, pattern=_MARKER)
        places = {
            row for at in columns if at < self.shape.width for row in self.body.where(at, test)
        }
        places -= self.skipped
        if 2 * len(places) > self.body.size + 1:  # most rows cannot be the sums of the others
            return {}
        rows = [*self.body.rows(places), *(row for row in self.tail if row.ragged)]
        markers = {row: [cell for _, cell in _texts(row) if _is_marker(cell)] for row in rows}
        return {row: cells[0].casefold() for row, cells in markers.items() if cells}

    def _proven(self, marked: dict[Row, str]) -> set[Row]:
        """A class called Total may hit a sum by chance, so rows with one marker stand together."""
        rows = [row for row in marked if not row.ragged]
        if not rows:
            return set()
        places = np.array([row.position for row in rows])
        data = np.ones(self.body.size, bool)
        data[[*places, *self.skipped]] = False
        # A total covers the rows since the last one or since the last of its kind, those up to the
        # next, or all.
        kinds = defaultdict[str, list[int]](list)
        for at, row in enumerate(rows):
            kinds[marked[row]].append(at)
        since_its_kind = np.zeros_like(places)
        for members in kinds.values():
            since_its_kind[members[1:]] = places[members[:-1]]
        start, end = np.zeros_like(places), np.full_like(places, self.body.size)
        spans = [
            (np.append(0, places[:-1]), places),
            (since_its_kind, places),
            (places, np.append(places[1:], self.body.size)),
            (start, end),
        ]
        columns = sorted({at for row in rows[-10:] for at in self._stated(row)})
        hits, filled, terms = self._compare(columns, places, data, spans)
        hits *= 2 * hits >= filled
        adds_up, evidence = hits.max(axis=0) > 0, (hits * (terms > 1)).max(axis=0)
        # One sum may be chance, unless the marker is all else that its row holds.
        bare = np.array([len({cell for _, cell in _texts(row)}) == 1 for row in rows])
        evidence += bare & (terms.max(axis=0) > 3) & (evidence > 0)
        most_add_up = adds_up.mean() > 0.8 and evidence.sum() >= max(2, len(kinds) / 2)
        return {
            rows[at]
            for members in kinds.values()
            if most_add_up or (adds_up[members].mean() > 0.8 and evidence[members].sum() > 1)
            for at in members
            if adds_up[at]
        }

    def _compare(
        self, columns: list[int], places: Array, data: Array, spans: list[tuple[Any, Any]]
    ) -> tuple[Array, Array, Array]:
        """For each span and row: its sums or means, its numbers, and the most terms in a sum."""
        hits, terms = np.zeros((2, len(spans), len(places)), int)
        filled = np.zeros(len(places), int)
        for at in columns:
            values = self.values(at)
            stated, counted = values[places], data & ~np.isnan(values)
            filled += ~np.isnan(stated) & (stated != 0)
            addends = np.where(counted, values, 0)
            running = [np.append(0, np.cumsum(of)) for of in (addends, counted, addends != 0)]
            for span, (start, stop) in enumerate(spans):
                total, count, nonzero = (of[stop] - of[start] for of in running)
                hit = _rounds_to(total, stated)
                if span == len(spans) - 1:
                    hit |= _rounds_to(total / np.maximum(count, 1), stated) & (stated % 1 != 0)
                hits[span] += hit
                terms[span] = np.maximum(terms[span], nonzero * hit)
        return hits, filled, terms

    def _closes_the_table(self, row: Row, marked: dict[Row, str], beside_a_total: bool) -> bool:
        """For a row with no data under it."""
        if row not in marked:
            return not row.ragged and self._is_unmarked_sum(row, marked)
        if self.shape.recurs(row):
            return False
        if not self.shape.fits(row):
            first, cell = row.filled[0]
            return bool(_is_marker(cell) and (row.ragged or first in self.shape.numeric))
        alone = len({cell for _, cell in _texts(row)}) == 1
        gapped = any(at not in self.shape.numeric and not row.cells[at] for at in self.shape.used)
        return not self.scoring and alone and (gapped or beside_a_total or len(row.filled) == 1)

    def _is_unmarked_sum(self, row: Row, marked: Collection[Row]) -> bool:
        stated = self._stated(row)
        sparse = self.shape.is_sparse(row)
        if len(stated) < (1 if sparse and not self.scoring else 2):
            return False
        above = [other for other in self.tail if other.order < row.order and not other.ragged]
        words = [(at, cell) for at, cell in _texts(row) if is_word(cell)]
        seen = any(other.cells[at] == cell for at, cell in words for other in above)
        if seen or not (sparse or words):
            return False
        others = [*self.skipped, *(of.position for of in marked if not of.ragged)]
        for at in stated:
            values = self.values(at)
            addends = np.delete(values[: row.position], [of for of in others if of < row.position])
            addends = addends[np.abs(addends) > 0]
            if len(addends) < 4 or not _rounds_to(addends.sum(), values[row.position]):
                return False
        return True

    def _stated(self, row: Row) -> list[int]:
        """The columns in which a row has a number that could be a telling sum."""
        cells = ((at, cell) for at, cell in row.filled if at in self.shape.numeric)
        return [at for at, cell in cells if cell.strip("0.,-") and not is_word(cell)][
            :_MOST_COLUMNS
        ]

    def _values(self, at: int) -> Array:
        """Roughly read, and only as evidence."""
        column = self.body.columns[at]
        if column.numbers is not None:
            return whole(column.numbers)
        mark = self.decimal or "."
        digits = pc.replace_substring_regex(column.texts, f"[^0-9{mark}-]", "")
        digits = pc.replace_substring(digits, ",", ".")
        plain = pc.match_substring_regex(digits, r"^-?[0-9]{1,30}(\.[0-9]*)?$")
        values = pc.if_else(plain, digits, None).cast(pa.float64()).to_numpy()
        if column.cells is None:
            return values
        pairs = zip(column.cells, values, strict=True)
        return np.array([cell if isinstance(cell, float) else read for cell, read in pairs])


def _texts(row: Row) -> list[tuple[int, str]]:
    return [(at, cell) for at, cell in row.filled if not cell[-1].isdigit() or is_word(cell)]


def _rounds_to(exact: Any, stated: Any) -> Any:
    """As far as the stated number has digits, and to within a hundredth."""
    error = np.abs(exact - stated)
    step = np.select([np.round(stated, n) == stated for n in range(5)], 0.1 ** np.arange(5), 0)
    allowed = np.minimum(step, np.abs(stated) / 100) * 0.51 + np.abs(stated) * 1e-7
    return (error <= allowed) & (stated != 0)
