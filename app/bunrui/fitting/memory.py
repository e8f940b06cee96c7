"""Refuses a training that cannot fit its memory limit. Every estimate is a lower bound."""

from bunrui.errors import InputError

_PROCESS_BYTES = 150 * 2**20
"""An idle training process holds more than this."""


def require_memory(least_bytes: int, limit_mb: int | None) -> None:
    least_mb = (_PROCESS_BYTES + least_bytes) / 2**20
    if limit_mb is not None and least_mb > limit_mb:
        raise InputError(
            f"This training needs at least {least_mb:,.0f} MB, and the limit is {limit_mb:,} MB; "
            "use less data or a smaller model, or raise BUNRUI_TRAIN_MEMORY_MB.",
            code="too_large",
        )
