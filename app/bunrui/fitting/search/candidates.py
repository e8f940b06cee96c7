"""One way to train, and a grid of them."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, get_args

from bunrui.errors import InputError, quote
from bunrui.learners import CLASSIFIERS, Classifier, make_learner
from bunrui.schemas.json_text import json_bytes
from bunrui.schemas.training import Encoding, Scale, TrainRequest

MAX_CANDIDATES = 1000


@dataclass(frozen=True, eq=False)
class Candidate:
    learner: Classifier
    scale: Scale

    @classmethod
    def of(cls, algorithm: str, params: dict[str, Any], scale: Scale, seed: int) -> "Candidate":
        learner = make_learner(algorithm, params, seed)
        assert isinstance(learner, Classifier)
        return cls(
            learner, scale if learner.takes == "vector" and not learner.in_own_units else "none"
        )

    @property
    def algorithm(self) -> str:
        return self.learner.algorithm()

    @property
    def encoding(self) -> tuple[Scale, Encoding]:
        return self.scale, self.learner.encoding

    @cached_property
    def params(self) -> dict[str, Any]:
        return self.learner.describe()

    @cached_property
    def family(self) -> bytes:
        """The same for candidates that their method can try together."""
        fixed = {name: value for name, value in self.params.items() if name != self.learner.path}
        return json_bytes([self.algorithm, self.scale, fixed])


def grid(request: TrainRequest) -> list[Candidate]:
    """Every combination of the values in `search`, over `params`."""
    if request.algorithm not in CLASSIFIERS:
        raise InputError(f"search needs a named classifier, not {quote(request.algorithm)}.")
    if request.search_by == "bound" and not CLASSIFIERS[request.algorithm].has_risk_bound:
        bounded = ", ".join(name for name, method in CLASSIFIERS.items() if method.has_risk_bound)
        raise InputError(f"Only {bounded} has a risk bound to search by.")
    if (size := math.prod(map(len, request.search.values()))) > MAX_CANDIDATES:
        detail = f"search has {size:,} combinations, and the limit is {MAX_CANDIDATES:,}."
        raise InputError(detail, code="too_large")
    candidates = []
    for values in product(*request.search.values()):
        chosen = dict(zip(request.search, copy.deepcopy(values), strict=True))
        scale: Any = chosen.pop("scale", request.scale)
        if scale not in get_args(Scale):
            raise InputError(f"search lists {quote(scale)}, which is not a scale.")
        params = copy.deepcopy(request.params)
        for path in sorted(chosen):
            _assign(params, path.split("."), chosen[path])
        candidates.append(Candidate.of(request.algorithm, params, scale, request.seed))
    if len({candidate.learner.takes for candidate in candidates}) > 1:
        raise InputError("The kernels in search must all take the same kind of row.")
    return candidates


def _assign(params: dict[str, Any], path: list[str], value: Any) -> None:
    for name in path[:-1]:
        inner = params.get(name) or {}
        params[name] = inner if isinstance(inner, dict) else {"type": inner}
        params = params[name]
    params[path[-1]] = value
