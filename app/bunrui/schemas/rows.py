"""Rows sent as JSON, and the options that say how to read an uploaded file."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, Union, get_args

from pydantic import AfterValidator, BaseModel, Field, StrictBool, StrictInt, StrictStr
from typing_extensions import TypeAliasType

from bunrui.schemas.fields import CLOSED, EXACT_WHOLE, LARGEST, Moderate, Number

ColumnType: TypeAlias = Literal["number", "category", "date", "text"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
FileFormat: TypeAlias = Literal[
    "csv", "tsv", "xlsx", "xls", "xlsb", "ods", "parquet", "arrow", "sav", "dta", "sas7bdat",
    "xpt", "arff", "jsonl", "libsvm", "fasta", "sdf", "tu",
]  # fmt: skip
Structure: TypeAlias = Literal["sequence", "tree", "node", "graph"]
InputKind: TypeAlias = Literal["vector", "presence", "gram"] | Structure
"""What a model's rows are. Presence vectors and Gram rows are vectors that are never scaled."""
STRUCTURES = get_args(Structure)
ColumnRef: TypeAlias = StrictStr | StrictInt
"""A column's name, or its 0-based position; -1 is the last."""

_IN_ORDER = Field(union_mode="left_to_right")
_Exact: TypeAlias = Annotated[Number, Field(gt=-EXACT_WHOLE, lt=EXACT_WHOLE)]
_Whole: TypeAlias = Annotated[StrictInt, Field(ge=-int(LARGEST), le=int(LARGEST))]
Cell: TypeAlias = Annotated[StrictStr | _Whole | Moderate | StrictBool | None, _IN_ORDER]


class NumberRows(list[list[float]]):
    """Marks rows that pydantic found to hold only numbers, so nothing checks each cell again."""


# Without fail_fast, a million bad cells would build a million errors.
_FAST = Field(fail_fast=True)
Cells: TypeAlias = Annotated[list[Cell], _FAST]
if TYPE_CHECKING:
    _Part: TypeAlias = Any
else:  # a cell, nested keys, or the nodes, edges or profile of a structured item
    _Part = TypeAliasType(
        "Part",
        Annotated[
            Union[Cell, Annotated[list["_Part"], _FAST], dict[str, "_Part"]],  # noqa: UP007
            _IN_ORDER,
        ],
    )
Rows: TypeAlias = Annotated[
    Annotated[list[Annotated[list[_Exact], _FAST]], _FAST, AfterValidator(NumberRows)]
    | Annotated[list[Cells], _FAST]
    | Annotated[list[Annotated[dict[str, _Part] | Cell, _IN_ORDER]], _FAST],
    _IN_ORDER,
]


class ReadOptions(BaseModel):
    """Each overrides what would be read from the file itself."""

    model_config = CLOSED

    format: FileFormat | None = Field(None, description="The file's format.")
    header: StrictBool | None = Field(None, description="Whether the file names its columns.")
    delimiter: str | None = Field(
        None, pattern=r"^[\t !#-/:-@\[-`{-~]$", description="The character between cells."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    encoding: str | None = Field(None, max_length=40, description="Such as utf-8 or cp932.")
    sheet: ColumnRef | None = Field(None, description="A workbook's sheet, by name or position.")
    date_order: DateOrder | None = Field(None, description="How to read dates like 01/02/2026.")
    first_index: Annotated[StrictInt, Field(ge=0, le=1)] | None = Field(
        None, description="The index of the first feature in a LIBSVM file."
    )
