"""Each version's accuracy or cost on its outcomes, period by period."""

from datetime import date, timedelta

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import PercentFormatter

from bunrui.plots.sheet import Canvas, colour, marker, shown
from bunrui.schemas.outcomes import Performance

_MOST_VERSIONS = 7


def over_time(canvas: Canvas, performance: Performance) -> None:
    axes = canvas.axes
    versions = [own for own in performance.versions if own.metrics][:_MOST_VERSIONS]
    by_cost = bool(versions) and all(v.metrics and v.metrics.cost is not None for v in versions)
    metric, title = ("cost", "Cost a row") if by_cost else ("accuracy", "Accuracy")
    note = "Dashed: validation's promise." + ("" if by_cost else " Bars and bands: 95% intervals.")
    canvas.label(f"{title} of {shown(performance.model)} by {performance.period}", note, y=title)
    if not versions:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "No kept answer has an outcome yet.", ha="center")
        return
    lines, starts = [], list[date]()
    for at, own in enumerate(versions):
        scored = {period.start: period.metrics for period in own.periods if period.metrics}
        days, values = date2num(list(scored)), [getattr(m, metric) for m in scored.values()]
        starts += scored
        lines += axes.plot(days, values, color=colour(at), marker=marker(at), markersize=3.5)
        if not by_cost:
            bounds = np.transpose([metrics.accuracy_interval for metrics in scored.values()])
            axes.vlines(days, *bounds, color=colour(at), alpha=0.35)
        if (promise := getattr(own.promised, metric, None)) is not None:
            axes.axhline(promise, color=colour(at), linestyle="--", linewidth=1)
        if own.promised and not by_cost:
            axes.axhspan(*own.promised.accuracy_interval, color=colour(at), alpha=0.1, linewidth=0)
    room = timedelta(2) + (max(starts) - min(starts)) / 30
    axes.set_xlim(*date2num([min(starts) - room, max(starts) + room]))
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    if not by_cost:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
    canvas.legend(lines, [f"Version {v.version}" + ", fallen" * v.fallen for v in versions])
