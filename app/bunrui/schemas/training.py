"""The request that trains a model."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field, JsonValue, StrictInt

from bunrui.schemas.fields import CLOSED, Label, NewName, NonNegative, Seed
from bunrui.schemas.prediction import VersionRef
from bunrui.schemas.rows import ColumnRef, ColumnType, ReadOptions, Rows

Scale: TypeAlias = Literal["standard", "minmax", "none"]
Validation: TypeAlias = Literal["auto", "none"] | Annotated[StrictInt, Field(ge=2, le=1000)]

REUSED_SETTINGS = {"validation", "missing_labels", "label_map", "paired_columns"}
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


class TableOptions(LabelOptions):
    """Which columns to learn from, and what they hold."""

    ignore: list[ColumnRef] = Field([], description="Columns to leave out.")
    types: dict[str, ColumnType] = Field({}, description="Column name → type.")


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
    seed: Seed = Field(0, description="The same request and seed give the same model.")
    wait: Annotated[NonNegative, Field(le=86_400)] = Field(
        60, description="Seconds to wait for the result before answering 202."
    )
