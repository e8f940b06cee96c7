"""A version's scores on labelled rows, and its mistakes."""

from pydantic import BaseModel, Field

from bunrui.schemas.fields import Label, Share
from bunrui.schemas.models import Metrics
from bunrui.schemas.rows import ColumnRef
from bunrui.schemas.training import GivenRows, LabelOptions

MOST_MISTAKES = 1000


class EvaluateRequest(LabelOptions, GivenRows):
    dataset: str | None = Field(None, max_length=100, description="A stored data set's id.")
    threshold: Share | None = Field(None, description="In place of the version's.")
    by: ColumnRef | None = Field(None, description="A column to score each value of apart.")


class Segment(BaseModel):
    value: str | None = Field(description="Null for the empty cells.")
    rows: int
    metrics: Metrics


class Evaluation(BaseModel):
    model: str
    version: int
    rows: int
    metrics: Metrics | None = Field(description="On the rows that the version did not train on.")
    by: list[Segment] | None = Field(None, description="Those rows, the commonest value first.")
    seen_rows: int = Field(description="How many rows it trained on.")
    seen_metrics: Metrics | None = Field(description="On those rows.")
    warnings: list[str]


class Mistake(BaseModel):
    row: int = Field(description="Its position among the training table's rows, from 0.")
    label: Label = Field(description="The one that the table gives it.")
    predicted: Label
    probability: float = Field(description="Of `predicted`.")
    label_probability: float


class Mistakes(BaseModel):
    model: str
    version: int
    rows: int = Field(description="How many were held out.")
    items: list[Mistake] = Field(description="The least likely label first.")
