"""An answer as named columns, with one cell for each row of the input."""

from collections.abc import Callable
from typing import Any, TypeAlias

Columns: TypeAlias = list[tuple[str, Any]]
"""Each column is a list, or an array where the answer had one."""

_BY_ROW = {"labels": "label", "sets": "set", "novelty": "novelty", "explanations": "explanation"}
_BY_CLASS = {"scores": "score", "probabilities": "probability"}


def answer_columns(answer: dict[str, Any], spelt: Callable[[Any], str]) -> Columns:
    """`spelt` gives a class's part in a column's name. Values may be lists or arrays."""
    columns = [(name, answer[field]) for field, name in _BY_ROW.items() if field in answer]
    for field, prefix in _BY_CLASS.items():
        if field in answer:
            names = [f"{prefix}_{spelt(label)}" for label in answer["classes"]]
            columns += zip(names, _transposed(answer[field]) or [[] for _ in names], strict=True)
    for at in range(answer.get("max_reasons") or 0):
        columns += _reason_columns(answer["reasons"], at)
    vectors = _transposed(answer.get("vectors", []))
    columns += [(f"component_{at}", values) for at, values in enumerate(vectors, 1)]
    taken = {name for name, _ in columns}
    kept = [
        (f"input {n}" if n in taken else n, cells) for n, cells in answer.get("kept", {}).items()
    ]
    has_ids = "ids" in answer and "id" not in answer.get("kept", {})
    return ([("id", answer["ids"])] if has_ids else []) + kept + columns


def _transposed(rows: Any) -> list[Any]:
    return list(rows.T) if hasattr(rows, "T") else [*map(list, zip(*rows, strict=True))]


def _reason_columns(reasons: list[list[dict[str, Any]]], at: int) -> Columns:
    name, found = f"reason_{at + 1}", [own[at] if at < len(own) else {} for own in reasons]
    words = [" ".join(word["word"] for word in reason.get("words", ())) for reason in found]
    return [
        (name, [reason.get("column") for reason in found]),
        (f"{name}_cell", [reason.get("cell") for reason in found]),
        (f"{name}_value", [reason.get("value") for reason in found]),
        (f"{name}_words", words),
    ]
