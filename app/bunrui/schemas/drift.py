"""Recent traffic against the training data."""

from datetime import datetime

from pydantic import BaseModel, Field

from bunrui.schemas.fields import Label

HOURS_KEPT = 168


class _Shift(BaseModel):
    psi: float = Field(description="The population stability index.")
    drifted: bool


class ColumnDrift(_Shift):
    name: str
    missing: float = Field(description="The share of recent cells that were missing.")
    new: float = Field(description="The share outside the training range, or of an unseen level.")


class ClassShare(BaseModel):
    label: Label
    training: float
    recent: float


class PredictionDrift(_Shift):
    classes: list[ClassShare]


class Drift(BaseModel):
    model: str
    version: int
    hours: int
    requests: int
    rows: int
    rows_by_hour: dict[datetime, int]
    drifted: bool
    columns: list[ColumnDrift] = Field(description="The most shifted first.")
    predictions: PredictionDrift
