"""Counts a text's rows before any is parsed, which takes little time and no memory."""

from collections.abc import Callable, Iterable

import numpy as np

from bunrui.numerics.arrays import Array

LINE_FEED = ord("\n")


def survey(counts: Iterable[tuple[int, int]], check: Callable[[int, int], None]) -> None:
    """Adds up the rows and the values of each piece, and stops as soon as `check` refuses them."""
    rows = values = 0
    for more_rows, more_values in counts:
        check(rows := rows + more_rows, values := values + more_values)


def codes_of(piece: bytes) -> Array:
    return np.frombuffer(piece, np.uint8)


def occurrences(piece: bytes, *characters: bytes) -> int:
    """Several times as quick as bytes.count, where they are many."""
    codes = codes_of(piece)
    return sum(int(np.count_nonzero(codes == ord(one))) for one in characters if one in piece)


def initials(piece: bytes, blanks: bytes = b" \t") -> bytes:
    """Each line's first character that is not blank. That of an empty line is its line feed."""
    codes = codes_of(piece)
    found = piece[:1] + codes[1:][codes[:-1] == LINE_FEED].tobytes()
    if any(blank in found for blank in blanks):
        return initials(piece.translate(None, blanks), b"")
    return found


def filled_lines(piece: bytes, comments: bytes) -> int:
    """`comments` are the characters that start a line which is no row."""
    return len(initials(piece).translate(None, b"\n" + comments))
