"""Callers' arrays and data frames, known by their shape. Their libraries load on first use."""
