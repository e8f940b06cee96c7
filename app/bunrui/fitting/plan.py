"""What to fit: one method, or a blend of several."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, StrictInt

from bunrui.errors import InputError
from bunrui.fitting.search.candidates import Candidate
from bunrui.learners import CLASSIFIERS
from bunrui.schemas.fields import CLOSED, Number
from bunrui.schemas.training import Scale

MOST_MEMBERS = 20


@dataclass(kw_only=True)
class BlendMember:
    __pydantic_config__ = CLOSED

    algorithm: Literal[*CLASSIFIERS]  # type: ignore[valid-type]
    params: dict[str, JsonValue] = field(default_factory=dict)
    scale: Scale = "standard"
    weight: Annotated[Number, Field(gt=0, le=1e12)] = 1.0


@dataclass(kw_only=True)
class Blend:
    """The weighted sum of several classifiers' scores."""

    __pydantic_config__ = CLOSED

    members: Annotated[
        list[BlendMember],
        Field(
            min_length=1,
            max_length=MOST_MEMBERS,
            description="Each has an algorithm, params, scale and weight.",
        ),
    ]
    rows: Annotated[
        Annotated[StrictInt, Field(ge=2)] | None,
        Field(description="The most rows to fit on, drawn at random. By default all."),
    ] = None


@dataclass(frozen=True)
class Plan:
    members: tuple[tuple[Candidate, float], ...]
    rows: int | None = None
    is_blend: bool = False

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        return cls(((candidate, 1.0),))

    @classmethod
    def of_blend(cls, blend: Blend, seed: int) -> Self:
        members = []
        for at, member in enumerate(blend.members):
            try:
                members.append(
                    (
                        Candidate.of(member.algorithm, member.params, member.scale, seed),
                        member.weight,
                    )
                )
            except InputError as error:
                raise InputError(
                    f"Member {at + 1}: {error.detail}", code=error.code, findings=error.findings
                ) from None
        if len({candidate.learner.takes for candidate, _ in members}) > 1:
            raise InputError("A blend's members must all take the same kind of row.")
        return cls(tuple(members), blend.rows, is_blend=True)

    @property
    def candidates(self) -> list[Candidate]:
        return [candidate for candidate, _ in self.members]

    def described(self, resolved: list[dict[str, Any]]) -> tuple[str, dict[str, Any], Scale]:
        """The algorithm, params and scale that train it again, given what each fit settled."""
        members = [
            {"algorithm": c.algorithm, "params": c.params | own, "scale": c.scale, "weight": weight}
            for (c, weight), own in zip(self.members, resolved, strict=True)
        ]
        first = self.candidates[0]
        if self.is_blend:
            return "blend", {"members": members, "rows": self.rows}, first.scale
        return first.algorithm, first.params | resolved[0], first.scale
