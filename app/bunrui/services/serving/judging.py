"""How one version's answers are counted against their outcomes."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import orjson
from pydantic_core import from_json

from bunrui.assessment.scorecard import Scorecard
from bunrui.data.labels import place_among
from bunrui.numerics.arrays import Array


class VersionJudge:
    def __init__(self, report: str) -> None:
        """From the stored report, so that no model has to be loaded."""
        facts = from_json(report)
        self.classes, positive = facts["classes"], facts.get("positive")
        self._among, self._place = place_among(self.classes), cache(self._place_of)
        self.card = Scorecard(self.classes, None if positive is None else self._among(positive))

    def _place_of(self, outcome: str) -> int:
        found = self._among(orjson.loads(outcome))
        return len(self.classes) if found is None else found

    def counts(self, outcomes: Sequence[str], labels: Sequence[int], shares: Array) -> Array:
        return self.card.counts(np.array([*map(self._place, outcomes)]), np.array(labels), shares)
