"""Training rows and decision regions on a plane."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array
from scipy import linalg, ndimage

from bunrui.data.folds import stratified_sample
from bunrui.data.scaling import imputed
from bunrui.data.schema import Cells
from bunrui.kernels import parse_kernel
from bunrui.kernels.items import Items
from bunrui.model.model import Encoded, Model
from bunrui.numerics.arrays import Array, Matrix, batches, dense, is_sparse, like
from bunrui.plots.sheet import MUTED, Sheet, colour, marker, shown

_MOST_POINTS = 600
_EFFORT = 1e10


class _Plane(NamedTuple):
    points: Array
    names: list[str]
    note: str
    rows_at: Callable[[Array], Encoded] | None = None
    """From places on the plane to the members' rows."""


def _sample(model: Model) -> tuple[Cells, Array]:
    assert model.sample is not None
    if len(model.sample.targets) <= _MOST_POINTS:
        return model.sample.cells, model.sample.targets
    chosen = stratified_sample(model.sample.targets, _MOST_POINTS, seed=0)
    return model.sample.cells.take(chosen), model.sample.targets[chosen]


def _centred(rows: Matrix) -> Matrix:
    return rows if is_sparse(rows) else rows - rows.mean(axis=0)


def _principal_plane(model: Model, cells: Cells) -> _Plane:
    """By the rows' Gram matrix, which is small however wide they are."""
    rows, first = model.space.encode(cells), model.members[0]
    if any(encoder.keeps_gaps for encoder in model.encoders):
        cells = cells._replace(numbers=imputed(cells.numbers, model.space.medians))
    encoded = model.encoded(cells)
    if isinstance(rows, Items):
        gram = parse_kernel(first.predictor.state()["kernel"]).gram(rows).against(rows)
    else:
        shifted = _centred(rows)
        gram = dense(shifted @ shifted.T)
    gram = gram - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True) + gram.mean()
    values, vectors = (
        linalg.eigh(gram, subset_by_index=[len(gram) - 2, len(gram) - 1])
        if len(gram) > 1
        else (np.zeros(2), np.zeros((1, 2)))
    )
    values, vectors = np.where(values > 1e-10 * values[1], values, 0)[::-1], vectors[:, ::-1]
    shares, sizes = values / (np.trace(gram) or 1), np.sqrt(values)
    names = [f"Principal component {at} ({share:.0%})" for at, share in enumerate(shares, 1)]
    if isinstance(rows, Items):
        return _Plane(
            vectors * sizes, names, "Training rows, projected in the kernel's feature space."
        )
    basis = vectors / np.where(sizes > 0, sizes, np.inf)
    planes = {e: (own.mean(axis=0), (_centred(own).T @ basis).T) for e, own in encoded.items()}

    def rows_at(places: Array) -> Encoded:
        return {e: like(at + places @ axes, encoded[e]) for e, (at, axes) in planes.items()}

    note = "Training rows, projected from the model's scaled features."
    return _Plane(vectors * sizes, names, note, rows_at)


def _own_plane(model: Model, cells: Cells) -> _Plane:
    """For one or two number columns, in their own units."""
    numbers, names = dense(cells.numbers), [shown(name, 50) for name in model.schema.names]
    numbers = np.where(np.isnan(numbers), model.encoders[0].medians, numbers)

    def rows_at(places: Array) -> Encoded:
        return model.encoded(Cells(places[:, : len(names)], np.empty((len(places), 0), np.intp)))

    return _Plane(
        numbers,
        names,
        "The shading is the model's label, and the points are training rows.",
        rows_at,
    )


def _scatter(sheet: Sheet, title: str, plane: _Plane, targets: Array) -> Array:
    """Returns the points as drawn. Those of one dimension are spread upwards, to be seen."""
    points, names, axes = plane.points[:, :2], [*plane.names, ""], sheet.axes
    if points.shape[1] == 1:
        points = np.column_stack([points, np.random.default_rng(0).random(len(points))])
        names[1] = "Spread at random, to be seen"
        axes.set_yticks([])
    size = 38 if len(points) < 200 else 26
    present = np.unique(targets).tolist()
    handles = [
        axes.scatter(
            points[targets == at, 0],
            points[targets == at, 1],
            s=size,
            c=colour(at),
            marker=marker(at),
            ec=sheet.paper,
            lw=0.4,
        )
        for at in present
    ]
    sheet.label(title, plane.note, names[0], names[1])
    if sheet.classes:
        sheet.legend(handles, [sheet.classes[at] for at in present])
    return points


