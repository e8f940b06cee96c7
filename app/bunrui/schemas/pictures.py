"""Plots and the playground."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field, JsonValue, StrictInt

from bunrui.schemas.fields import CLOSED, Number

PlotKind: TypeAlias = Literal[
    "boundary", "confusion", "roc", "calibration", "history", "importance", "projection", "search"
]
REACH, GRID, _MOST_POINTS = 5, 81, 300
Point: TypeAlias = tuple[float, float]
_Coordinate: TypeAlias = Annotated[Number, Field(ge=-REACH, le=REACH)]


class PlotStyle(BaseModel, frozen=True, extra="forbid"):
    format: Literal["svg", "png"] = "svg"
    theme: Literal["light", "dark"] = "light"


class PlaygroundRequest(BaseModel):
    model_config = CLOSED

    points: Annotated[
        list[tuple[_Coordinate, _Coordinate]], Field(max_length=_MOST_POINTS, fail_fast=True)
    ]
    labels: Annotated[
        list[Annotated[StrictInt, Field(ge=0, le=3)]],
        Field(max_length=_MOST_POINTS, fail_fast=True),
    ]
    algorithm: str = Field(max_length=100, description="A named classifier.")
    params: dict[str, JsonValue] = {}


class Update(BaseModel):
    point: int = Field(description="The one that the perceptron got wrong.")
    weights: list[list[float]] = Field(
        description="Afterwards, bias first: one row, or one a class."
    )


class PlaygroundResult(BaseModel):
    classes: list[int]
    scores: list[list[float]] = Field(
        description=f"For each class, {GRID} rows of {GRID}, from the top left of the plane."
    )
    accuracy: float = Field(description="On the points themselves.")
    converged: bool
    defaults: dict[str, float] = Field(description="The numbers that the fit chose for itself.")
    margin: float | None = Field(None, description="The score at which an SVM's margin lies.")
    support_vectors: list[int] | None = None
    prototypes: list[Point] | None = None
    prototype_classes: list[int] | None = Field(None, description="One for each prototype.")
    direction: Point | None = Field(None, description="Fisher's, for two classes.")
    mean_difference: Point | None = None
    updates: list[Update] | None = Field(None, description="The perceptron's first 500.")
