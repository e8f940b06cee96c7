"""What really happened to the rows that were scored with ids, and how each version did on them."""

from datetime import date
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field

from bunrui.schemas.fields import Label, Name
from bunrui.schemas.models import Metrics
from bunrui.schemas.pictures import PlotStyle
from bunrui.schemas.prediction import RowId, RowIds
from bunrui.schemas.rows import ColumnRef, ReadOptions

MOST_DAYS = 36_500
PeriodLength: TypeAlias = Literal["day", "week", "month"]


class IdsRequest(ReadOptions):
    ids: RowIds | None = Field(None, description="As they were sent to `/predict`.")
    id_column: ColumnRef | None = Field(
        None, description="A file's column of ids. By default `id`, or the first of one or two."
    )


class OutcomesRequest(IdsRequest):
    labels: Annotated[list[Label | None], Field(fail_fast=True)] | None = Field(
        None, description="The true class for each id; null where it is not known yet."
    )
    target: ColumnRef | None = Field(
        None, description="A file's column of labels. By default the model's, or the other of two."
    )
    missing_labels: list[str] | None = Field(
        None, description='Labels that mean "not known", in place of "?". Empty cells always do.'
    )
    label_map: dict[str, Label | None] = Field(
        {}, description="A label as written → the label meant, or null to leave its rows out."
    )


class OutcomesReceipt(BaseModel):
    model: str
    matched: int = Field(description="Ids that have a kept answer.")
    corrected: int = Field(description="Those of them that had another outcome before.")
    unmatched: int = Field(description="Ids that have none. Their outcomes are not stored.")
    unmatched_ids: list[RowId] = Field(description="The first 20 of those.")
    warnings: list[str]


class DeletedAnswers(BaseModel):
    model: str
    deleted: int = Field(description="Ids that had a kept answer.")
    unmatched: int


class PerformanceQuery(BaseModel, frozen=True, extra="forbid"):
    version: Name | None = Field(None, description="By default all that have kept answers.")
    days: int | None = Field(
        None, ge=1, le=MOST_DAYS, description="Days in UTC, with today. By default all."
    )
    period: PeriodLength = "day"


class PerformancePlotQuery(PerformanceQuery, PlotStyle, frozen=True):
    pass


class Period(BaseModel):
    """By when the answer was given, and not when its outcome came."""

    start: date
    answers: int
    outcomes: int
    metrics: Metrics | None = Field(description="Past 20 classes, without those of each class.")


class TrialPerformance(BaseModel):
    """On the rows that were scored while one of the two was the other's canary or shadow."""

    against: int = Field(description="The other version.")
    metrics: Metrics | None
    against_metrics: Metrics | None


class VersionPerformance(BaseModel):
    version: int
    aliases: list[str]
    answers: int = Field(description="How many ids it has a kept answer for.")
    outcomes: int = Field(description="How many of those have an outcome.")
    metrics: Metrics | None = Field(description="On those. Null until there is one.")
    promised: Metrics | None = Field(description="Its validation's.")
    fallen: bool = Field(description="Whether it is worse than promised, by more than chance.")
    verdict: str
    trials: list[TrialPerformance]
    periods: list[Period] = Field(description="Those with answers, oldest first.")
    warnings: list[str]


class Performance(BaseModel):
    model: str
    serving_version: int | None
    fallen: bool = Field(description="The serving version's, or that of the one asked for.")
    period: PeriodLength
    versions: list[VersionPerformance] = Field(description="Newest first.")
