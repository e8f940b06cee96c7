"""Which artifact answers for a name, a version number or an alias."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bunrui.errors import NotFoundError, quote
from bunrui.registry.artifacts import Artifact
from bunrui.schemas.prediction import VersionRef

PRODUCTION = "production"


class Trial(NamedTuple):
    id: str
    version: int
    share: float
    """Of the requests that it answers: 0 for a shadow."""


@dataclass
class ModelRoutes:
    name: str
    artifacts: dict[int, Artifact] = field(default_factory=dict)
    """By version number, in rising order."""
    aliases: dict[str, int] = field(default_factory=dict)
    trials: dict[str, Trial] = field(default_factory=dict)
    """By alias."""

    def resolve(self, version: VersionRef | None) -> int:
        if version is None:
            return self.aliases.get(PRODUCTION) or next(reversed(self.artifacts))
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
