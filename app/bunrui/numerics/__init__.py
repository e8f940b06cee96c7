"""Arrays in, arrays out. Modules under `compiled` import Numba and load on first use."""
