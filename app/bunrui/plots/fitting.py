"""How a version came about: its steps, its search and the columns that it leans on."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from bunrui.plots.sheet import COLOURS, MUTED, Sheet, colour, shown

_SERIES = {
    "mistakes": "Mistakes",
    "loss": "Training loss",
    "validation_loss": "Validation loss",
    "primal": "Primal objective",
    "dual": "Dual objective",
}
_ROUND = [1, 2, 5, 10]
_MOST_COLUMNS, _MOST_CANDIDATES = 20, 15


def history(sheet: Sheet) -> None:
    entries, axes = sheet.facts["history"], sheet.axes
    unit = "step" if "step" in entries[0] else "epoch"
    steps = [entry[unit] for entry in entries]
    series = {
        name: np.array([entry.get(key) for entry in entries], float)
        for key, name in _SERIES.items()
        if key in entries[0]
    }
    dots = "o" if len(steps) < 30 else ""
    lines = [
        axes.plot(steps, values, color=colour(at), ls="--" if at else "-", marker=dots, ms=4)[0]
        for at, values in enumerate(series.values())
    ]
    note, measure = "Of the final fit.", "Mistakes" if "Mistakes" in series else "Loss"
    if unit == "step":
        primal, dual = series.values()
        axes.fill_between(steps, dual, primal, color=MUTED, alpha=0.15, lw=0)
        note, measure = "The optimum lies in the gap between them.", "Objective"
        note += " Of the longest duel." * (len(sheet.classes) > 2)
        if dual[-1] > 0 and (primal > 20 * dual[-1]).any():  # or the end would be a flat line
            axes.set_ylim(0, 5 * dual[-1])
    if len(lines) > 1:
        sheet.legend(lines, list(series), beside=False)
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=_ROUND, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=_ROUND, integer=measure == "Mistakes"))
    axes.grid(linewidth=0.5)
    sheet.label("Training history", note, unit.capitalize(), measure)


def _ranked_rows(sheet: Sheet, names: list[str]) -> None:
    sheet.figure.set_size_inches(
        max(6.4, 3.8 + 0.07 * max(map(len, names))), max(3, 1.5 + 0.25 * len(names))
    )
    sheet.axes.set_yticks(range(len(names)), names, size=9.5)
    sheet.axes.set_ylim(len(names) - 0.4, -0.6)
    sheet.axes.xaxis.set_major_locator(MaxNLocator(5, steps=_ROUND))
    sheet.axes.grid(axis="x", linewidth=0.5)


def _metric(sheet: Sheet) -> str:
    return (sheet.report.metric or "accuracy").replace("_", " ")


def importance(sheet: Sheet) -> None:
    everything = sheet.report.importance or []
    columns = everything[:_MOST_COLUMNS]
    sheet.axes.barh(
        range(len(columns)), [column.importance for column in columns], 0.65, color=COLOURS[0]
    )
    _ranked_rows(sheet, [shown(column.column, 34) for column in columns])
    note = "On held-out rows. Columns that repeat each other share the credit."
    if len(columns) < len(everything):
        note += f"\nThe first {len(columns)} of {len(everything):,} columns."
    sheet.label("Importance", note, f"Harm to {_metric(sheet)} when the column is shuffled")


def _flat(params: dict[str, Any]) -> dict[str, Any]:
    kernel = params.get("kernel") or {}
    return {
        name: value
        for name, value in (kernel | params).items()
        if name != "kernel" and value is not None
    }


def _described(entry: dict[str, Any], board: list[dict[str, Any]]) -> str:
    """By what tells it from others of its algorithm."""
    own = _flat(entry["params"]) | {"scale": entry["scale"]}
    kin = [
        _flat(e["params"]) | {"scale": e["scale"]}
        for e in board
        if e["algorithm"] == entry["algorithm"]
    ]
    parts = [
        str(value)
        if name in ("type", "scale")
        else f"{name} {value:.3g}"
        if isinstance(value, float)
        else f"{name} {value}"
        for name, value in own.items()
        if any(other.get(name, value) != value for other in kin)
    ]
    return shown(", ".join([entry["algorithm"], *parts]), 52)


def search(sheet: Sheet) -> None:
    board = sheet.facts["leaderboard"]
    best = [entry for entry in board if entry["score"] is not None][:_MOST_CANDIDATES] or board[:1]
    by_bound = sheet.facts.get("searched_by") == "bound"
    sign = 1 if by_bound or sheet.report.metric == "log_loss" else -1
    best.sort(key=lambda entry: sign * (entry["score"] or 0))
    for at, entry in enumerate(best):
        style = {"chosen": ("*", 220, COLOURS[1]), "dropped": ("x", 36, MUTED)}
        shape, size, tint = style.get(entry["status"], ("o", 42, COLOURS[0]))
        sheet.axes.scatter(entry["score"] or 0, at, s=size, color=tint, marker=shape)
    _ranked_rows(sheet, [_described(entry, board) for entry in best])
    sheet.axes.grid(axis="y", linewidth=0.5)
    sheet.axes.margins(x=0.1)
    note = f"★ was chosen, of {len(board):,} listed" + (
        "; × stopped early." if any(e["status"] == "dropped" for e in best) else "."
    )
    note += "\nThese scores steered the choice, so they flatter it."
    sheet.label("Search", note, "Risk bound" if by_bound else _metric(sheet).capitalize())
