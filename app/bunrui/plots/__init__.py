"""A version's plots, on Matplotlib's `Figure`. Its settings are global, so one draws at a time."""

import io
import warnings

import matplotlib

from bunrui.model.model import Model
from bunrui.plots import fitting, quality, spaces
from bunrui.plots.sheet import Sheet, settings_for
from bunrui.schemas.models import VersionInfo
from bunrui.schemas.pictures import PlotKind, PlotStyle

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
    file = io.BytesIO()
    with matplotlib.rc_context(settings_for(style.theme)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # it would put a user's text in the log
        _PAINTERS[kind](sheet := Sheet(model, report))
        undated = {"Date": None} if style.format == "svg" else None
        sheet.figure.savefig(
            file, format=style.format, dpi=150, bbox_inches="tight", metadata=undated
        )
    return file.getvalue()
