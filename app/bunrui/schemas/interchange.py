"""Export and import."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field

from bunrui.schemas.fields import CLOSED, Count, NewName
from bunrui.schemas.models import VersionInfo
from bunrui.schemas.releases import Promotion

ExportFormat: TypeAlias = Literal["bundle", "onnx", "libsvm"]
OnnxDtype: TypeAlias = Literal["float64", "float32"]
SUFFIXES = {"bundle": "bunrui.zip", "onnx": "onnx", "libsvm": "libsvm.zip"}


class ImportRequest(BaseModel):
    model_config = CLOSED

    name: NewName = Field(description="The model that gains a version.")
    features: Annotated[
        Count | None, Field(description="For a LIBSVM model, if it has more than its file shows.")
    ] = None
    promote: Literal["never", "always"] | None = Field(None, description="As for a training.")


class ImportedVersion(VersionInfo):
    promotion: Promotion