def boundary(sheet: Sheet) -> None:
    model, axes = sheet.model, sheet.axes
    cells, targets = _sample(model)
    if model.schema.types in (["number"], ["number", "number"]):
        title, plane = "Decision boundary", _own_plane(model, cells)
    else:
        note = (
            "The shading is the model's label on this plane alone. Rows lie off the plane,\n"
            "so a point in another class's region is not always a mistake."
        )
        title, plane = (
            "Decision boundary, on a projection",
            _principal_plane(model, cells)._replace(note=note),
        )
    _scatter(sheet, title, plane, targets)
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    a_row = model.cost + 30 * model.width + 30 * len(sheet.classes) ** 2
    steps = int(np.clip((_EFFORT / a_row) ** 0.5, 24, 240))
    xs, ys = np.linspace(left, right, steps), np.linspace(bottom, top, steps)
    regions = _labels(model, plane, np.stack(np.meshgrid(xs, ys), axis=2).reshape(-1, 2)).reshape(
        steps, steps
    )
    tints = to_rgba_array([colour(at) for at in range(len(sheet.classes))], 0.2)
    axes.imshow(
        tints[regions],
        extent=(left, right, bottom, top),
        origin="lower",
        aspect="auto",
        zorder=0,
        interpolation="none",  # an SVG then holds the grid itself, not an enlarged copy
    )
    for at in np.unique(regions).tolist():
        inside = regions == at
        if not inside.all():
            axes.contour(
                xs,
                ys,
                ndimage.gaussian_filter(inside * 1.0, 0.8),
                [0.5],
                colors=MUTED,
                linewidths=0.7,
                zorder=0.5,
            )
        depth = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
        if (
            len(sheet.classes) > 7 and depth.max() > steps / 50
        ):  # colours repeat, so name the regions
            row, column = divmod(int(depth.argmax()), steps)
            axes.text(
                xs[column],
                ys[row],
                shown(model.classes[at], 12),
                ha="center",
                va="center",
                weight="bold",
                path_effects=sheet.halo,
            )


def _labels(model: Model, plane: _Plane, places: Array) -> Array:
    assert plane.rows_at is not None
    parts = batches(len(places), max(model.width, min(len(model.classes), 30) ** 2))
    return np.concatenate([model.labels_of(plane.rows_at(places[part])) for part in parts])


def projection(sheet: Sheet) -> None:
    model = sheet.model
    cells, targets = _sample(model)
    if model.projection is None:
        plane = _principal_plane(model, cells)
    elif (paired := model.paired) is not None:
        both = [model.vectors(cells)[:, 0], paired.vectors(_sample(paired)[0])[:, 0]]
        names = ["The first view's component 1", "The second view's component 1"]
        plane = _Plane(
            np.array(list(zip(*both, strict=False))),
            names,
            "Training rows, which flatter the correlation.",
        )
    elif sheet.report.algorithm == "smoothing_spline":
        xs = np.linspace(cells.numbers.min(), cells.numbers.max(), 400)[:, None]
        curves = model.vectors(Cells(xs, np.empty((len(xs), 0), np.intp))).T[:7]
        lines = [sheet.axes.plot(xs, curve, color=colour(at))[0] for at, curve in enumerate(curves)]
        sheet.legend(lines, [f"Output {at + 1}" for at in range(len(lines))], beside=False)
        sheet.label(
            "Fitted curve",
            "Over the range of the training rows.",
            shown(model.schema.names[0], 50),
        )
        return
    else:
        noun = "Discriminant" if model.classes else "Component"
        plane = _Plane(
            model.vectors(cells),
            [f"{noun} 1", f"{noun} 2"],
            "Training rows, on the model's own axes.",
        )
    _scatter(sheet, "Projection", plane, targets[: len(plane.points)])
