"""The methods on offer, and a request's choice among them."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from bunrui.errors import InputError, quote
from bunrui.kernels import KERNELS
from bunrui.learners import LEARNERS
from bunrui.learners.base import Classifier, Learner, PairedProjection
from bunrui.schemas.service import Catalogue, MethodInfo
from bunrui.schemas.training import TrainRequest
from bunrui.services.tables import require_one_source


def check_request(request: TrainRequest, has_file: bool) -> Learner:
    """Everything that can be refused without reading the data."""
    require_one_source(request, has_file)
    learner = make_learner(request.algorithm, request.params, request.seed)
    pairings = (request.paired_rows is not None) + bool(request.paired_columns)
    if pairings != isinstance(learner, PairedProjection):
        needs = "needs either" if isinstance(learner, PairedProjection) else "takes neither"
        joined = "or" if isinstance(learner, PairedProjection) else "nor"
        raise InputError(f"{request.algorithm} {needs} paired_rows {joined} paired_columns.")
    return learner


def make_learner(algorithm: str, params: Mapping[str, Any], seed: int) -> Learner:
    if algorithm not in LEARNERS:
        raise InputError(
            f"There is no algorithm {quote(algorithm)}; choose from {', '.join(LEARNERS)}.",
            code="unknown_algorithm",
        )
    learner = LEARNERS[algorithm]
    if hasattr(learner, "random_state") and params.get("random_state") is None:
        params = {**params, "random_state": seed}
    return learner.from_params(params)


def _kind(method: Any) -> str:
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

    return Catalogue(algorithms=entries(LEARNERS), kernels=entries(KERNELS))
