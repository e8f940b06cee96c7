"""The request that shows a kernel's matrix."""

from typing import Any

from pydantic import BaseModel, Field, JsonValue

from bunrui.schemas.fields import CLOSED
from bunrui.schemas.rows import Rows

MAX_GRAM_ROWS = 1000


class GramRequest(BaseModel):
    model_config = CLOSED

    kernel: dict[str, JsonValue] | str = Field("rbf", description="One of those at /algorithms.")
    rows: Rows = Field(description="At most 1,000 vectors or items, which are not scaled.")


class GramResult(BaseModel):
    kernel: dict[str, Any] = Field(description="With every default resolved.")
    gram: list[list[float]]
    distances: list[list[float]] = Field(description="k(x, x) − 2k(x, y) + k(y, y).")
    min_eigenvalue: float
