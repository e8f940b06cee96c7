"""Stored data sets."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from bunrui.schemas.fields import Label, NewName
from bunrui.schemas.models import ColumnInfo, DroppedColumn
from bunrui.schemas.rows import Cells, ReadOptions
from bunrui.schemas.training import GivenRows, TableOptions


class DatasetRequest(TableOptions, GivenRows):
    name: NewName | None = Field(None, description="For people; programs use the id.")
    # Labels are stored as one more column, so they have the bounds of cells.
    labels: Cells | None = Field(None, description="One label a row, in place of `target`.")


class AppendRequest(ReadOptions, GivenRows):
    labels: Cells | None = Field(None, description="If the rows lack the target.")


class ColumnSummary(ColumnInfo):
    missing: int
    distinct: int
    problem: str | None = Field(None, description="What a training would refuse or warn of.")


class ClassCount(BaseModel):
    label: Label
    rows: int


class DatasetSummary(BaseModel):
    """How the rows were read."""

    rows: int
    judged_rows: int | None = Field(
        None,
        description="If not all: the first rows, from which types, `dropped` and `likely_targets` "
        "were judged. A large `distinct` is then an estimate.",
    )
    sha256: str
    reading: dict[str, Any] = Field(description="The format, encoding, delimiter and so on.")
    target: str | None
    likely_targets: list[str] = Field(description="Suggestions, where there is no target.")
    classes: list[ClassCount] | None
    column_count: int
    columns: list[ColumnSummary] = Field(description="The first 2,000, with the target's.")
    dropped: list[DroppedColumn] = Field(description="Those that a training would leave out.")
    preview: list[list[Any]] = Field(description="The first rows, as written, by `columns`.")
    warnings: list[str]


class _DatasetKey(BaseModel):
    id: str
    name: str | None


class DatasetInfo(DatasetSummary, _DatasetKey):
    created_at: datetime


class DatasetPart(BaseModel):
    """One upload or append, stored as it came."""

    key: str
    sha256: str
    is_file: bool
    options: dict[str, Any]


class Manifest(BaseModel):
    """All that is needed to read a data set. Parts are only ever added."""

    id: str | None = None
    options: dict[str, Any]
    parts: list[DatasetPart]
