"""The rows under a header that are not data: repeated headers, notes, totals and other tables.

When scoring, a row that could be data always is, since its caller waits for an answer.
"""

import re
from collections.abc import Iterator

from bunrui.data.readers.body import Body, Row, Shape, equal_to
from bunrui.data.readers.layout import Layout, is_comment, is_rule, is_word
from bunrui.data.readers.totals import Totals
from bunrui.data.spelling import DecimalMark
from bunrui.data.table import loose
from bunrui.errors import InputError, quote_all

_NOTE = re.compile(
    r"(?:data )?(?:sources?|notes?|footnotes?|remarks?|legend|quelle|fuente|fonte)\s?\d?\s?:"
    r"|[(（]?(?:出典|出所|資料|注|備考)\d?[:：)）]"
    r"|(?:generated|exported|printed|downloaded|created|updated)(?::| on| by| at| from| \d)"
    r"|copyright\b|end of (?:report|file|data|table)\b|\(?\d+ (?:rows?|records?)\b"
    r"|[©※†]|\*+\s?\w|#+\s|//\s|```",
    re.IGNORECASE,
)
_SENTENCE_WORDS = 4


class Asides:
    def __init__(
        self, body: Body, layout: Layout, decimal: DecimalMark | None, scoring: bool
    ) -> None:
        self.body, self.layout, self.scoring = body, layout, scoring
        self.shape = Shape(body, layout.numeric)
        self.after_a_gap = {body.tail[-rows] for rows in body.gaps if 0 < rows < len(body.tail)}
        self.found: dict[Row, str] = {}
        """What each row that is not data is."""
        self._add("repeated headers", self._repeated_headers())
        self._add("notes", self._notes())
        self._add("another table", self._other_table())
        self._add("totals", iter(Totals(self.shape, self.found, decimal, scoring).find()))

    def _add(self, kind: str, rows: Iterator[Row]) -> None:
        self.found = dict.fromkeys(list(rows), kind) | self.found

    def _repeated_headers(self) -> Iterator[Row]:
        """With the titles and units that joined files repeat around them."""
        header, above = _key(self.layout.header or []), set(map(_key, self.layout.above))
        ragged = [row for row in self.body.ragged if _key(row.cells) in above]
        yield from ragged
        names = [(at, name) for at, name in enumerate(self.layout.header or []) if is_word(name)]
        # In a lone column of texts, one that equals the name is no sign of anything.
        if not names or not (len(header) > 1 or self.shape.numeric):
            return
        strays = {row for cells in self.body.strays.values() for row in cells}
        at, name = min(names, key=lambda pair: pair[0] not in self.shape.numeric)
        equal = self.body.where(at, equal_to(name)) if at < self.shape.width else []
        repeats = []
        for row in self.body.rows({*equal, *strays}):
            if _key(row.cells) == header:
                repeats.append(row)
            elif sorted(_key(row.cells)) == sorted(header):
                raise InputError(
                    f"The header comes again in another order ({quote_all(row.cells)}); give the "
                    "joined files the same order of columns.",
                    code="malformed_file",
                )
        yield from repeats
        if len(above) > 1:
            reach = range(-len(self.layout.above), len(self.layout.above))
            near = self.body.rows({row.position + step for row in repeats for step in reach})
            yield from (row for row in near if _key(row.cells) in above)

    def _notes(self) -> Iterator[Row]:
        body = self.body
        headers = {row.position for row in self.found}
        strays = {row for cells in body.strays.values() for row in cells}
        for row in [*body.ragged, *body.rows({*strays, *(at - 1 for at in headers)})]:
            heads_a_part = row.position + (not row.ragged) in headers
            titles = heads_a_part and row in self.after_a_gap and self.shape.width > 1
            if row not in self.found and (
                self._is_note(row, heads_a_part, heads_a_part)
                or (titles and len(row.filled) == 1 and is_word(row.filled[0][1]))
            ):
                yield row
        closing: list[Row] = []  # the last rows, as far up as they could be notes
        for row in reversed(body.tail):
            if not (row in self.found or self._is_note(row, True, True)):
                break
            closing.append(row)
        apart = False
        for row in reversed(closing):
            apart = apart or row in self.after_a_gap
            if row not in self.found and self._is_note(row, apart, True):
                apart = True
                yield row

    def _is_note(self, row: Row, apart: bool, outside: bool) -> bool:
        """`apart`: set off from the data above. `outside`: with no more of that data below."""
        if not row.filled:
            return False
        if (row.ragged and is_comment(row.cells)) or (
            is_rule(row.cells) and (row.ragged or not self.scoring)
        ):
            return True
        (at, cell), lone = row.filled[0], len(row.filled) == 1
        marked = bool(_NOTE.match(cell))
        sentence = len(cell.split()) >= _SENTENCE_WORDS
        if at in self.shape.numeric:
            if not (is_word(cell) or marked):
                return False
            if marked:
                return lone or bool(row.ragged) or (outside and not self.shape.recurs(row))
            prose = sentence and all(is_word(other) for _, other in row.filled)
            if row.ragged:
                return prose or (lone and outside)
            return lone and (sentence or (apart and not self.scoring))
        if self.shape.width == 1:
            return False
        if row.ragged:  # it may be a row cut short
            return marked or (apart and lone and is_word(cell) and not self.shape.recurs(row))
        if self.scoring:
            sure = lone and marked and apart
        else:  # a note's own commas may have parted it
            sure = (marked and 2 * len(row.filled) <= self.shape.width) or (
                lone and apart and sentence
            )
        return outside and sure and not self.shape.recurs(row)

    def _other_table(self) -> Iterator[Row]:
        tail = self.body.tail
        for start in (at for at, row in enumerate(tail) if row in self.after_a_gap):
            if any(self.found.get(row) == "repeated headers" for row in tail[start:]):
                continue
            block = [row for row in tail[start:] if row not in self.found]
            rows = block[1:] if block and len(block[0].filled) == 1 else block  # under its title
            if len(rows) > 1 and self._is_another_table(rows):
                yield from block
                return

    def _is_another_table(self, rows: list[Row]) -> bool:
        shape, first = self.shape, rows[0]
        names = [cell for _, cell in first.filled]
        if shape.fits(first) or not is_word(names[0]) or shape.recurs(first):
            return False
        full = [row for row in rows if not (row.ragged or shape.is_sparse(row))]
        if len(set(names)) == len(names) > 1 and all(map(is_word, names)):
            # Under a heading of their own, a few rows are a summary even if they would fit.
            few = not self.scoring and 4 * len(rows) < self.body.size
            like_data = [
                row for row in rows[1:] if shape.fits(row) and (self.scoring or row in full)
            ]
            return (few and shape.words_among_numbers(first) > 1) or not like_data
        return not full and all(
            is_word(row.filled[0][1])
            and (row.ragged or row.filled[0][0] in shape.numeric)
            and not shape.recurs(row)
            for row in rows
        )


def _key(cells: list[str] | tuple[str, ...]) -> tuple[str, ...]:
    """A joined file's first cell may still have its byte order mark, before its quotes."""
    return tuple(loose(cell.lstrip("\ufeff").strip('"')) for cell in cells if cell)
