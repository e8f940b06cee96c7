"""Kernels and distances between new rows and stored ones, as ONNX."""

from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np

from bunrui.errors import InputError, not_in_onnx
from bunrui.kernels import parse_kernel
from bunrui.kernels.fourier import Fourier
from bunrui.numerics.arrays import Array, Matrix, dense, require_dense_size, squared_norms
from bunrui.numerics.onnx_builder import Value


def as_constant(rows: Matrix) -> Array:
    require_dense_size(*rows.shape)
    return dense(rows)


def onnx_distances(rows: Value, stored: Array, metric: str) -> Value:
    """From differences, as an expanded square would cancel small ones. Euclid's is squared."""

    if rows.graph.is_single and rows.usual is not None:
        rows, stored = rows.less(rows.usual), stored - rows.usual

    def to_all(row: Value) -> Value:
        gaps = (row - stored).then("Abs")
        if metric == "chebyshev":
            return gaps.max(keep=False)
        return (gaps if metric == "manhattan" else gaps * gaps).sum(keep=False)

    return rows.graph.each_row(rows, to_all)


def onnx_kernel(kernel: dict[str, Any], rows: Value, stored: Array) -> tuple[Value, float]:
    """The kernel less a level, and that level, which the caller adds to its biases.

    A wide kernel is near 1 everywhere, and float32 would round away all that tells rows apart.
    """
    if rows.graph.is_single and kernel["type"] in ("rbf", "laplacian"):
        gaps = np.abs(stored - stored.mean(axis=0)) ** (2 if kernel["type"] == "rbf" else 1)
        if kernel["gamma"] * np.median(gaps.sum(axis=1)) < 0.25:
            half = (_exponent(kernel, rows, stored) * 0.5).then("Tanh")
            return half * -2.0 / (half - 1.0), 1.0  # exp − 1, for which ONNX has no operator
    return _kernel(kernel, rows, stored), 0.0


def require_resolved(tile: Array, weights: Array, sums: Array) -> None:
    """Refuses weighted sums of a kernel whose differences are lost in float32's rounding."""
    rounding = np.finfo(np.float32).eps * np.sqrt(tile**2 @ weights**2).mean()
    if 0 < sums.std(axis=0).mean() < 50 * rounding:
        raise InputError(
            "The kernel's terms cancel beyond float32's precision; train with scaled columns, or "
            "export with the dtype float64.",
            code="unsupported",
        )


def _exponent(kernel: dict[str, Any], rows: Value, stored: Array) -> Value:
    gamma, centre = float(kernel["gamma"]), stored.mean(axis=0)
    if kernel["type"] == "laplacian":
        return onnx_distances(rows, stored, "manhattan") * -gamma
    most_cancelled = 100 if rows.graph.is_single else 1e5
    if gamma * (norms := squared_norms(stored - centre)).max() > most_cancelled:
        return onnx_distances(rows, stored, "euclidean") * -gamma
    rows = rows.less(centre)
    return ((rows * rows).sum() + norms - rows @ (2 * (stored - centre).T)) * -gamma


def _kernel(kernel: dict[str, Any], rows: Value, stored: Array) -> Value:
    gamma = float(kernel.get("gamma") or 0)
    match kernel["type"]:
        case "linear":
            return rows @ stored.T
        case "polynomial" | "sigmoid" as kind:
            base = rows @ (gamma * stored.T) + float(kernel["coef0"])
            return (
                base.then("Tanh")
                if kind == "sigmoid"
                else base.then("Pow", float(kernel["degree"]))
            )
        case "rbf" | "laplacian":
            return _exponent(kernel, rows, stored).then("Exp")
        case "sum" | "product" as kind:
            parts = (_kernel(part, rows, stored) for part in kernel["kernels"])
            return reduce(add if kind == "sum" else mul, parts)
    if not isinstance(fourier := parse_kernel(kernel), Fourier):
        raise not_in_onnx(f"the {kernel['type']} kernel")
    omega = fourier.omega(stored.shape[1])
    ours, theirs = rows.less(stored[0]) @ omega, ((stored - stored[0]) @ omega).T
    cosines = (ours + np.pi / 2).then("Sin")  # not every runtime has a cosine in float64
    return (cosines @ np.cos(theirs) + ours.then("Sin") @ np.sin(theirs)) / float(omega.shape[1])
