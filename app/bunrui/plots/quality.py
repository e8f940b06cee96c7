"""How well a version did on held-out rows."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from bunrui.assessment.metrics import roc_curve
from bunrui.numerics.arrays import Array
from bunrui.plots.sheet import COLOURS, MUTED, Sheet, colour, shown

_MOST_CLASSES, _LEAST_BINNED_ROWS = 40, 8
_DASHES = ("-", "--", "-.", ":")


def confusion(sheet: Sheet) -> None:
    assert sheet.report.metrics is not None
    counts, axes = np.array(sheet.report.metrics.confusion), sheet.axes
    kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    shares = (counts / counts.sum(axis=1, keepdims=True).clip(1))[np.ix_(kept, kept)]
    counts, names = counts[np.ix_(kept, kept)], [sheet.classes[at] for at in kept]
    longest, size = max(map(len, names)), len(kept)
    side = max(3.4, size * (0.075 + 0.06 * len(str(counts.max())))) + 0.07 * longest
    sheet.figure.set_size_inches(max(side + 1.4, 6), side + 1.2)
    scale = LinearSegmentedColormap.from_list("", [sheet.paper, COLOURS[0]])
    axes.pcolormesh(
        np.sqrt(shares), cmap=scale, vmin=0, vmax=1, edgecolors=f"{MUTED}30", linewidth=0.4
    )
    small = 11 if size <= 10 else 8
    for row, column in np.argwhere(counts if size > 10 else counts >= 0):
        ink = "white" if shares[row, column] > 0.5 else sheet.ink
        axes.text(
            column + 0.5,
            row + 0.5,
            counts[row, column],
            ha="center",
            va="center",
            color=ink,
            size=small,
        )
    slant: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        if longest * size > 40 and longest > 2
        else {}
    )
    axes.set_xticks(np.arange(size) + 0.5, names, size=small + 0.5, **slant)
    axes.set_yticks(np.arange(size) + 0.5, names, size=small + 0.5)
    axes.invert_yaxis()
    note = "Held-out rows. A stronger colour is a larger share of the true class."
    if size < len(sheet.classes):
        note += f"\nThe {size} largest of {len(sheet.classes):,} classes."
    sheet.label("Confusion", note, "Predicted", "True")


def _held_out(sheet: Sheet) -> tuple[Array, Array, int | None]:
    sample = sheet.model.sample
    assert (
        sample and sample.held_out_targets is not None and sample.held_out_probabilities is not None
    )
    return sample.held_out_targets, sample.held_out_probabilities, sheet.model.decision.positive


def _unit_square(sheet: Sheet) -> None:
    sheet.axes.plot([0, 1], [0, 1], color=MUTED, lw=1, ls=":")
    sheet.axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    sheet.axes.grid(linewidth=0.5)
    for axis in (sheet.axes.xaxis, sheet.axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def roc(sheet: Sheet) -> None:
    targets, probabilities, positive = _held_out(sheet)
    scored = np.unique(targets).tolist() if positive is None else [positive]
    curves = {at: roc_curve(probabilities[:, at], targets == at) for at in scored}
    areas = {at: np.trapezoid(true, false) for at, (false, true) in curves.items()}
    named = scored if len(scored) <= len(COLOURS) else sorted(scored, key=areas.__getitem__)[:4]
    _unit_square(sheet)
    others = [
        sheet.axes.plot(*curves[at], color=MUTED, lw=0.6, alpha=0.5)[0]
        for at in scored[:100]
        if at not in named
    ]
    lines = [
        sheet.axes.plot(*curves[at], color=colour(place), ls=_DASHES[place % 4], lw=2)[0]
        for place, at in enumerate(named)
    ]
    names = [f"{sheet.classes[at]} (area {areas[at]:.3f})" for at in named]
    sheet.legend(lines + others[:1], names + ["The other classes"] * bool(others), beside=False)
    note = (
        "Held-out rows." if positive is not None else "Held-out rows, each class against the rest."
    )
    note += " The hardest four are named." * bool(others)
    sheet.label("ROC curve", note, "Other rows wrongly taken", "Rows of the class found")


def _bins(stated: Array) -> Array:
    """Tenths, each joined with the next until it has enough rows to mean something."""
    tenths = (stated * 10).astype(int).clip(max=9)
    bin_of, current, held, left = [], 0, 0, len(stated)
    for rows in np.bincount(tenths).tolist():
        bin_of.append(current)
        held, left = held + rows, left - rows
        if min(held, left) >= _LEAST_BINNED_ROWS:
            current, held = current + 1, 0
    return np.array(bin_of)[tenths]


def calibration(sheet: Sheet) -> None:
    targets, probabilities, positive = _held_out(sheet)
    if positive is None:
        stated, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == targets
        names = "Probability of the likeliest class", "Share that were right"
    else:
        stated, right = probabilities[:, positive], targets == positive
        label = shown(sheet.model.classes[positive])
        names = f"Probability of {label}", f"Share that were {label}"
    bins = _bins(stated)
    rows = np.bincount(bins)
    x, y = np.bincount(bins, stated) / rows, np.bincount(bins, right) / rows
    _unit_square(sheet)
    sheet.axes.plot(x, y, color=COLOURS[0], lw=1.2)
    sheet.axes.scatter(
        x,
        y,
        s=20 + 260 * rows / rows.max(),
        color=COLOURS[0],
        ec=sheet.paper,
        zorder=3,
        clip_on=False,
    )
    for at, size in enumerate(rows.tolist()):
        lift = (9 + 8 * size / rows.max()) * (-1 if y[at] > 0.9 else 1)
        sheet.axes.annotate(
            f"{size:,}",
            (x[at], y[at]),
            (0, lift),
            textcoords="offset points",
            ha="center",
            va="center",
            size=8.5,
            path_effects=sheet.halo,
        )
    sheet.label(
        "Calibration",
        "Held-out rows, counted by each point. Honest probabilities lie on the diagonal.",
        *names,
    )
