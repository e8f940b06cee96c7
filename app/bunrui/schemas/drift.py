"""Recent traffic against the training data."""

from datetime import date, datetime

from pydantic import BaseModel, Field

from bunrui.schemas.fields import Label

HOURS_KEPT = 168
DAYS_KEPT = 397
"""The longest 13 months."""


class _Shift(BaseModel):
    psi: float = Field(description="The population stability index.")
    drifted: bool


class ColumnDrift(_Shift):
    name: str
    missing: float = Field(description="The share of recent cells that were missing.")
    new: float = Field(
        description="The share outside the training range, of an unseen level, or of strange text."
    )


class UncheckedColumn(BaseModel):
    name: str
    reason: str


class ClassShare(BaseModel):
    label: Label
    training: float
    recent: float


class PredictionDrift(_Shift):
    classes: list[ClassShare]


class DayDrift(BaseModel):
    day: date = Field(description="In UTC.")
    rows: int
    drifted: bool
    drifted_columns: list[str]
    psi: dict[str, float] = Field(description="Of each column.")
    predictions_psi: float


class Drift(BaseModel):
    model: str
    version: int
    hours: int = Field(description="The length of the period, with the present hour.")
    requests: int
    rows: int
    rows_by_hour: dict[datetime, int] = Field(description="Within the last week.")
    drifted: bool
    columns: list[ColumnDrift] = Field(description="The most shifted first.")
    unchecked: list[UncheckedColumn]
    predictions: PredictionDrift
    by_day: list[DayDrift] = Field(description="Each day that had traffic, the earliest first.")
