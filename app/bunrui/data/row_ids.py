"""The ids under which answers are kept. Each is text, so 7 and "7" are one."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from bunrui.data.schema import Schema
from bunrui.data.table import Table
from bunrui.errors import InputError, count, quote
from bunrui.schemas.fields import EXACT_WHOLE, canonical_name
from bunrui.schemas.prediction import ModelRequest, PredictRequest

MAX_ID_LENGTH = 200
_UNSTORABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")


def numbered(row: int) -> str:
    return f"Row {row + 1}"


def id_texts(cells: Sequence[Any], where: Callable[[int], str] = numbered) -> list[str]:
    texts = []
    for cell in cells:
        try:
            texts.append(_id_text(cell))
        except ValueError as fault:
            raise InputError(f"{where(len(texts))} has {fault}.", code="invalid_id") from None
    return texts


def _id_text(cell: object) -> str:
    if type(cell) is int:
        cell = str(cell)
    elif isinstance(cell, float) and cell.is_integer():  # as spreadsheets store whole numbers
        if abs(cell) >= EXACT_WHOLE:
            raise ValueError(f"the id {quote(cell)}, which has lost digits; store it as text")
        return str(int(cell))
    elif not (cell is None or isinstance(cell, str)):
        raise ValueError(f"the id {quote(cell)}, which is neither text nor an integer")
    if not (text := canonical_name((cell or "").strip())):
        raise ValueError("no id")
    if len(text) > MAX_ID_LENGTH:
        raise ValueError(f"the id {quote(text)}, which is over {MAX_ID_LENGTH} characters long")
    if _UNSTORABLE.search(text):
        raise ValueError(f"the id {quote(text)}, which holds a control character")
    return text


def bare_id_column(request: ModelRequest, table: Table, schema: Schema) -> int | None:
    """Where columns go by position, that of the ids, which is not to be read as a feature."""
    column = request.id_column if isinstance(request, PredictRequest) else None
    if column is None or table.header is not None or table.width != len(schema.names) + 1:
        return None
    return table.position(column, "id_column")


def has_ids(request: PredictRequest) -> bool:
    return request.ids is not None or request.id_column is not None


def ids_of_rows(request: PredictRequest, table: Table) -> tuple[list[Any], list[str]]:
    """One id for each row: as the caller wrote it, and as it is kept."""
    if request.id_column is None:
        given: list[Any] = request.ids or []
        if len(given) != table.size:
            detail = f"There are {count(table.size, 'row')} and {count(len(given), 'id')}."
            raise InputError(detail, code="wrong_length")
    else:
        given = table.cells(table.position(request.id_column, "id_column"))
    texts = id_texts(given, table.where)
    if len(set(texts)) < len(texts):
        first: dict[str, int] = {}
        row = next(at for at, text in enumerate(texts) if first.setdefault(text, at) != at)
        raise InputError(
            f"{table.where(row)} repeats the id {quote(given[row])}; each row needs its own.",
            code="duplicate_id",
        )
    return [int(cell) if isinstance(cell, float) else cell for cell in given], texts
