from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from bunrui.learners.base import ProjectingClassifier
from bunrui.learners.fisher import Priors, class_functions
from bunrui.learners.kernel_basis import KernelBasis, Landmarks
from bunrui.learners.task import RBF, ClassWeight, Fitted, KernelChoice, Task
from bunrui.learners.tuning import Outlook, Proposal
from bunrui.numerics.discriminant import ridge_discriminant
from bunrui.numerics.threads import factorising
from bunrui.schemas.fields import Number


@dataclass(kw_only=True, eq=False, repr=False)
class KernelFisher(ProjectingClassifier):
    """Fisher's discriminant in a kernel's feature space."""

    takes_weights = False
    growth = 2.0, 1.0

    kernel: KernelChoice = RBF
    regularization: Annotated[
        Number,
        Field(ge=1e-12, le=1e6, description="Added to the spread in classes, as a share of all."),
    ] = 0.0001
    priors: Priors = "empirical"
    landmarks: Landmarks = None
    class_weight: ClassWeight = None

    def learn(self, task: Task) -> Fitted:
        basis = KernelBasis(self.kernel, task, self.landmarks)
        with factorising(basis.coordinates.shape[1]):
            found = ridge_discriminant(
                basis.coordinates, task.targets, len(task.classes), self.regularization
            )
        functions = class_functions(found, task, self.priors, self.class_weight)
        return Fitted(
            basis.linear_map(found.centre, *functions),
            {"criterion": float(found.ratios.sum()), **basis.facts()},
            {"kernel": basis.kernel.describe()},
            projector=basis.linear_map(found.centre, found.axes),
        )

    @classmethod
    def proposals(cls, outlook: Outlook, asked: bool) -> list[Proposal]:
        plain, rbf = super().proposals(outlook, asked), {"kernel": {"type": "rbf"}}
        return (
            [replace(p, params=rbf, step=1) for p in plain] if outlook.kind == "vector" else plain
        )
