"""An answer for a caller who sent a data frame, or wants one."""

from importlib import import_module
from operator import attrgetter
from typing import Any

from pydantic_core import to_jsonable_python

from bunrui.frames.columns import answer_columns
from bunrui.frames.contributions import by_column
from bunrui.frames.plain import column_names, is_frame, plain
from bunrui.schemas.prediction import Prediction, Transformation

_OF_ALL_ROWS = ("model", "version", "classes", "calibrated", "positive", "threshold", "warnings")


def delivered(answer: Prediction | Transformation, data: Any, as_frame: bool) -> Any:
    if is_frame(data):
        _restore_cells(answer, data)
    return _frame(answer, data) if as_frame else answer


def _restore_cells(answer: Prediction | Transformation, frame: Any) -> None:
    """A file's cells come back as text, and a frame's should as they were, however it went."""
    own = {str(name).strip(): name for name in column_names(frame)}

    def cells(name: str, rows: slice | list[int]) -> list[Any]:
        column = frame[own[name]]
        return to_jsonable_python(plain(getattr(column, "iloc", column)[rows]), fallback=str)

    if answer.kept:
        answer.kept |= {name: cells(name, slice(None)) for name in answer.kept if name in own}
    if isinstance(answer, Prediction):
        explained = [one.contributions or [] for one in answer.explanations or ()]
        for by_row in (explained, answer.reasons or []):
            for name, (rows, contributions) in by_column(by_row, attrgetter("column")).items():
                if name in own:
                    for one, cell in zip(contributions, cells(name, rows), strict=True):
                        one.cell = cell


def _frame(answer: Prediction | Transformation, data: Any) -> Any:
    """Polars for Polars; otherwise pandas, with the input's index and the rest in `attrs`."""
    fields = answer.model_dump(exclude_none=True)
    columns = dict(answer_columns(fields, _spelt))
    if type(data).__module__.partition(".")[0] == "polars":
        return import_module("polars").DataFrame(columns, strict=False)
    try:
        pandas = import_module("pandas")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("as_frame needs pandas; pip install pandas.") from error
    index = data.index if isinstance(data, pandas.DataFrame | pandas.Series) else None
    frame = pandas.DataFrame(columns, index=index)
    frame.attrs = {name: fields[name] for name in _OF_ALL_ROWS if name in fields}
    return frame


def _spelt(label: object) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
