"""An answer as CSV: one row for each row of the input, in order."""

from typing import Any

from bunrui.data.csv_output import write_csv
from bunrui.data.spelling import value_text
from bunrui.frames.columns import Columns, answer_columns


def as_csv(answer: dict[str, Any]) -> bytes:
    return write_csv(columns_of(answer))


def columns_of(answer: dict[str, Any]) -> Columns:
    return answer_columns(answer, value_text)
