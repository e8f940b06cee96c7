"""Sequential loops, compiled by Numba and cached on disk. Each is imported on first use.

A NumPy function, an array expression or an array as an index can take a second to compile, and
the plain loop a tenth of that.
"""

from bunrui.numerics.compiled.watching import watch_compilations

watch_compilations()
