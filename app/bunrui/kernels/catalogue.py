"""Every kernel, by the `type` that names it."""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, Union

from pydantic import BeforeValidator, Field, TypeAdapter

from bunrui.kernels.base import Kernel
from bunrui.kernels.vector import Linear, Polynomial, Rbf

KERNELS: dict[str, type[Kernel]] = {kernel.type: kernel for kernel in (Linear, Polynomial, Rbf)}


def _spelled_out(kernel: Any) -> Any:
    """A kernel may be given by its name alone, or without a `type` to mean rbf."""
    if isinstance(kernel, Kernel):
        return kernel.describe()
    if isinstance(kernel, str):
        return {"type": kernel}
    return {"type": "rbf", **kernel} if isinstance(kernel, dict) else kernel


if TYPE_CHECKING:
    AnyKernel: TypeAlias = Kernel
else:
    AnyKernel = Annotated[
        Union[*KERNELS.values()], Field(discriminator="type"), BeforeValidator(_spelled_out)
    ]


@cache
def _adapter() -> TypeAdapter[Kernel]:
    return TypeAdapter(AnyKernel)


def parse_kernel(description: Any) -> Kernel:
    return _adapter().validate_python(description)
