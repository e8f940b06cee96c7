"""Sequential loops, compiled by Numba and cached on disk. Each is imported on first use."""

from bunrui.numerics.compiled.cache_directory import ensure_writable_cache

ensure_writable_cache()
