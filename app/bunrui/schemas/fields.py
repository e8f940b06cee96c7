"""Field types shared by requests and by the parameters of learners and kernels.

Numbers are strict: pydantic's lax mode would take `true`, `"2"` and `"nan"`.
"""

import re
import unicodedata
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, ConfigDict, Field, StrictBool, StrictInt, StrictStr

CLOSED = ConfigDict(extra="forbid")

LARGEST = 1e100
"""The largest size of a cell or weight. Sums of their products stay well inside float64."""
EXACT_WHOLE = 2**53
"""From here up, float64 merges whole numbers."""

Number: TypeAlias = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Moderate: TypeAlias = Annotated[Number, Field(ge=-LARGEST, le=LARGEST)]
Positive: TypeAlias = Annotated[Number, Field(gt=0)]
NonNegative: TypeAlias = Annotated[Number, Field(ge=0)]
Share: TypeAlias = Annotated[Number, Field(ge=0, le=1)]
Count: TypeAlias = Annotated[StrictInt, Field(ge=1, le=1_000_000)]
Seed: TypeAlias = Annotated[StrictInt, Field(ge=0, lt=2**32)]
Label: TypeAlias = StrictStr | StrictBool | StrictInt | Number

_UNSAFE_IN_A_PATH = re.compile(r"[/\\?#%]|^[.\s]|\s$")


def _usable_in_a_path(name: str) -> str:
    if _UNSAFE_IN_A_PATH.search(name) or not name.replace("\u3000", " ").isprintable():
        raise ValueError(
            "a name cannot hold / \\ ? # % or control characters, start with a dot, "
            "or start or end with a space"
        )
    return canonical_name(name)


def _not_a_number(name: str) -> str:
    if name.lstrip("+-").isdecimal():
        raise ValueError("an alias cannot be a number, which would hide the version of that number")
    return name


def canonical_name(name: str) -> str:
    """One spelling for が typed whole and が typed as か with its mark."""
    return unicodedata.normalize("NFC", name)


NewName: TypeAlias = Annotated[
    str, Field(min_length=1, max_length=100), AfterValidator(_usable_in_a_path)
]
NewAlias: TypeAlias = Annotated[NewName, AfterValidator(_not_a_number)]
Name: TypeAlias = Annotated[
    str, Field(min_length=1, max_length=300), AfterValidator(canonical_name)
]
"""A name to look up. One that could never have been stored is simply not found."""
