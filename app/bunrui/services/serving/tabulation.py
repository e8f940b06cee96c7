"""An answer as CSV: one row for each row of the input, in order."""

from typing import Any

import numpy as np

from bunrui.data.csv_output import write_csv
from bunrui.data.spelling import value_text

_BY_ROW = {"labels": "label", "sets": "set", "novelty": "novelty", "explanations": "explanation"}
_BY_CLASS = {"scores": "score", "probabilities": "probability"}


def _listed(values: Any) -> list[Any]:
    return values.tolist() if isinstance(values, np.ndarray) else values


def as_csv(answer: dict[str, Any]) -> bytes:
    return write_csv(columns_of(answer))


def columns_of(answer: dict[str, Any]) -> list[tuple[str, list[Any]]]:
    columns = [(name, _listed(answer[field])) for field, name in _BY_ROW.items() if field in answer]
    for field, prefix in _BY_CLASS.items():
        names = [f"{prefix}_{value_text(label)}" for label in answer.get("classes", ())]
        if field in answer:
            columns += zip(
                names, np.reshape(answer[field], (-1, len(names))).T.tolist(), strict=True
            )
    for at in range(answer.get("max_reasons") or 0):
        columns += _reason_columns(answer["reasons"], at)
    vectors = np.transpose(answer.get("vectors", [])).tolist()
    columns += [(f"component_{at}", values) for at, values in enumerate(vectors, 1)]
    taken = {name for name, _ in columns}
    kept = [
        (f"input {n}" if n in taken else n, cells) for n, cells in answer.get("kept", {}).items()
    ]
    return kept + columns


def _reason_columns(reasons: list[list[dict[str, Any]]], at: int) -> list[tuple[str, list[Any]]]:
    name, found = f"reason_{at + 1}", [own[at] if at < len(own) else {} for own in reasons]
    words = [" ".join(word["word"] for word in reason.get("words", ())) for reason in found]
    return [
        (name, [reason.get("column") for reason in found]),
        (f"{name}_cell", [reason.get("cell") for reason in found]),
        (f"{name}_value", [reason.get("value") for reason in found]),
        (f"{name}_words", words),
    ]
