"""Models and their versions, as the registry reports them."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from bunrui.schemas.fields import Label
from bunrui.schemas.rows import ColumnType, InputKind
from bunrui.schemas.training import Metric, Scale

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class ColumnInfo(BaseModel):
    name: str
    type: ColumnType
    unit: str | None = Field(None, description="Of a number column whose cells show one.")


class DroppedColumn(BaseModel):
    name: str
    reason: str


class ClassMetrics(BaseModel):
    label: Label
    rows: int
    precision: float
    recall: float
    f1: float


class Importance(BaseModel):
    column: str
    importance: float = Field(description="What the metric loses when the column is shuffled.")


class SplitInfo(BaseModel):
    """Which rows were held out, and why."""

    kind: Literal["random", "groups", "time", "groups and time"]
    groups: str | None = Field(description="The column that names an entity.")
    order_by: list[str] = Field(description="The columns of time; none for the file's order.")
    reason: str
    shuffled_accuracy: float | None = Field(description="A quick model's, on shuffled rows.")
    split_accuracy: float | None = Field(description="The same model's, on this split.")


class AtThreshold(BaseModel):
    """What to expect of the positive class on new rows. The intervals are Wilson's, at 95%."""

    precision: float
    precision_interval: tuple[float, float]
    recall: float
    recall_interval: tuple[float, float]
    target_met: bool | None = Field(description="Whether a cut holds the wanted one with a margin.")


class Metrics(BaseModel):
    method: str = Field(description="Such as `5-fold` or `holdout`.")
    split: SplitInfo | None = None
    at_threshold: AtThreshold | None = None
    rows: int = Field(description="How many rows were scored, each by a fit that never saw it.")
    accuracy: float
    accuracy_interval: tuple[float, float] = Field(description="Wilson's, at 95%.")
    baseline_accuracy: float = Field(description="Of always naming the largest class.")
    balanced_accuracy: float = Field(description="The mean recall of the classes scored.")
    f1: float = Field(description="Of the positive class, or the mean of more than two.")
    roc_auc: float | None
    average_precision: float | None
    log_loss: float
    cost: float | None = Field(None, description="The mean cost a row, under `costs`.")
    baseline_cost: float | None = Field(None, description="That of the best constant answer.")
    per_class: list[ClassMetrics]
    confusion: list[list[int]] = Field(description="[true][predicted], in the order of `classes`.")


class ThresholdRow(BaseModel):
    threshold: float
    precision: float | None = Field(description="Null where no row is flagged.")
    recall: float
    share: float = Field(description="Of the rows, those flagged.")
    cost: float = Field(description="The mean a row. Without `costs`, each mistake costs 1.")


class Gain(BaseModel):
    decile: int = Field(description="Of the rows by their probability, the likeliest first.")
    recall: float = Field(description="Of the positive rows, those in this decile and above.")
    lift: float = Field(description="This decile's share of positive rows, over that of all rows.")


class Thresholds(BaseModel):
    """For the positive class of two, on the held-out rows."""

    rows: list[ThresholdRow]
    gains: list[Gain]


class FitInfo(BaseModel):
    """Each method adds its own facts."""

    model_config = ConfigDict(extra="allow")

    seconds: float = Field(description="The final fit alone.")
    converged: bool


class TrainingReport(BaseModel):
    """What a training says about the model that it made."""

    algorithm: str
    chosen_by: Literal["auto", "search"] | None
    imported_from: str | None = Field(
        None, description="`libsvm` or `skops`, if trained elsewhere."
    )
    params: dict[str, Any]
    input: InputKind = Field(description="What a row is.")
    scale: Scale
    seed: int
    settings: dict[str, Any] = Field(description="The request's other settings, where it set any.")
    classes: list[Label]
    rows: int
    data_sha256: str
    dataset: str | None
    reading: dict[str, Any] = Field(description="How the file was read.")
    target: str | None
    columns: list[ColumnInfo]
    dropped: list[DroppedColumn]
    features: list[str] | None = Field(
        description="What each weight belongs to, where that is not one a column."
    )
    metric: Metric | None = Field(description="What any search optimised.")
    metrics: Metrics | None
    calibrated: bool
    positive: Label | None
    threshold: float | None = Field(
        description="The positive class is the label from this probability up."
    )
    thresholds: Thresholds | None = None
    decision_weights: list[float] | None = Field(
        description="The label has the largest weight × probability."
    )
    importance: list[Importance] | None
    fit: FitInfo | None = Field(description="Null for a key that may only predict.")
    warnings: list[str]


class _VersionKey(BaseModel):
    name: str
    version: int


class VersionInfo(TrainingReport, _VersionKey):
    aliases: list[str]
    created_at: datetime


class ModelInfo(BaseModel):
    name: str
    aliases: dict[str, int]
    serving_version: int | None = Field(description="The one that answers when none is named.")
    latest_version: int
    version_count: int
    created_at: datetime
