"""The request that asks a model for labels, and its answer."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, Field, StrictInt

from bunrui.schemas.fields import Label, Name
from bunrui.schemas.rows import ColumnRef, ReadOptions, Rows

VersionRef: TypeAlias = StrictInt | Name
"""A version's number, or an alias."""

Kept: TypeAlias = Annotated[
    dict[str, list[Any]] | None, Field(description="The columns in `keep`.")
]


class ModelRequest(ReadOptions):
    model: Name
    version: VersionRef | None = Field(
        None, description="A number or an alias. By default `production` if set, else the newest."
    )
    rows: Rows | None = Field(
        None, description="Vectors in the order of the model's columns, objects or items."
    )
    keep: tuple[ColumnRef, ...] = Field(
        (), description="Input columns to return beside the answer."
    )


class PredictRequest(ModelRequest):
    include: Annotated[tuple[Literal["scores"], ...], Field(fail_fast=True)] = Field(
        (), description="What to return beside the labels."
    )


class Prediction(BaseModel):
    model: str
    version: int
    labels: list[Label]
    classes: list[Label]
    scores: list[list[float]] | None = Field(
        None, description="One column a class, in the order of `classes`. Present if asked for."
    )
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
