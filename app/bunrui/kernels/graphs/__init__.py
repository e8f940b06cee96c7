"""Kernels between labelled graphs, such as molecules."""
