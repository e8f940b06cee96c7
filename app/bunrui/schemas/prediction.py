"""The request that asks a model for labels, and its answer."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, Field, StrictInt, StrictStr

from bunrui.schemas.fields import Label, Name, Share
from bunrui.schemas.rows import ColumnRef, ReadOptions, Rows

VersionRef: TypeAlias = StrictInt | Name
"""A version's number, or an alias."""

RowId: TypeAlias = StrictStr | StrictInt
RowIds: TypeAlias = Annotated[list[RowId], Field(fail_fast=True)]

Kept: TypeAlias = Annotated[
    dict[str, list[Any]] | None, Field(description="The columns in `keep`.")
]


class ModelRequest(ReadOptions):
    model: Name
    version: VersionRef | None = Field(
        None, description="A number or an alias. By default the serving version."
    )
    rows: Rows | None = Field(
        None, description="Vectors in the order of the model's columns, objects or items."
    )
    keep: tuple[ColumnRef, ...] = Field(
        (), description="Input columns to return beside the answer; `*` for all."
    )


Extra: TypeAlias = Literal["scores", "probabilities", "sets", "novelty", "explanations", "reasons"]


class PredictRequest(ModelRequest):
    include: Annotated[tuple[Extra, ...], Field(fail_fast=True)] = Field(
        (), description="What to return beside the labels."
    )
    coverage: Annotated[Share, Field(gt=0, lt=1)] = Field(0.9, description="Of `sets`.")
    threshold: Share | None = Field(None, description="In place of the version's.")
    min_probability: Share | None = Field(None, description="Under it, the label is null.")
    max_novelty: Share | None = Field(None, description="Over it, the label is null.")
    max_reasons: Annotated[StrictInt, Field(ge=1, le=10)] = Field(3, description="For each row.")
    ids: RowIds | None = Field(None, description="One a row, to keep its answer for its outcome.")
    id_column: ColumnRef | None = Field(None, description="The column that has those ids.")


class Word(BaseModel):
    word: str
    value: float = Field(description="Its pull towards the label.")


class Contribution(BaseModel):
    column: str
    value: float = Field(description="Its part in the margin's distance from the baseline.")
    cell: Label | None = Field(None, description="As it was sent.")
    words: list[Word] | None = Field(None, description="Those of a text that weigh most.")


class TrainingRow(BaseModel):
    row: int = Field(description="Its position in the training table, from 0.")
    label: Label
    distance: float | None = None
    value: float | None = Field(None, description="Its pull towards the label.")


class Explanation(BaseModel):
    against: Label = Field(description="The class that came nearest to being the label.")
    margin: float = Field(description="The label's lead in score, beyond what the decision needs.")
    baseline: float | None = Field(None, description="The usual row's margin.")
    exact: bool | None = Field(None, description="Whether the model is a sum of such terms.")
    contributions: list[Contribution] | None = None
    rest: float | None = Field(None, description="The baseline, plus any columns not listed.")
    neighbours: list[TrainingRow] | None = None
    support_vectors: list[TrainingRow] | None = None


class Prediction(BaseModel):
    """Matrices have one column a class, in the order of `classes`."""

    model: str
    version: int
    ids: list[RowId] | None = None
    labels: list[Label | None]
    classes: list[Label]
    scores: list[list[float]] | None = None
    probabilities: list[list[float]] | None = None
    calibrated: bool | None = None
    decision_weights: list[float] | None = None
    positive: Label | None = None
    threshold: float | None = None
    sets: list[list[Label]] | None = None
    novelty: list[float] | None = None
    explanations: list[Explanation] | None = None
    reasons: list[list[Contribution]] | None = None
    max_reasons: int | None = None
    kept: Kept = None
    warnings: list[str]


class TransformRequest(ModelRequest):
    view: Annotated[StrictInt, Field(ge=1, le=2)] = Field(1, description="Which of CCA's views.")


class Transformation(BaseModel):
    model: str
    version: int
    vectors: list[list[float]]
    kept: Kept = None
    warnings: list[str]
