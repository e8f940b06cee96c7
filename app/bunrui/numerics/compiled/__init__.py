"""Sequential loops, compiled by Numba and cached on disk. Only training imports them."""
