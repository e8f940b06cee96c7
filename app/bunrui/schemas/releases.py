"""Aliases, their trials and their history."""

from datetime import datetime
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, Field, StrictBool, StrictInt, model_validator

from bunrui.schemas.fields import CLOSED, Share
from bunrui.schemas.training import Metric

VersionNumber: TypeAlias = Annotated[StrictInt, Field(ge=1, lt=2**31)]
Move: TypeAlias = Literal["set", "promote", "rollback", "delete", "newest", "delete_version"]
GapVerdict: TypeAlias = Literal["better", "worse", "within_chance"]


class Shadow(BaseModel):
    """Scores the alias's requests too, and answers none."""

    model_config = CLOSED

    version: VersionNumber


class Canary(Shadow):
    """Answers a share of the alias's requests."""

    share: Annotated[Share, Field(gt=0)]


class AliasRequest(BaseModel):
    model_config = CLOSED

    version: VersionNumber
    canary: Canary | None = None
    shadow: Shadow | None = None
    force: StrictBool = Field(False, description="Move it even if the columns differ.")

    @property
    def trial(self) -> Shadow | None:
        return self.canary or self.shadow

    @model_validator(mode="after")
    def _one_other_version(self) -> Self:
        if self.canary and self.shadow:
            raise ValueError("an alias takes a canary or a shadow, not both")
        if self.trial and self.trial.version == self.version:
            raise ValueError("a canary or shadow must be another version than the alias's")
        return self


class Agreement(BaseModel):
    rows: int = Field(description="Scored by both versions since the alias was last set.")
    agreed: int = Field(description="Those that got the same label.")
    failed: int = Field(description="Those that one of the versions could not score.")
    rate: float | None


class AliasInfo(BaseModel):
    name: str
    alias: str
    version: int
    canary: Canary | None = None
    shadow: Shadow | None = None
    agreement: Agreement | None = None
    warnings: list[str] = Field([], description="Of the move that this answers.")


class TrialInfo(BaseModel):
    version: int
    share: float = Field(description="Of the requests, those that it answers: 0 for a shadow.")


class ReleaseState(BaseModel):
    revision: str = Field(description="Changes with any other field here. For `if_revision`.")
    serving_version: int | None
    fallback_version: int | None = Field(
        description="Would serve if `production` were removed or, where that is not set, if the "
        "serving version were deleted."
    )
    versions: list[int]
    aliases: dict[str, int]
    trials: dict[str, TrialInfo] = Field(description="Each alias's canary or shadow.")
    rollbacks: dict[str, int] = Field(description="Where each alias that can go back would go.")


class Removal(BaseModel):
    """What callers will notice of a deleted alias or version."""

    serving_version: int | None
    warnings: list[str]


class AliasMove(BaseModel):
    action: Move
    version: int | None
    previous: int | None
    at: datetime
    actor: str


class Comparison(BaseModel):
    metric: Metric
    rows: int
    score: float
    production_score: float
    difference: float | None = Field(None, description="`score` less `production_score`.")
    interval: tuple[float, float] | None = Field(None, description="Of that, at 95%.")


class Gap(BaseModel):
    metric: Metric
    rows: int = Field(description="Those behind both scores, or the fewer if they are not paired.")
    score: float
    against_score: float
    difference: float = Field(description="`score` less `against_score`.")
    interval: tuple[float, float] = Field(description="Of that, at 95%.")
    verdict: GapVerdict


class VersionComparison(BaseModel):
    model: str
    version: int
    against: int
    paired: bool = Field(description="Whether both were scored on the same rows.")
    reason: str = Field(description="How they were compared, or why they cannot be.")
    gaps: list[Gap] = Field(description="The one to decide by comes first.")


class Promotion(BaseModel):
    """Whether a new version serves, and why."""

    promoted: bool = Field(description="Whether it took the `production` alias.")
    reason: str
    production_version: int | None = Field(None, description="The one that served before.")
    serving_version: int | None = Field(None, description="The one that served afterwards.")
    warnings: list[str] = []
    comparison: Comparison | None = None
