"""The request that trains a model."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, Field, JsonValue, StrictInt, model_validator

from bunrui.schemas.fields import CLOSED, Label, NewName, NonNegative, Positive, Seed, Share
from bunrui.schemas.prediction import VersionRef
from bunrui.schemas.rows import ColumnRef, ColumnType, ReadOptions, Rows

Scale: TypeAlias = Literal["standard", "minmax", "rank", "robust", "piecewise", "none"]
Encoding: TypeAlias = Literal["plain", "linear", "trees"]
"""What suits a method: `linear` is wide and sparse, and `trees` is narrow and keeps its gaps."""
Promote: TypeAlias = Literal["never", "always", "if_better"]
Validation: TypeAlias = Literal["auto", "none"] | Annotated[StrictInt, Field(ge=2, le=1000)]
Metric: TypeAlias = Literal[
    "accuracy", "balanced_accuracy", "f1", "roc_auc", "average_precision", "log_loss", "cost"
]
LESS_IS_BETTER = ("log_loss", "cost")


class Target(BaseModel):
    model_config = CLOSED

    recall: Share | None = None
    precision: Share | None = None
    share: Share | None = Field(None, description="Of the rows, the most to flag.")

    @model_validator(mode="after")
    def _just_one(self) -> Self:
        if [self.recall, self.precision, self.share].count(None) != 2:
            raise ValueError("give one of recall, precision and share")
        return self


Threshold: TypeAlias = Share | Literal["f1", "auto"] | Target

REUSED_SETTINGS = {
    "validation",
    "split",
    "missing_labels",
    "label_map",
    "paired_columns",
    "groups",
    "order_by",
    "metric",
    "positive",
    "threshold",
    "costs",
    "weights",
}
"""What `from_version` takes over, beside the columns, the algorithm, its scaling and its seed."""


class GivenRows(BaseModel):
    model_config = CLOSED

    rows: Rows | None = Field(None, description="Vectors, objects or items, in place of a file.")
    columns: list[str] | None = Field(None, description="Names for the vectors' cells.")


class LabelOptions(ReadOptions):
    """Where the labels are, and what they mean."""

    target: ColumnRef | None = Field(
        None, description="The column of labels: its name, or its 0-based position (-1 is last)."
    )
    labels: Annotated[list[Label | None], Field(fail_fast=True)] | None = Field(
        None, description="One label a row, in place of `target`."
    )
    missing_labels: list[str] | None = Field(
        None, description='Labels that mean "unlabelled", in place of "?". Empty cells always do.'
    )
    label_map: dict[str, Label | None] = Field(
        {}, description="A label as written → the label meant, or null to leave its rows out."
    )
    weights: ColumnRef | None = Field(None, description="A column of row weights.")


class TableOptions(LabelOptions):
    """Which columns to learn from, and what they hold."""

    ignore: list[ColumnRef] = Field([], description="Columns to leave out.")
    types: dict[str, ColumnType | Literal["exact"]] = Field(
        {}, description="Column name → type. `exact` is a category whose spellings stay apart."
    )
    groups: ColumnRef | None = Field(None, description="A column whose rows stay in one fold.")
    order_by: ColumnRef | None = Field(None, description="A column to validate forward in time by.")


class TrainRequest(TableOptions, GivenRows):
    name: NewName = Field(description="The model. Each success adds a version.")
    algorithm: str = Field("auto", max_length=100, description="One of those at /algorithms.")
    params: dict[str, JsonValue] = Field({}, description="The algorithm's parameters.")
    dataset: str | None = Field(None, max_length=100, description="A stored data set's id.")
    from_version: VersionRef | None = Field(
        None, description="A version of this model whose columns, types and settings to reuse."
    )
    paired_rows: Rows | None = Field(None, description="CCA's second view, or a spline's outputs.")
    paired_columns: list[ColumnRef] = Field([], description="The same, as columns of the table.")
    scale: Scale = Field("standard", description="How number columns are scaled.")
    validation: Validation = Field("auto", description="`auto`, a number of folds, or `none`.")
    split: Literal["auto", "random"] = Field(
        "auto", description="`auto` validates by time or by entity where rows depend on each other."
    )
    search: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = Field(
        {}, description='Values to try: {"C": [1, 4], "kernel.gamma": [0.1, 1]}.'
    )
    search_by: Literal["validation", "bound"] = Field(
        "validation", description="What chooses among them."
    )
    budget: Annotated[Positive, Field(le=86_400)] = Field(
        30, description="Seconds that `auto` may use."
    )
    metric: Metric | None = Field(None, description="What to optimise.")
    positive: Label | None = Field(None, description="The class of interest; by default the rarer.")
    threshold: Threshold | None = Field(
        None, description='Where to cut its probability: a number, "f1", "auto" or {"recall": 0.9}.'
    )
    costs: dict[str, dict[str, Annotated[NonNegative, Field(le=1e15)]]] | None = Field(
        None, description="True class → wrong label → its cost. Other mistakes cost 1."
    )
    promote: Promote | None = Field(
        None, description="Whether it takes the `production` alias. With `never` it does not serve."
    )
    compare_on: str | None = Field(
        None, max_length=100, description="A data set's id, for `if_better` to compare on."
    )
    seed: Seed = Field(
        0, description="With a named algorithm, the same request and seed give the same model."
    )
    wait: Annotated[NonNegative, Field(le=86_400)] = Field(
        60, description="Seconds to wait for the result before answering 202."
    )

    @property
    def uses_folds(self) -> bool:
        return self.validation != "none" or self.algorithm == "auto" or bool(self.search)
