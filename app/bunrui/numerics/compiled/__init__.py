"""Sequential loops, compiled by Numba and cached on disk. Each is imported on first use."""
