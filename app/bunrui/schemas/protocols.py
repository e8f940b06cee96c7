"""The bodies of the Open Inference Protocol and of MLflow's scoring protocol.

Their clients add fields of their own, so unknown ones are ignored here.
"""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, Field, StrictBool, StrictInt

Datatype: TypeAlias = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64",
    "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip
_Size: TypeAlias = Annotated[StrictInt, Field(ge=0, lt=2**31)]


class TensorParameters(BaseModel):
    binary_data_size: _Size | None = None


class Tensor(BaseModel):
    name: str
    shape: Annotated[list[_Size], Field(max_length=8)]
    datatype: Datatype
    parameters: TensorParameters | None = None
    data: list[Any] | None = Field(None, description="Flat or nested; absent for binary data.")


class OutputParameters(BaseModel):
    binary_data: StrictBool | None = None
    classification: _Size = Field(0, description="The best classes, as `score:index:label`.")


class WantedOutput(BaseModel):
    name: str
    parameters: OutputParameters | None = None


class InferParameters(BaseModel):
    binary_data_output: StrictBool = False


class InferRequest(BaseModel):
    id: Annotated[str, Field(max_length=1000)] | None = None
    parameters: InferParameters | None = None
    inputs: Annotated[list[Tensor], Field(min_length=1, fail_fast=True)]
    outputs: Annotated[list[WantedOutput], Field(max_length=10)] | None = None


class InferResponse(BaseModel):
    model_name: str
    model_version: str
    id: str
    parameters: dict[str, str] | None = Field(None, description="Any `warnings`.")
    outputs: list[Tensor]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    properties: dict[str, str] = Field(description="`columns` and `classes`, as JSON lists.")


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ModelReady(BaseModel):
    name: str
    ready: bool


class IndexEntry(BaseModel):
    name: str
    version: str
    state: str = "READY"
    reason: str = ""


class ProtocolError(BaseModel):
    error: str


class SplitFrame(BaseModel):
    columns: list[str | StrictInt] | None = None
    data: list[Any]


class Invocation(BaseModel):
    """Exactly one of the fields."""

    dataframe_split: SplitFrame | None = None
    dataframe_records: list[Any] | None = None
    instances: list[Any] | dict[str, Any] | None = None
    inputs: list[Any] | dict[str, Any] | None = None


class InvocationAnswer(BaseModel):
    predictions: list[Any]
