from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bunrui.errors import InputError
from bunrui.learners.base import PairedProjection
from bunrui.learners.kernel_basis import approximation
from bunrui.learners.task import Fitted, Task
from bunrui.numerics.arrays import dense
from bunrui.numerics.splines import smoothing_spline
from bunrui.numerics.threads import factorising
from bunrui.predictors.spline import Spline
from bunrui.schemas.fields import NonNegative

_EXACT_CELLS = 1500**2
_QUANTILE_KNOTS = (50, 300)
_CELLS = 20_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class SmoothingSpline(PairedProjection):
    """A cubic spline from one input column to `paired_rows`, linear outside the data."""

    in_own_units = True

    smoothing: Annotated[
        Literal["auto"] | NonNegative,
        Field(description="The weight of ∫f″². `auto` is by generalised cross-validation."),
    ] = "auto"

    def learn(self, task: Task) -> Fitted:
        size, width = task.rows.shape
        if width != 1:
            detail = f"smoothing_spline takes one input column, not {width:,}."
            raise InputError(detail, code="wrong_width")
        x = dense(task.rows)[:, 0]
        distinct = np.unique(x)
        low, span = float(distinct[0]), float(distinct[-1] - distinct[0])
        if span < 1e-50:
            raise InputError("smoothing_spline needs two or more different inputs.", code="no_rows")
        knots, exact = distinct[1:], len(distinct) * size <= _EXACT_CELLS
        if not exact:
            most = int(np.clip(_CELLS // size, *_QUANTILE_KNOTS))
            exact = len(knots) <= most
            knots = knots[np.unique(np.linspace(0, len(knots) - 1, most).round().astype(int))]
        given = None if self.smoothing == "auto" else min(self.smoothing / span**3, 1e100)
        with factorising(len(knots)):
            found = smoothing_spline(
                (x - low) / span, dense(task.paired), (knots - low) / span, given
            )
        predictor = Spline(
            low=low, span=span, knots=found.knots, weights=found.weights, line=found.line
        )
        facts = {"degrees_of_freedom": found.degrees_of_freedom, "gcv": found.gcv}
        smoothing = found.smoothing * span**3 if given is None else self.smoothing
        return Fitted(predictor, facts | approximation(exact, len(knots)), {"smoothing": smoothing})
