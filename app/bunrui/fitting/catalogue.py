"""The methods on offer, and a request's choice among them."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bunrui.errors import InputError
from bunrui.fitting.plan import Blend, Plan
from bunrui.fitting.search.auto import Auto
from bunrui.fitting.search.candidates import grid
from bunrui.kernels import KERNELS
from bunrui.learners import LEARNERS, make_learner
from bunrui.learners.base import Classifier, Learner, PairedProjection, Projection
from bunrui.schemas.findings import invalid
from bunrui.schemas.service import Catalogue, MethodInfo
from bunrui.schemas.training import TrainRequest


def check_request(request: TrainRequest) -> Learner | Auto | Plan:
    """Everything that can be refused without reading the data."""
    learner: Learner | Auto | Plan
    if request.search or request.search_by == "bound":
        learner = grid(request)[0].learner
    elif request.algorithm == "auto":
        learner = _parsed(Auto, request)
    elif request.algorithm == "blend":
        learner = Plan.of_blend(_parsed(Blend, request), request.seed)
    else:
        learner = make_learner(request.algorithm, request.params, request.seed)
    if isinstance(learner, Projection) and (request.weights is not None or request.costs):
        detail = f"{request.algorithm} is a projection, which takes neither weights nor costs."
        raise InputError(detail, code="unsupported")
    pairings = (request.paired_rows is not None) + bool(request.paired_columns)
    if pairings != isinstance(learner, PairedProjection):
        needs = "needs either" if isinstance(learner, PairedProjection) else "takes neither"
        joined = "or" if isinstance(learner, PairedProjection) else "nor"
        raise InputError(f"{request.algorithm} {needs} paired_rows {joined} paired_columns.")
    return learner


def _parsed(kind: type, request: TrainRequest) -> Any:
    try:
        return TypeAdapter(kind).validate_python(request.params)
    except ValidationError as error:
        raise invalid(error.errors(), within="params") from None


def _kind(method: Any) -> str:
    if method in (Auto, Blend):
        return "classifier"
    if issubclass(method, Learner):
        return "classifier" if issubclass(method, Classifier) else "projection"
    return "any" if "kernels" in method.__dataclass_fields__ else method._takes


@cache
def catalogue(ref_template: str = "#/$defs/{model}") -> Catalogue:
    def entries(methods: Mapping[str, type]) -> list[MethodInfo]:
        return [
            MethodInfo(
                name=name,
                summary=(inspect.getdoc(method) or "").partition("\n\n")[0],
                kind=_kind(method),
                params=TypeAdapter(method).json_schema(ref_template=ref_template),
            )
            for name, method in methods.items()
        ]

    return Catalogue(
        algorithms=entries({"auto": Auto, **LEARNERS, "blend": Blend}), kernels=entries(KERNELS)
    )
