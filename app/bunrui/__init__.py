"""Bunrui: POST a table, get a validated, versioned classifier."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bunrui.local.models import LocalModel


def load(bundle: str | os.PathLike[str] | bytes) -> "LocalModel":
    """An exported model, by its path or content, to predict with in this process."""
    from bunrui.local.models import LocalModel  # the client shares this package, and no NumPy

    return LocalModel.open(bundle)
