"""What all plots share: the figure, the colours, and users' text."""

from collections.abc import Sequence
from typing import Any
from unicodedata import east_asian_width

import matplotlib
import matplotlib_fontja  # noqa: F401  (registers its font)
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from bunrui.model.model import Model
from bunrui.schemas.models import VersionInfo

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8ad14")
"""Okabe and Ito's, with the yellow darkened to show on white."""
MUTED = "#8a909a"
_MARKERS = "o^sDvPX<*"
_MOST_IN_A_LEGEND = 30


def settings_for(theme: str) -> dict[Any, Any]:
    paper, ink, faint = (
        ("#1b1f27", "#e6e8ec", "#3a404c") if theme == "dark" else ("#ffffff", "#1d2330", "#dde1e7")
    )
    return {
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], paper),
        **dict.fromkeys(
            ["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], ink
        ),
        **dict.fromkeys(["axes.edgecolor", "grid.color", "xtick.color", "ytick.color"], faint),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "font.family": ["DejaVu Sans", "IPAexGothic"],
        "font.size": 10.5,
        "legend.frameon": False,
        "svg.hashsalt": "bunrui",
        "text.parse_math": False,
    }


def shown(value: object, most: int = 26) -> str:
    """On one line, and cut to the width of `most` Latin letters."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    kept: list[str] = []
    width = 0
    for letter in text:
        if (width := width + 1 + (east_asian_width(letter) in "WF")) > most:
            return "".join(kept[:-1]) + "…"
        kept.append(letter if letter.isprintable() else " ")
    return "".join(kept)


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def marker(position: int) -> str:
    """With the colour, it tells 63 classes apart."""
    return _MARKERS[position % len(_MARKERS)]


class Canvas:
    def __init__(self) -> None:
        self.figure = Figure((6.4, 4.6), layout="constrained")
        self.axes = self.figure.subplots()
        self.paper, self.ink = (
            matplotlib.rcParams["axes.facecolor"],
            matplotlib.rcParams["text.color"],
        )

    def label(self, title: str, note: str, x: str = "", y: str = "") -> None:
        self.figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=12.5)
        self.figure.supxlabel(note, x=0.01, ha="left", fontsize=9, alpha=0.8)
        self.axes.set(xlabel=x, ylabel=y)

    @property
    def halo(self) -> list[Any]:
        """For text over lines and points."""
        return [withStroke(linewidth=3, foreground=self.paper)]

    def legend(self, handles: Sequence[Any], names: Sequence[str], beside: bool = True) -> None:
        more = len(names) - _MOST_IN_A_LEGEND
        place: dict[str, Any] = {
            "loc": "upper left",
            "bbox_to_anchor": (1.01, 1),
            "borderaxespad": 0,
        }
        self.axes.legend(
            handles[:_MOST_IN_A_LEGEND],
            names[:_MOST_IN_A_LEGEND],
            title=f"and {more:,} more" if more > 0 else None,
            ncols=1 + (len(names) > 15),
            fontsize=9.5,
            markerscale=1.5,
            handletextpad=0.4,
            columnspacing=0.8,
            **(place if beside else {"loc": "best"}),
        )
        if beside:  # the legend must not squeeze the plot
            longest = max(map(len, names[:_MOST_IN_A_LEGEND]))
            self.figure.set_figwidth(5.6 + (0.5 + 0.09 * longest) * (1 + (len(names) > 15)))


class Sheet(Canvas):
    """A canvas for one version."""

    def __init__(self, model: Model, report: VersionInfo) -> None:
        super().__init__()
        self.model, self.report = model, report
        self.facts = (report.fit and report.fit.model_extra) or {}
        self.classes = [shown(label) for label in model.classes]
