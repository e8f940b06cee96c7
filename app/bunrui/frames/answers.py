"""An answer as a data frame, with the columns that it has as CSV."""

from importlib import import_module
from typing import Any

from bunrui.frames.plain import column_names, is_frame, plain
from bunrui.schemas.prediction import Prediction, Transformation

_BY_ROW = {"labels": "label", "sets": "set", "novelty": "novelty", "explanations": "explanation"}
_BY_CLASS = {"scores": "score", "probabilities": "probability"}


def with_own_cells(kept: dict[str, list[Any]] | None, data: Any) -> dict[str, list[Any]] | None:
    """A file's kept cells come back as text, and a frame's should as they were."""
    if not (kept and is_frame(data)):
        return kept
    own = {str(name).strip(): name for name in column_names(data)}
    return {name: plain(data[own[name]]) if name in own else of for name, of in kept.items()}


def answer_frame(answer: Prediction | Transformation, data: Any) -> Any:
    """Polars for Polars; otherwise pandas, with the input's index and the rest in `attrs`."""
    fields = answer.model_dump(exclude_none=True)
    columns = {name: fields.pop(field) for field, name in _BY_ROW.items() if field in fields}
    for field, prefix in _BY_CLASS.items():
        if (rows := fields.pop(field, None)) is not None:
            for at, label in enumerate(fields["classes"]):
                columns[f"{prefix}_{_spelt(label)}"] = [row[at] for row in rows]
    for at, values in enumerate(zip(*fields.pop("vectors", ()), strict=True), 1):
        columns[f"component_{at}"] = list(values)
    kept = {f"input {n}" if n in columns else n: of for n, of in fields.pop("kept", {}).items()}
    if type(data).__module__.partition(".")[0] == "polars":
        return import_module("polars").DataFrame(kept | columns, strict=False)
    try:
        pandas = import_module("pandas")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("as_frame needs pandas; pip install pandas.") from error
    index = data.index if isinstance(data, pandas.DataFrame | pandas.Series) else None
    frame = pandas.DataFrame(kept | columns, index=index)
    frame.attrs = fields
    return frame


def _spelt(label: object) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
