"""The request that scores a version on labelled rows, and its answer."""

from pydantic import BaseModel, Field

from bunrui.schemas.models import Metrics
from bunrui.schemas.training import GivenRows, LabelOptions


class EvaluateRequest(LabelOptions, GivenRows):
    dataset: str | None = Field(None, max_length=100, description="A stored data set's id.")


class Evaluation(BaseModel):
    model: str
    version: int
    rows: int
    metrics: Metrics | None = Field(description="On the rows that the version did not train on.")
    seen_rows: int = Field(description="How many rows it trained on.")
    seen_metrics: Metrics | None = Field(description="On those rows.")
    warnings: list[str]
