from dataclasses import dataclass, replace
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from bunrui.kernels import AnyKernel, Kernel, parse_kernel
from bunrui.learners.base import TwoViewProjection
from bunrui.learners.kernel_basis import KernelBasis, Landmarks, default_landmarks
from bunrui.learners.task import RBF, Components, Fitted, KernelChoice, Task
from bunrui.numerics.subspaces import canonical_axes, check_order
from bunrui.predictors.linear import linear_map
from bunrui.schemas.fields import NonNegative
from bunrui.schemas.rows import InputKind

Ridge: TypeAlias = Annotated[
    Literal["auto"] | Annotated[NonNegative, Field(le=1e6)],
    Field(
        description="Added to each variance, as a share of the view's total. `auto` is 1 / rows."
    ),
]


@dataclass(kw_only=True, eq=False, repr=False)
class Cca(TwoViewProjection):
    """The directions along which two views of the same rows correlate most."""

    components: Components = 2
    regularization: Ridge = "auto"

    def learn(self, task: Task) -> Fitted:
        views = [task.rows, task.paired]
        for view in views:
            check_order(view, "cca", "kernel_cca")
        components = min(self.components, *(view.shape[1] for view in views))
        ridge = 1 / task.rows.shape[0] if self.regularization == "auto" else self.regularization
        found = canonical_axes(views, components, ridge)
        first, second = map(linear_map, found.centres, found.axes)
        facts = {"correlations": found.correlations.tolist()}
        return Fitted(
            first, facts, {"components": components, "regularization": ridge}, paired=second
        )


@dataclass(kw_only=True, eq=False, repr=False)
class KernelCca(TwoViewProjection):
    """Canonical correlation between two views, each in a kernel's feature space."""

    components: Components = 2
    regularization: Ridge = "auto"
    kernel: KernelChoice = RBF
    paired_kernel: Annotated[
        AnyKernel | None,
        Field(
            description="The second view's. By default `kernel` if that is on vectors, else rbf."
        ),
    ] = None
    landmarks: Landmarks = None

    def second_kernel(self) -> Kernel:
        return parse_kernel(self.paired_kernel or (self.kernel if self.takes == "vector" else RBF))

    @property
    def paired_takes(self) -> InputKind:
        return self.second_kernel().takes

    def learn(self, task: Task) -> Fitted:
        size = task.rows.shape[0]
        landmarks = self.landmarks or default_landmarks(size, views=2)
        first = KernelBasis(self.kernel, task, landmarks)
        second = KernelBasis(self.second_kernel(), replace(task, rows=task.paired), landmarks)
        ridge = 1 / size if self.regularization == "auto" else self.regularization
        found = canonical_axes([first.coordinates, second.coordinates], self.components, ridge)
        kernels = {"kernel": first.kernel.describe(), "paired_kernel": second.kernel.describe()}
        return Fitted(
            first.linear_map(found.centres[0], found.axes[0]),
            {"correlations": found.correlations.tolist(), **first.facts()},
            {"regularization": ridge, **kernels},
            paired=second.linear_map(found.centres[1], found.axes[1]),
        )
