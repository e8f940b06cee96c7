"""Which artifact answers for a name, a version number or an alias."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from bunrui.errors import NotFoundError, quote
from bunrui.registry.artifacts import Artifact
from bunrui.schemas.prediction import VersionRef

PRODUCTION = "production"
Standing: TypeAlias = Literal["eligible", "held", "never"]
"""Without a production alias, the newest `eligible` version serves. A `held` one becomes eligible
if the alias is removed from it, and a `never` one does not."""


class Trial(NamedTuple):
    id: str
    version: int
    share: float
    """Of the requests that it answers: 0 for a shadow."""


@dataclass
class ModelRoutes:
    name: str
    model_id: int
    artifacts: dict[int, Artifact] = field(default_factory=dict)
    """By version number, in rising order."""
    aliases: dict[str, int] = field(default_factory=dict)
    trials: dict[str, Trial] = field(default_factory=dict)
    """By alias."""
    eligible: list[int] = field(default_factory=list)
    """The versions that may serve without an alias, in rising order."""

    @property
    def serving(self) -> int | None:
        """The version that answers requests that name none."""
        return self.aliases.get(PRODUCTION) or (self.eligible[-1] if self.eligible else None)

    @property
    def heir(self) -> int | None:
        """The version that takes over if the serving one, having no alias, is deleted."""
        return max((number for number in self.eligible if number != self.serving), default=None)

    def answering(self, alias: str) -> int | None:
        """The version whose callers a move of the alias would take over."""
        return self.serving if alias == PRODUCTION else self.aliases.get(alias)

    def resolve(self, version: VersionRef | None) -> int:
        if version is None:
            if (serving := self.serving) is None:
                raise NotFoundError(
                    f"No version of model {quote(self.name)} has been promoted; name a version, "
                    'or promote one with PUT /models/{name}/aliases/production and {"version": '
                    f"{max(self.artifacts)}}}.",
                    code="no_serving_version",
                )
            return serving
        if isinstance(version, str) and not version.isdecimal():
            if version not in self.aliases:
                raise no_alias(self.name, version)
            return self.aliases[version]
        if int(version) not in self.artifacts:
            raise NotFoundError(
                f"Model {quote(self.name)} has no version {quote(int(version))}.",
                code="version_not_found",
            )
        return int(version)


def no_model(name: str) -> NotFoundError:
    return NotFoundError(f"There is no model named {quote(name)}.", code="model_not_found")


def no_alias(name: str, alias: str) -> NotFoundError:
    return NotFoundError(
        f"Model {quote(name)} has no alias {quote(alias)}.", code="alias_not_found"
    )
