"""Moves an alias only to versions that load, which also has them warm for the first request."""

from bunrui.registry.aliases import Aliases
from bunrui.schemas.releases import AliasInfo, AliasRequest
from bunrui.services.serving.cache import ModelCache


class Releases:
    def __init__(self, aliases: Aliases, models: ModelCache) -> None:
        self.aliases, self.models = aliases, models

    def set(self, name: str, alias: str, request: AliasRequest, revision: str | None) -> AliasInfo:
        self.models.get(name, request.version)
        if request.trial is not None:
            self.models.get(name, request.trial.version)
        return self.aliases.set(name, alias, request, revision)

    def roll_back(self, name: str, alias: str, force: bool, revision: str | None) -> AliasInfo:
        self.models.get(name, self.aliases.previous(name, alias, revision))
        return self.aliases.roll_back(name, alias, force, revision)
