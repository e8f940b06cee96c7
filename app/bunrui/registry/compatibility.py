"""What callers would notice if one version answered in place of another."""

from typing import Any

import orjson
from pydantic_core import from_json
from sqlalchemy import Row

from bunrui.errors import ConflictError, quote_all


def check_replacement(old: Row[Any], new: Row[Any], force: bool) -> list[str]:
    """Refuses other columns unless forced, and returns warnings of what differs."""
    before, after, warnings = from_json(old.report), from_json(new.report), []
    if change := _breaking_change(before, after):
        if not force:
            raise ConflictError(
                f"Version {new.number} would break the callers of version {old.number}: it "
                f"{change}; make the move with force=true to accept that.",
                code="incompatible_columns",
            )
        warnings.append(
            f"Version {new.number} may break the callers of version {old.number}: it {change}."
        )
    if change := _class_change(before["classes"], after["classes"]):
        warnings.append(
            f"Version {new.number} has other classes than version {old.number}: it {change}."
        )
    return warnings


def _class_change(old: list[Any], new: list[Any]) -> str:
    if not (old and new):
        return ""
    # By their JSON, in which true is not 1.
    before, after = ({orjson.dumps(label): label for label in of} for of in (old, new))
    added = [label for text, label in after.items() if text not in before]
    lost = [label for text, label in before.items() if text not in after]
    changes = [("adds", added), ("lacks", lost)]
    return " and ".join(f"{verb} {quote_all(labels)}" for verb, labels in changes if labels)


def _breaking_change(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """Callers may send vectors, so a column that is gone or has moved breaks them too."""
    if bool(old["classes"]) != bool(new["classes"]):
        return "is a classifier" if new["classes"] else "is a projection"
    if old["input"] != new["input"]:
        return f"takes {new['input']} rows, not {old['input']} rows"
    before, after = ({c["name"]: c["type"] for c in of["columns"]} for of in (old, new))
    for change, names in [
        ("needs the new columns", [name for name in after if name not in before]),
        ("lacks the columns", [name for name in before if name not in after]),
        ("has another type for", [name for name in after if after[name] != before.get(name)]),
        ("has moved the columns", [a for a, b in zip(after, before, strict=False) if a != b]),
    ]:
        if names:
            return f"{change} {quote_all(names)}"
    return None
