from dataclasses import dataclass
from typing import Any

from bunrui.learners.base import Projection
from bunrui.learners.kernel_basis import KernelBasis, Landmarks
from bunrui.learners.task import RBF, Components, Fitted, KernelChoice, Task
from bunrui.numerics.subspaces import Principal, principal_axes, signs
from bunrui.predictors.linear import linear_map


def _facts(found: Principal, unit: float, total: float) -> dict[str, Any]:
    return {
        "eigenvalues": (found.squares / unit).tolist(),
        "explained_variance_ratio": (found.squares / (total if total > 0 else 1))
        .clip(0, 1)
        .tolist(),
    }


@dataclass(kw_only=True, eq=False, repr=False)
class Pca(Projection):
    """The directions of most variance."""

    components: Components = 2

    def learn(self, task: Task) -> Fitted:
        size, width = task.rows.shape
        components = min(self.components, width)
        found = principal_axes(task.rows, components)
        predictor = linear_map(found.centre, found.axes * signs(found.axes))
        return Fitted(predictor, _facts(found, size - 1, found.total), {"components": components})


@dataclass(kw_only=True, eq=False, repr=False)
class KernelPca(Projection):
    """The directions of most variance in a kernel's feature space."""

    components: Components = 2
    kernel: KernelChoice = RBF
    landmarks: Landmarks = None

    def learn(self, task: Task) -> Fitted:
        basis = KernelBasis(self.kernel, task, self.landmarks)
        found = principal_axes(basis.coordinates, self.components)
        flips = signs(basis.coordinates @ found.axes - found.centre @ found.axes)
        return Fitted(
            basis.linear_map(found.centre, found.axes * flips),
            _facts(found, 1, found.total + basis.outside) | basis.facts(),
            {"kernel": basis.kernel.describe()},
        )
