"""A version's plots, on Matplotlib's `Figure`. Its settings are global, so one draws at a time."""

import io
import warnings
from collections.abc import Callable
from typing import TypeVar

import matplotlib

from bunrui.model.model import Model
from bunrui.plots import fitting, live, quality, spaces
from bunrui.plots.sheet import Canvas, Sheet, settings_for
from bunrui.schemas.models import VersionInfo
from bunrui.schemas.outcomes import Performance
from bunrui.schemas.pictures import PlotKind, PlotStyle

Surface = TypeVar("Surface", bound=Canvas)
_PAINTERS = {
    "boundary": spaces.boundary,
    "projection": spaces.projection,
    "confusion": quality.confusion,
    "roc": quality.roc,
    "calibration": quality.calibration,
    "history": fitting.history,
    "importance": fitting.importance,
    "search": fitting.search,
}


def picture(model: Model, report: VersionInfo, kind: PlotKind, style: PlotStyle) -> bytes:
    return _drawn(lambda: Sheet(model, report), _PAINTERS[kind], style)


def performance_picture(performance: Performance, style: PlotStyle) -> bytes:
    return _drawn(Canvas, lambda canvas: live.over_time(canvas, performance), style)


def _drawn(new: Callable[[], Surface], paint: Callable[[Surface], None], style: PlotStyle) -> bytes:
    file = io.BytesIO()
    with matplotlib.rc_context(settings_for(style.theme)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # it would put a user's text in the log
        paint(sheet := new())
        undated = {"Date": None} if style.format == "svg" else None
        sheet.figure.savefig(
            file, format=style.format, dpi=150, bbox_inches="tight", metadata=undated
        )
    return file.getvalue()
