"""Kernels and distances between new rows and stored ones, as ONNX."""

from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np

from bunrui.errors import not_in_onnx
from bunrui.kernels import parse_kernel
from bunrui.kernels.fourier import Fourier
from bunrui.numerics.arrays import Array, Matrix, dense, require_dense_size, squared_norms
from bunrui.numerics.onnx_builder import Value

FAR = 1e300


def as_constant(rows: Matrix) -> Array:
    require_dense_size(*rows.shape)
    return dense(rows)


def onnx_distances(rows: Value, stored: Array, metric: str) -> Value:
    """From differences, as an expanded square would cancel small ones. Euclid's is squared."""

    def to_all(row: Value) -> Value:
        gaps = (row - stored).then("Abs")
        if metric == "chebyshev":
            return gaps.max(keep=False)
        return (gaps if metric == "manhattan" else gaps * gaps).sum(keep=False)

    return rows.graph.each_row(rows, to_all)


def onnx_kernel(kernel: dict[str, Any], rows: Value, stored: Array) -> Value:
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
        case "rbf":
            centre = stored.mean(axis=0)
            if gamma * (norms := squared_norms(stored - centre)).max() > 1e5:
                return (onnx_distances(rows, stored, "euclidean") * -gamma).then("Exp")
            rows = rows - centre
            squares = (rows * rows).sum() + norms - rows @ (2 * (stored - centre).T)
            return (squares * -gamma).then("Exp")
        case "laplacian":
            return (onnx_distances(rows, stored, "manhattan") * -gamma).then("Exp")
        case "sum" | "product" as kind:
            parts = (onnx_kernel(part, rows, stored) for part in kernel["kernels"])
            return reduce(add if kind == "sum" else mul, parts)
    if not isinstance(fourier := parse_kernel(kernel), Fourier):
        raise not_in_onnx(f"the {kernel['type']} kernel")
    omega = fourier.omega(stored.shape[1])
    ours, theirs = (rows - stored[0]) @ omega, ((stored - stored[0]) @ omega).T
    cosines = (ours + np.pi / 2).then("Sin")  # not every runtime has a cosine in float64
    return (cosines @ np.cos(theirs) + ours.then("Sin") @ np.sin(theirs)) / float(omega.shape[1])
