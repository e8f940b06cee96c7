import html
import io
import re
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb

from bunrui.plots import picture, spaces
from bunrui.plots.sheet import Sheet, colour, settings_for
from bunrui.schemas.pictures import PlotStyle
from bunrui.services.serving.pictures import what_plots_lack
from tests.formats.record import cases
from tests.interchange.samples import labels, numbers, trained
from tests.training import XOR, Trained

TEXTS = ["$x$", "<script>", "_first", "品種"]
WIDE = b"".join(b"%d %d:1 %d:2\n" % (at % 2, at + 1, 3000 - at % 2) for at in range(20))


def drawn(model, kinds=None):
    lacking = what_plots_lack(model.stored, model.summary)
    offered = [
        kind for kind, lack in lacking.items() if lack is None and kind in (kinds or lacking)
    ]
    return {
        kind: picture(model.stored, model.summary, kind, PlotStyle()).decode() for kind in offered
    }


def texts_in(svg):
    """Letters are drawn as outlines, each text after a comment that spells it."""
    return {html.unescape(text) for text in re.findall("<!-- (.*?) -->", svg)}


def test_users_text_shows_as_typed():
    rows, targets = numbers()
    model = trained("svm", rows, np.array(TEXTS)[targets], columns=TEXTS, search={"C": [1, 9]})
    plots = drawn(model)
    assert len(plots) == 8
    for kind in ("boundary", "projection", "confusion", "importance", "roc"):
        assert {text.partition(" (area")[0] for text in texts_in(plots[kind])} >= set(TEXTS), kind
        assert "<script" not in plots[kind] and "IPAexGothic-" in plots[kind]
        assert "Oblique" not in plots[kind]  # as mathematics would be
    assert "Decision boundary, on a projection" in texts_in(plots["boundary"])


def test_the_font_has_japanese():
    model = Trained(rows=[[0], [1]], labels=["品種", "ひらがなカタカナ"])
    with matplotlib.rc_context(settings_for("light")), warnings.catch_warnings(action="error"):
        spaces.boundary(sheet := Sheet(model.stored, model.summary))
        sheet.figure.savefig(io.BytesIO())


@pytest.mark.parametrize("fields", [{}, {"threshold": 0.15}])
def test_the_shading_is_the_models_label(fields):
    rows, targets = numbers(2)
    model = trained("svm", rows[:, :2], targets, **fields)
    spaces.boundary(sheet := Sheet(model.stored, model.summary))
    (image,) = sheet.axes.images
    left, right, bottom, top = image.get_extent()
    shades = np.asarray(image.get_array())[::7, ::7, :3]
    xs, ys = (
        np.linspace(*ends, len(image.get_array()))[::7] for ends in [(left, right), (bottom, top)]
    )
    expected = labels(model.stored, np.array([[x, y] for y in ys for x in xs]))
    np.testing.assert_allclose(
        shades.reshape(-1, 3), [to_rgb(colour(label)) for label in expected], atol=1e-6
    )


ODD = [
    {"algorithm": "svm", "file": WIDE},
    {"algorithm": "fisher", **XOR},
    {"rows": [[1], [1]], "labels": [0, 1]},
    {"rows": [["a"], ["a"]], "labels": [0, 1], "types": {"x0": "category"}},
]
SHAPES = ("svm", "kernel_fisher", "kernel_pca", "kernel_cca", "smoothing_spline")
KERNELS = (
    None,
    "precomputed",
    "spectrum",
    "diffusion",
    "weisfeiler_lehman",
    "phylogenetic_profile",
)
VARIED = [
    training
    for training, _, _ in cases()
    if training["algorithm"] in SHAPES
    and training.get("params", {}).get("kernel", {}).get("type") in KERNELS
]


@pytest.mark.parametrize("training", VARIED + ODD)
def test_every_kind_of_row_can_be_placed_on_a_plane(training):
    plots = drawn(Trained(**training), ["boundary", "projection"])
    assert texts_in(plots["projection"]) & {"Projection", "Fitted curve"}
