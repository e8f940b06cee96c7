"""Every kernel, by the `type` that names it."""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, Union

from pydantic import BeforeValidator, Field, TypeAdapter

from bunrui.kernels.base import Kernel
from bunrui.kernels.combined import Product, Sum
from bunrui.kernels.fourier import Fourier
from bunrui.kernels.graphs.cycles import CyclicPattern
from bunrui.kernels.graphs.walks import MarginalizedGraph
from bunrui.kernels.graphs.weisfeiler_lehman import WeisfeilerLehman
from bunrui.kernels.networks import ConstrainedDiffusion, Diffusion
from bunrui.kernels.phylogenetic import PhylogeneticProfile
from bunrui.kernels.precomputed import Precomputed
from bunrui.kernels.sequences.alignment import LocalAlignment
from bunrui.kernels.sequences.marginalized import MarginalizedSequence
from bunrui.kernels.sequences.profile import Profile
from bunrui.kernels.sequences.rna import Rna
from bunrui.kernels.sequences.spectrum import Spectrum
from bunrui.kernels.trees import SubsetTree
from bunrui.kernels.vector import Laplacian, Linear, Polynomial, Rbf

KERNELS: dict[str, type[Kernel]] = {
    kernel.type: kernel
    for kernel in (
        *(Linear, Polynomial, Rbf, Laplacian, Fourier),
        *(Sum, Product, Precomputed),
        *(Spectrum, MarginalizedSequence, Profile, LocalAlignment, Rna),
        *(SubsetTree, PhylogeneticProfile, Diffusion, ConstrainedDiffusion),
        *(MarginalizedGraph, CyclicPattern, WeisfeilerLehman),
    )
}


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
