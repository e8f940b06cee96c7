"""Kernels on strings, DNA, RNA and proteins."""
