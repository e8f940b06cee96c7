"""Kernels: small immutable objects that turn rows into a Gram matrix."""

from bunrui.kernels.base import Kernel
from bunrui.kernels.catalogue import KERNELS, AnyKernel, parse_kernel
from bunrui.kernels.vector import Laplacian, Linear, Polynomial, Rbf

__all__ = [
    "KERNELS",
    "AnyKernel",
    "Kernel",
    "Laplacian",
    "Linear",
    "Polynomial",
    "Rbf",
    "parse_kernel",
]
